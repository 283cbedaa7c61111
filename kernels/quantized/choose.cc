// Choosing a scale and a zero point from the range of the data.
#include <cfloat>

#include "kernels/quantized/affine.h"
#include "kernels/reduction/reduction.h"

namespace wick::ops {
namespace {

// Always takes in 0.
struct Range {
  float low, high;
};

struct Choice {
  double scale, zero_point;
};

// PyTorch works in the input's dtype, so each step is rounded to it.
struct Rounder {
  DType dtype;

  float operator()(float value) const {
    round_to(dtype, &value, 1);
    return value;
  }
};

Status set_outputs(Context& ctx, const Tensor& input, const Reduction& reduction, const Shape& shape,
                   Tensor& scales, Tensor& zero_points) {
  if (compute_dtype(input.dtype()) != DType::Float32) return unsupported_dtype(ctx, input.dtype());
  WICK_TRY(reduction.check_lanes_have_elements(ctx));
  WICK_TRY(check_floating(ctx, scales.dtype()));
  WICK_TRY(check_ordered(ctx, zero_points.dtype()));
  WICK_TRY(ctx.resize(scales, shape));
  return ctx.resize(zero_points, shape);
}

template <class Choose>
void choose_each(const Context& ctx, const Reduction& reduction, Tensor& scales, Tensor& zero_points,
                 const Choose& choose) {
  reduction.for_each_tile(ctx, [&](Tile& tile) {
    double lows[Tile::kMaxLanes];
    double highs[Tile::kMaxLanes];
    tile.fold<Min, float>(lows);
    tile.fold<Max, float>(highs);
    for (size_t lane = 0; lane < tile.lanes(); ++lane) {
      const Choice choice = choose(Range{std::min(static_cast<float>(lows[lane]), 0.0F),
                                         std::max(static_cast<float>(highs[lane]), 0.0F)});
      store(&choice.scale, skip(mutable_row_of(scales), tile.first() + lane), 1);
      store(&choice.zero_point, skip(mutable_row_of(zero_points), tile.first() + lane), 1);
    }
  });
}

Status choose_per_tensor(Context& ctx, const Tensor& input, int64_t low, int64_t high, double eps,
                         int64_t /*dtype*/, Tensor& scale, Tensor& zero_point) {
  QuantizedRange limits;
  WICK_TRY(check_limits(ctx, DType::Int32, low, high, limits));
  WICK_CHECK(ctx, low < high, InvalidArgument, "both limits are {}, which leaves one value", low);
  const Reduction all(input, Reduction::kAllDims);
  WICK_TRY(set_outputs(ctx, input, all, {1}, scale, zero_point));
  return ctx.then([&input, all, low, high, eps, &scale, &zero_point](Context& run) {
    choose_each(run, all, scale, zero_point, [&](Range range) {
      const Rounder rounded{input.dtype()};
      const float step = std::max(rounded(rounded(range.high - range.low) / static_cast<float>(high - low)),
                                  static_cast<float>(eps));
      const double zero = static_cast<double>(low) - std::rint(range.low / step);
      return Choice{step, std::clamp(zero, static_cast<double>(low), static_cast<double>(high))};
    });
    WICK_CHECK(run, !is_nan(load_one<double>(row_of(scale))), InvalidArgument,
               "the input holds NaN, so it has no range");
    return Status::Ok;
  });
}

Status choose_per_token(Context& ctx, const Tensor& input, int64_t /*dtype*/, Tensor& scales,
                        Tensor& zero_points) {
  const Reduction tokens(input, 1U << std::max(input.rank() - 1, 0));
  WICK_TRY(set_outputs(ctx, input, tokens, tokens.result_shape(true), scales, zero_points));
  return ctx.then([&input, tokens, &scales, &zero_points](Context& run) {
    choose_each(run, tokens, scales, zero_points, [rounded = Rounder{input.dtype()}](Range range) {
      constexpr float kLow = INT8_MIN;
      constexpr float kHigh = INT8_MAX;
      const float step = rounded(std::max(rounded(range.high - range.low) / (kHigh - kLow), FLT_EPSILON));
      const float low = rounded(range.low / step);
      const float high = rounded(range.high / step);
      const float zero = rounded(kLow + low) + rounded(kHigh + high) > 0 ? kLow - low : kHigh - high;
      return Choice{step, std::rint(std::clamp(rounded(zero), kLow, kHigh))};
    });
  });
}

}  // namespace

extern constexpr Op kChooseQparamsTensorOut =
    op<choose_per_tensor>("quantized_decomposed::choose_qparams.Tensor_out", kAnyDimOrder);
extern constexpr Op kChooseQparamsPerTokenAsymmetricOut =
    op<choose_per_token>("quantized_decomposed::choose_qparams_per_token_asymmetric.out");

}  // namespace wick::ops
