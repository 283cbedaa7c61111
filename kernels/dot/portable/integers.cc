// The portable rows for quantized weights.
#include "kernels/core/half.h"
#include "kernels/dot/integer_loops.h"

namespace wick::dot {
namespace {

void store_levels(const uint8_t* from, size_t count, uint8_t flip, uint8_t* to) {
  for (size_t i = 0; i < count; ++i) to[i] = from[i] ^ flip;
}

float sum_bytes(const Product& p, const int8_t* levels, int32_t zero_point, size_t column) {
  const int8_t* weights = reinterpret_cast<const int8_t*>(p.weights) + column * p.depth;
  int32_t sum = 0;
  for (size_t i = 0; i < p.depth; ++i) sum += (levels[i] - zero_point) * weights[i];
  return static_cast<float>(sum);
}

// The weights are stored as value + 8.
float sum_nibbles(const Product& p, const int8_t* levels, int32_t zero_point, size_t column) {
  const uint8_t* weights = p.weights + column * (p.depth / 2);
  float sum = 0;
  for (size_t first = 0; first < p.depth; first += kNibbleBlock) {
    int32_t products = 0;
    for (size_t i = first; i < first + kNibbleBlock; i += 2) {
      products += ((weights[i / 2] & 15) - 8) * (levels[i] - zero_point) +
                  ((weights[i / 2] >> 4) - 8) * (levels[i + 1] - zero_point);
    }
    const size_t group = column * (p.depth / p.group) + first / p.group;
    sum += static_cast<float>(products) *
           (p.group_scales != nullptr ? BFloat16{p.group_scales[group]}.to_float() : 1);
  }
  return sum;
}

template <auto kSum>
void multiply(const Kernel& /*kernel*/, const Product& p) {
  const Epilogue& e = p.epilogue;
  for (size_t row = 0; row < p.rows; ++row) {
    const auto* levels = reinterpret_cast<const int8_t*>(p.a.at(0, row));
    auto* c = reinterpret_cast<float*>(p.c.at(0, row));
    for (size_t j = 0; j < p.columns; ++j) {
      float sum =
          kSum(p, levels, static_cast<int32_t>(e.encodings[row].zero_point), j) * e.encodings[row].scale;
      if (e.scales != nullptr) sum *= e.scales[j * e.scale_step];
      if (e.bias != nullptr) sum += static_cast<const float*>(e.bias)[j];
      if (e.addend != nullptr) sum += reinterpret_cast<const float*>(e.addend + row * p.c.stride)[j];
      c[j] = e.activation.clamp(sum);
    }
    e.apply_curve(c, 1, 0, 0, p.columns);
  }
}

constexpr IntegerLoops kLoops{{1, 0, 0, store_levels}};

}  // namespace

constexpr Kernel portable::kInt8{"portable",     Element::Int8,       Isa::Any,
                                 {1, kPanel, 1}, multiply<sum_bytes>, &kLoops};
constexpr Kernel portable::kInt4{"portable",     Element::Int4,         Isa::Any,
                                 {1, kPanel, 1}, multiply<sum_nibbles>, &kLoops};

}  // namespace wick::dot
