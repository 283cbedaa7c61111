#include "kernels/core/checks.h"
#include "kernels/layers/slot.h"
#include "kernels/layers/winograd.h"

namespace wick::layers {
namespace {

// All of a convolution but its images.
struct Convolution {
  IntList window;
  bool is_transposed;
  uint32_t groups = 1;
  dot::Activation activation = {};
  const dot::Kernel* kernel = nullptr;
  Filter filter = {};
  const float* slopes = nullptr;
  dot::ThreadScratch scratch = {};

  // `inputs` gets the number of input channels.
  Status read(Context& ctx, const Tensor& weights, int64_t channels, const Tensor* bias, int64_t group_count,
              const Tensor* slope_tensor, int64_t& inputs) {
    WICK_TRY(check_window(ctx, window, kMaxWindow, is_transposed));
    WICK_TRY(read_filter(ctx, "weights", weights, bias,
                         filter_shape(channels, window_of(window), group_count, is_transposed), filter,
                         inputs));
    kernel = &kernel_for(ctx, weights.dtype());
    groups = static_cast<uint32_t>(group_count);
    return read_floats(ctx, "slopes", slope_tensor, channels, slopes);
  }

  dot::Layer layer(const Context& ctx, const ImageSize& in, const Shape& product) const {
    return {*kernel,
            filter.panels,
            in,
            size_of(product),
            window_of(window),
            groups,
            is_transposed,
            filter.epilogue(ctx, activation, slopes)};
  }

  void reserve(Context& ctx, const dot::Layer& conv) {
    scratch = {ctx, WinogradConvolution::pays(ctx, conv) ? WinogradConvolution(ctx, conv).scratch_bytes()
                                                         : conv.scratch_bytes(ctx)};
  }

  void run(const Context& ctx, const dot::Layer& conv, const Images& images) const {
    WinogradConvolution::pays(ctx, conv) ? WinogradConvolution(ctx, conv).run(ctx, images, scratch)
                                         : conv.run(ctx, images.input, images.out, scratch);
  }
};

struct Whole {
  Operands operands;
  Convolution conv;

  dot::Layer layer(const Context& ctx) const {
    return conv.layer(ctx, size_of(operands.input().shape()), operands.product_shape());
  }

  void operator()(const Context& ctx) const {
    dot::Layer sized = layer(ctx);
    operands.run(ctx, sized.epilogue, [&](const float* input, float* out) {
      conv.run(ctx, sized, {input, out});
    });
  }
};

Status fused_conv2d(Context& ctx, const Tensor& input, const Tensor& weights, int64_t channels,
                    const Tensor* bias, IntList window, int64_t groups, bool is_transposed,
                    const Tensor* residual, std::string_view curve, double min, double max,
                    const Tensor* slopes, Tensor& out) {
  Convolution conv{window, is_transposed};
  int64_t inputs = 0;
  WICK_TRY(conv.read(ctx, weights, channels, bias, groups, slopes, inputs));
  WICK_TRY(dot::read_activation(ctx, curve, min, max, conv.activation));
  Shape product;
  WICK_TRY(check_images(ctx, input, inputs, window, is_transposed, channels, residual, product, out));
  if (out.numel() == 0) return ctx.then([](Context& /*run*/) {});

  Whole whole{{ctx, input, product, residual, out, linear::Layout::ChannelsLast}, conv};
  whole.conv.reserve(ctx, whole.layer(ctx));
  return ctx.then(whole);
}

constexpr linear::Form kFloatImages{DType::Float32, linear::Layout::ChannelsLast};

// What a convolution reads of its input.
struct Source {
  uint32_t first = 0, channels = 0;
  uint8_t y_shift = 0, x_shift = 0;

