#include "kernels/fused/convolution.h"

#include <algorithm>

#include "kernels/core/checks.h"
#include "kernels/core/parallel.h"

namespace wick::fused {
namespace {

Parts::Work work_of(const Convolution& conv) {
  const size_t lines_read = std::min(conv.window.y.stride, conv.window.y.kernel);
  return {conv.out.height, conv.out.width, conv.out.channels, static_cast<size_t>(conv.weights.size(1) - 1),
          lines_read * conv.in.line()};
}

template <class Algorithm>
Status plan(Context& ctx, const Convolution& conv, const ImageOperands& operands) {
  const ThreadScratch scratch(ctx, Algorithm(ctx, conv).scratch_floats());
  return ctx.then([operands, scratch, window = conv.window, &weights = conv.weights,
                   activation = conv.activation](Context& run) {
    const Convolution whole{operands.input_size(), operands.out_size(), window, weights, activation};
    operands.run(run, [&](const Images& images) { Algorithm(run, whole).run(run, images, scratch); });
  });
}

Status plan_pointwise(Context& ctx, const Convolution& conv, const ImageOperands& operands) {
  return ctx.then([operands, rows = conv.out.count * conv.out.pixels(), columns = conv.out.channels,
                   &weights = conv.weights, activation = conv.activation](Context& run) {
    operands.run(run, [&](const Images& images) {
      Layer{rows, columns, images.input, weights, images.residual, images.out, activation}.run(run);
    });
  });
}

Status fused_conv2d(Context& ctx, const Tensor& input, const Tensor& weights, int64_t channels,
                    IntList kernel_size, IntList stride, IntList padding, const Tensor* residual,
                    std::string_view curve, double min, double max, Tensor& out) {
  Window window;
  Activation activation;
  size_t terms = 0;
  WICK_TRY(read_window(ctx, kernel_size, stride, padding, window));
  WICK_TRY(read_activation(ctx, curve, min, max, activation));
  WICK_TRY(check_panels(ctx, "weights", weights, channels, terms));
  WICK_TRY(check_rank(ctx, "input", input, 4, 4));
  const int64_t taps = int64_t{window.y.kernel} * window.x.kernel;
  WICK_CHECK(ctx, input.size(1) * taps == static_cast<int64_t>(terms), InvalidArgument,
             "the input has shape {}, so {} channels, but the weights take {}", input.shape(), input.size(1),
             static_cast<double>(terms) / static_cast<double>(taps));
  WICK_TRY(check_images(ctx, input, window, channels, residual, out));
  if (out.numel() == 0) return ctx.then([](Context& /*run*/) {});

  const ImageOperands operands(ctx, input, residual, out);
  const Convolution conv{ImageSize(input), ImageSize(out), window, weights, activation};
  if (window.y.is_identity() && window.x.is_identity()) return plan_pointwise(ctx, conv, operands);
  return WinogradConvolution::pays(ctx, conv) ? plan<WinogradConvolution>(ctx, conv, operands)
                                              : plan<DirectConvolution>(ctx, conv, operands);
}

}  // namespace

DirectConvolution::DirectConvolution(const Context& ctx, const Convolution& conv)
    : conv_(conv), parts_(ctx, work_of(conv)) {}

uint64_t DirectConvolution::scratch_floats() const {
  const auto& [y, x] = conv_.window;
  if (!y.is_padded() && !x.is_padded()) return 0;
  return uint64_t{y.extent(parts_.most_lines())} * x.extent(conv_.out.width) * conv_.in.channels;
}

void DirectConvolution::copy_padded(const float* image, const Parts::Part& part, float* to) const {
  const auto& [y, x] = conv_.window;
  const size_t length = padded_line();
  const size_t before = std::min(x.pad_before * conv_.in.channels, length);
  const size_t inside = std::min(conv_.in.line(), length - before);
  for (size_t i = 0; i < y.extent(part.lines); ++i, to += length) {
    const size_t line = part.line * y.stride + i - y.pad_before;  // Wraps around above the image.
    if (line >= conv_.in.height) {
      std::fill_n(to, length, 0.0F);
      continue;
    }
    std::fill_n(to, before, 0.0F);
    std::copy_n(image + line * conv_.in.line(), inside, to + before);
    std::fill(to + before + inside, to + length, 0.0F);
  }
}

void DirectConvolution::run(const Context& ctx, const Images& images, const ThreadScratch& scratch) const {
  const Window window = conv_.window;
  const uint64_t floats = scratch_floats();
  const size_t line = floats > 0 ? padded_line() : conv_.in.line();
  const size_t count = conv_.out.count * parts_.count();
  parallel_for(ctx, count, parts_.cost(), [&](size_t begin, size_t end, size_t thread) {
    for (size_t i = begin; i < end; ++i) {
      const size_t image = i / parts_.count();
      const Parts::Part part = parts_[i % parts_.count()];
      const float* input = images.input + image * conv_.in.floats();
      if (floats > 0) copy_padded(input, part, scratch.of(ctx, thread, floats));
      const size_t offset = image * conv_.out.floats() + part.line * conv_.out.line() + part.column;

      PanelProduct product = product_with(conv_.weights, part.column, part.columns);
      product.lines = part.lines;
      product.rows = conv_.out.width;
      product.segments = window.y.kernel;
      product.depth = window.x.kernel * conv_.in.channels;
      product.segment_stride = line;
      product.a = {floats > 0 ? scratch.of(ctx, thread, floats) : input + part.line * window.y.stride * line,
                   window.x.stride * conv_.in.channels, window.y.stride * line};
      product.addend = images.residual != nullptr ? images.residual + offset : nullptr;
      product.c = {images.out + offset, conv_.out.channels, conv_.out.line()};
      product.activation = conv_.activation;
      multiply(loops_of(ctx), product);
    }
  });
}

}  // namespace wick::fused

namespace wick::ops {

extern constexpr Op kFusedConv2dOut = op<fused::fused_conv2d>("wick::fused_conv2d.out", kAnyDimOrder);

}  // namespace wick::ops
