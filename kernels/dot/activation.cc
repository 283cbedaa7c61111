#include "kernels/dot/activation.h"

#include <algorithm>
#include <iterator>

#include "kernels/core/compute.h"

namespace wick::dot {
namespace {

float sigmoid(float x) { return 1 / (1 + std::exp(-x)); }
float hard_sigmoid(float x) { return Activation{0, 6}.clamp(x + 3) / 6; }

float curved(Curve curve, float x) {
  switch (curve) {
    case Curve::None: break;
    case Curve::Gelu: return 0.5F * x * (1 + std::erf(x * 0.70710678F));
    case Curve::GeluTanh: return x * sigmoid(1.59576912F * (x + 0.044715F * x * x * x));
    case Curve::HardSigmoid: return hard_sigmoid(x);
    case Curve::HardSwish: return x * hard_sigmoid(x);
    case Curve::Sigmoid: return sigmoid(x);
    case Curve::Silu: return x * sigmoid(x);
    case Curve::Tanh: return std::tanh(x);
  }
  return x;
}

}  // namespace

void apply_curve(Curve curve, const float* slopes, float* results, size_t rows, size_t stride,
                 size_t columns) {
  for (size_t i = 0; i < rows; ++i) {
    for (size_t j = 0; j < columns; ++j) {
      float& x = results[i * stride + j];
      x = slopes == nullptr ? curved(curve, x) : x > 0 ? x : x * slopes[j];
    }
  }
}

Status read_activation(Context& ctx, std::string_view curve, double min, double max, Activation& activation) {
  const auto* name = std::find(std::begin(kCurveNames), std::end(kCurveNames), curve);
  WICK_CHECK(ctx, name != std::end(kCurveNames), Unsupported, "wick has no activation '{}'", curve);
  WICK_CHECK(ctx, min <= max, InvalidArgument, "the activation's limits are {} and {}", min, max);
  activation = {scalar_as<float>(min), scalar_as<float>(max), static_cast<Curve>(name - kCurveNames)};
  return Status::Ok;
}

}  // namespace wick::dot