  // `shape` becomes that of what it reads.
  Status read(Context& ctx, const IntList& numbers, int64_t inputs, Shape& shape) {
    WICK_CHECK(ctx, numbers.size() == 3, InvalidArgument, "the source has {} numbers, expected 3",
               numbers.size());
    WICK_CHECK(ctx, numbers[0] >= 0 && numbers[0] <= shape[1] - inputs, InvalidArgument,
               "the input has shape {}, but the weights take {} of its channels from {} on", shape, inputs,
               numbers[0]);
    first = static_cast<uint32_t>(numbers[0]);
    channels = static_cast<uint32_t>(inputs);
    shape[1] = inputs;
    WICK_TRY(enlarge(ctx, numbers[1], shape[2], y_shift));
    return enlarge(ctx, numbers[2], shape[3], x_shift);
  }

  static Status enlarge(Context& ctx, int64_t factor, int64_t& size, uint8_t& shift) {
    // So that a place in the padding can still be counted in 32 bits.
    constexpr int64_t kLargest = INT32_MAX / 4;
    WICK_CHECK(ctx, is_enlargement(factor) && size * factor <= kLargest, InvalidArgument,
               "it cannot enlarge {} pixels by {}, but only by a power of two up to 1024, and to at most {}",
               size, factor, kLargest);
    size *= factor;
    while (int64_t{1} << shift < factor) ++shift;
    return Status::Ok;
  }
};

struct Part {
  linear::DenseInput input;
  Slot slot;
  Convolution conv;
  Source source;

  dot::Layer layer(const Context& ctx) const {
    const ImageSize stored = size_of(input.tensor().shape());
    const ImageSize in{stored.count, source.channels, stored.height << source.y_shift,
                       stored.width << source.x_shift};
    dot::Layer sized = conv.layer(ctx, in, slot.product_shape());
    sized.storage = {static_cast<uint32_t>(stored.channels), source.y_shift, source.x_shift};
    sized.wider_out = slot.pitch();
    return sized;
  }

  void operator()(const Context& ctx) const {
    const auto* stored = static_cast<const float*>(input.read(ctx, kFloatImages));
    conv.run(ctx, layer(ctx), {stored + source.first, static_cast<float*>(slot.open(ctx))});
    slot.commit(ctx);
  }
};

Status fused_conv2d_part(Context& ctx, const Tensor& input, const Tensor& weights, int64_t channels,
                         const Tensor* bias, IntList window, int64_t groups, bool is_transposed,
                         std::string_view curve, double min, double max, const Tensor* slopes,
                         IntList source_numbers, const Tensor* rest, int64_t first, int64_t total,
                         Tensor& out) {
  Convolution conv{window, is_transposed};
  int64_t inputs = 0;
  WICK_TRY(conv.read(ctx, weights, channels, bias, groups, slopes, inputs));
  WICK_TRY(dot::read_activation(ctx, curve, min, max, conv.activation));
  WICK_TRY(check_dtype(ctx, "input", input, DType::Float32));
  WICK_TRY(check_dtype(ctx, "out", out, DType::Float32));
  WICK_TRY(check_rank(ctx, "input", input, 4, 4));
  Shape product = input.shape();
  Source source;
  WICK_TRY(source.read(ctx, source_numbers, inputs, product));
  WICK_TRY(slide_over(ctx, inputs, window, is_transposed, channels, product));
  Slot slot;
  WICK_TRY(slot.prepare(ctx, {rest, first, total, out}, product, {&input, &weights, bias, slopes}));
  if (out.numel() == 0) return ctx.then([](Context& /*run*/) {});

  Part part{{ctx, &input, kFloatImages}, slot, conv, source};
  part.conv.reserve(ctx, part.layer(ctx));
  return ctx.then(part);
}

}  // namespace
}  // namespace wick::layers

namespace wick::ops {

extern constexpr Op kFusedConv2dBiasOut =
    op<layers::fused_conv2d>("wick::fused_conv2d.bias_out", kAnyDimOrder);
extern constexpr Op kFusedConv2dPartOut =
    op<layers::fused_conv2d_part>("wick::fused_conv2d.part_out", kAnyDimOrder | kMindsOverlap);

}  // namespace wick::ops
