#include "kernels/core/checks.h"
#include "kernels/layers/winograd.h"

namespace wick::layers {
namespace {

struct Convolution {
  Operands operands;
  const dot::Kernel& kernel;
  Filter filter;
  const float* slopes;
  IntList window;
  dot::ThreadScratch scratch;
  uint32_t groups;
  dot::Activation activation;
  bool is_transposed;

  dot::Layer layer(const Context& ctx) const {
    return {kernel,
            filter.panels,
            size_of(operands.input().shape()),
            size_of(operands.product_shape()),
            window_of(window),
            groups,
            is_transposed,
            filter.epilogue(ctx, activation, slopes)};
  }

  void operator()(const Context& ctx) const {
    dot::Layer conv = layer(ctx);
    operands.run(ctx, conv.epilogue, [&](const float* input, float* out) {
      WinogradConvolution::pays(ctx, conv) ? WinogradConvolution(ctx, conv).run(ctx, {input, out}, scratch)
                                           : conv.run(ctx, input, out, scratch);
    });
  }
};

Status fused_conv2d(Context& ctx, const Tensor& input, const Tensor& weights, int64_t channels,
                    const Tensor* bias, IntList window, int64_t groups, bool is_transposed,
                    const Tensor* residual, std::string_view curve, double min, double max,
                    const Tensor* slope_tensor, Tensor& out) {
  WICK_TRY(check_window(ctx, window, kMaxWindow, is_transposed));
  Filter filter;
  int64_t inputs = 0;
  dot::Activation activation;
  const float* slopes = nullptr;
  WICK_TRY(read_filter(ctx, "weights", weights, bias,
                       filter_shape(channels, window_of(window), groups, is_transposed), filter, inputs));
  WICK_TRY(read_floats(ctx, "slopes", slope_tensor, channels, slopes));
  WICK_TRY(dot::read_activation(ctx, curve, min, max, activation));
  Shape product;
  WICK_TRY(check_images(ctx, input, inputs, window, is_transposed, channels, residual, product, out));
  if (out.numel() == 0) return ctx.then([](Context& /*run*/) {});

  Convolution conv{{ctx, input, product, residual, out, linear::Layout::ChannelsLast},
                   kernel_for(ctx, weights.dtype()),
                   filter,
                   slopes,
                   window,
                   {},
                   static_cast<uint32_t>(groups),
                   activation,
                   is_transposed};
  const dot::Layer layer = conv.layer(ctx);
  conv.scratch = {ctx, WinogradConvolution::pays(ctx, layer) ? WinogradConvolution(ctx, layer).scratch_bytes()
                                                             : layer.scratch_bytes(ctx)};
  return ctx.then(conv);
}

}  // namespace
}  // namespace wick::layers

namespace wick::ops {

extern constexpr Op kFusedConv2dBiasOut =
    op<layers::fused_conv2d>("wick::fused_conv2d.bias_out", kAnyDimOrder);

}  // namespace wick::ops
