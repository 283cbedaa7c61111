#include "kernels/core/checks.h"
#include "kernels/layers/filter.h"
#include "kernels/layers/sum.h"

namespace wick::layers {
namespace {

Status fused_linear(Context& ctx, const Tensor& input, const Tensor& weights, int64_t channels,
                    const Tensor* bias, const Tensor* residual, std::string_view curve, double min,
                    double max, const Tensor* slope_tensor, Tensor& out) {
  Filter filter;
  int64_t terms = 0;
  dot::Activation activation;
  const float* slopes = nullptr;
  WICK_TRY(read_filter(ctx, "weights", weights, bias, {channels}, filter, terms));
  WICK_TRY(read_floats(ctx, "slopes", slope_tensor, channels, slopes));
  WICK_TRY(dot::read_activation(ctx, curve, min, max, activation));
  Shape shape;
  WICK_TRY(check_features(ctx, input, terms, channels, residual, shape, out));
  if (out.numel() == 0) return ctx.then([](Context& /*run*/) {});

  const Operands operands(ctx, input, shape, residual, out, linear::Layout::Planar);
  return ctx.then([operands, filter, slopes, activation, &kernel = kernel_for(ctx, weights.dtype()),
                   depth = static_cast<size_t>(terms),
                   columns = static_cast<size_t>(channels)](Context& run) {
    const size_t rows = operands.input().numel() / depth;
    dot::Layer layer{kernel, filter.panels, dot::ImageSize::of_rows(rows, depth),
                     dot::ImageSize::of_rows(rows, columns)};
    layer.epilogue = filter.epilogue(run, activation, slopes);
    operands.run(run, layer.epilogue,
                 [&](const float* in, float* result) { layer.run(run, in, result, {}); });
  });
}

}  // namespace
}  // namespace wick::layers

namespace wick::ops {

extern constexpr Op kFusedLinearBiasOut =
    op<layers::fused_linear>("wick::fused_linear.bias_out", kAnyDimOrder);

}  // namespace wick::ops
