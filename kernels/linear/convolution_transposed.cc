// Transposed convolution. A tile of the product has a row for each output channel and tap, and a column for
// each input pixel. Threads own whole output channels, so their sums never meet.
#include "kernels/core/parallel.h"
#include "kernels/linear/convolution.h"
#include "kernels/linear/products.h"

namespace wick::linear {
namespace {

size_t most_rows(const Context& ctx) { return has_small_blocks(ctx) ? 16 : 96; }
size_t most_columns(const Context& ctx) { return has_small_blocks(ctx) ? 32 : 256; }

size_t tile_columns(const Context& ctx, const ConvolutionShape& shape) {
  return std::min(most_columns(ctx), shape.input_pixels());
}

size_t tile_bytes(const Context& ctx, const ConvolutionShape& shape, DType compute) {
  const size_t rows = std::min(most_rows(ctx), shape.out_channels * shape.taps());
  return round_up(rows * tile_columns(ctx, shape) * element_size(compute), kAlignment);
}

using AddRow = void (*)(const void* from, void* to, ptrdiff_t step, size_t count);

template <class T>
void add_row(const void* from, void* to, ptrdiff_t step, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    T& sum = static_cast<T*>(to)[as_offset(i) * step];
    sum = wrapping_add(sum, static_cast<const T*>(from)[i]);
  }
}

int64_t reached(const ConvolutionAxis& axis, int32_t position, int32_t tap) {
  return int64_t{position} * axis.stride - axis.padding + int64_t{tap} * axis.dilation;
}

/// Adds what `count` input pixels give through one tap to an output plane.
void scatter(const Convolution& conv, const Position& tap, Position pixel, size_t count, const void* from,
             void* plane) {
  const AddRow add =
      with_compute_type(conv.dtype, [](auto zero) -> AddRow { return add_row<decltype(zero)>; });
  while (count > 0) {
    const auto run = static_cast<int32_t>(std::min(count, static_cast<size_t>(pixel.width - pixel.x)));
    const int64_t z = reached(conv.z, pixel.z, tap.z);
    const int64_t y = reached(conv.y, pixel.y, tap.y);
    const int64_t x = reached(conv.x, pixel.x, tap.x);
    const IndexRange xs = steps_inside(x, conv.x.stride, run, conv.x.output);
    if (z >= 0 && z < conv.z.output && y >= 0 && y < conv.y.output && xs.size() > 0) {
      const int64_t to = (z * conv.y.output + y) * conv.x.output + x + int64_t{xs.begin} * conv.x.stride;
      add(element_at(from, conv.dtype, xs.begin), element_at(plane, conv.dtype, static_cast<ptrdiff_t>(to)),
          conv.x.stride, xs.size());
    }
    from = element_at(from, conv.dtype, run);
    count -= static_cast<size_t>(run);
    pixel.advance(run);
  }
}

}  // namespace

TransposedConvolution::TransposedConvolution(Context& ctx, const ConvolutionShape& shape, DType compute)
    : gemm_(ctx, compute, tile_columns(ctx, shape), shape.in_channels, {false, false}),
      tiles_(ctx.reserve<uint8_t>(tile_bytes(ctx, shape, compute), ctx.thread_count())) {}

// The planes are counted through all images, and lie in one group.
void TransposedConvolution::run_channels(const Context& ctx, const Convolution& conv, size_t first,
                                         size_t count, size_t thread) const {
  const auto plane = [&](size_t i) {
    return element_at(conv.out, conv.dtype, as_offset((first + i) * conv.output_pixels()));
  };
  for (size_t i = 0; i < count; ++i) {
    if (conv.bias == nullptr) {
      fill(0, {conv.dtype, plane(i)}, conv.output_pixels());
    } else {
      const size_t channel = (first + i) % (conv.groups * conv.out_channels);
      convert({conv.dtype, element_at(conv.bias, conv.dtype, as_offset(channel)), 0}, {conv.dtype, plane(i)},
              conv.output_pixels());
    }
  }

  const size_t group = first / conv.out_channels;
  const size_t pixels = conv.input_pixels();
  const Matrix filters = Matrix{conv.dtype, conv.weight, 1, as_offset(conv.out_channels * conv.taps())}.from(
      first % conv.out_channels * conv.taps(), group % conv.groups * conv.in_channels);
  const Matrix image = Matrix{conv.dtype, conv.input, as_offset(pixels), 1}.from(group * conv.in_channels, 0);
  void* tile = ctx[tiles_] + thread * tile_bytes(ctx, conv, conv.dtype);
  for (size_t row = 0; row < count * conv.taps(); row += most_rows(ctx)) {
    const size_t rows = std::min(most_rows(ctx), count * conv.taps() - row);
    for (size_t column = 0; column < pixels; column += most_columns(ctx)) {
      const size_t columns = std::min(most_columns(ctx), pixels - column);
      const dot::MatrixProduct product{
          rows, columns, conv.in_channels,  filters.from(row, 0), image.from(0, column),
          {},   tile,    as_offset(columns)};
      gemm_.run_here(ctx, {product}, thread);
      const Position pixel(conv, &ConvolutionAxis::input, column);
      Position tap(conv, &ConvolutionAxis::kernel, row);
      for (size_t i = 0; i < rows; ++i, tap.advance())
        scatter(conv, tap, pixel, columns, element_at(tile, conv.dtype, as_offset(i * columns)),
                plane(tap.box));
    }
  }
}

void TransposedConvolution::run(const Context& ctx, const Convolution& conv) const {
  const size_t work = conv.input_pixels() * conv.taps() * divide_up(conv.in_channels, 8);
  parallel_for(ctx, conv.images * conv.groups * conv.out_channels, work,
               [&](size_t begin, size_t end, size_t thread) {
                 while (begin < end) {
                   const size_t count = std::min(end - begin, conv.out_channels - begin % conv.out_channels);
                   run_channels(ctx, conv, begin, count, thread);
                   begin += count;
                 }
               });
}

}  // namespace wick::linear
