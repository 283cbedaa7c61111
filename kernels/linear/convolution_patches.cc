// Convolution as a matrix product. The output's innermost dimension has to be the product's columns, so the
// patches are `b` for a planar image and `a` for a channels-last one.
#include <cstring>

#include "kernels/linear/convolution.h"

namespace wick::linear {
namespace {

/// Whether the input is its own matrix of patches.
bool is_pointwise(const ConvolutionGeometry& g) {
  const auto is_identity = [](const ConvolutionAxis& a) {
    return a.kernel == 1 && a.stride == 1 && a.padding == 0 && a.input == a.output;
  };
  return is_identity(g.z) && is_identity(g.y) && is_identity(g.x);
}

struct PlanarPatches {
  const Convolution& conv;
  const ConvolutionLoops& loops;
  size_t panel_width;
};

void make_panels(const void* state, const Matrix& image, const Block& block, void* to) {
  const auto& [conv, loops, width] = *static_cast<const PlanarPatches*>(state);
  PatchPanel panel{&conv,
                   image.data,
                   conv.in_channels * conv.input_pixels(),
                   {conv, &ConvolutionAxis::kernel, block.row},
                   block.rows,
                   0,
                   {},
                   {},
                   {},
                   {}};
  Position pixel(conv, &ConvolutionAxis::output, block.column);
  for (size_t column = 0; column < block.columns; column += width) {
    panel.columns = std::min(width, block.columns - column);
    for (size_t j = 0; j < panel.columns; ++j, pixel.advance()) {
      panel.z[j] = conv.z.origin(pixel.z);
      panel.y[j] = conv.y.origin(pixel.y);
      panel.x[j] = conv.x.origin(pixel.x);
      panel.offset[j] = pixel_offset(conv, panel.z[j], panel.y[j], panel.x[j]);
    }
    loops.pack_patches(panel, width, element_at(to, conv.dtype, as_offset(column * block.rows)));
  }
}

/// Copies the channels under `taps` adjacent taps to the terms in `block`, in the order that the weights
/// have.
void copy_taps(const Convolution& conv, const void* from, size_t tap, size_t taps, const Block& block,
               void* row) {
  const size_t end = block.column + block.columns;
  if (conv.weight_layout == Layout::ChannelsLast) {
    const size_t first = std::max(tap * conv.in_channels, block.column);
    const size_t last = std::min((tap + taps) * conv.in_channels, end);
    if (first >= last) return;
    std::memcpy(element_at(row, conv.dtype, as_offset(first - block.column)),
                element_at(from, conv.dtype, as_offset(first - tap * conv.in_channels)),
                (last - first) * element_size(conv.dtype));
    return;
  }
  const size_t step = conv.taps();
  const size_t first = (block.column + step - 1 - tap) / step;
  const size_t last = (end + step - 1 - tap) / step;
  if (first >= last) return;
  convert({conv.dtype, element_at(from, conv.dtype, as_offset(first))},
          {conv.dtype, element_at(row, conv.dtype, as_offset(first * step + tap - block.column)),
           as_offset(step)},
          last - first);
}

void make_rows(const void* state, const Matrix& images, const Block& block, void* to) {
  const auto& conv = *static_cast<const Convolution*>(state);
  const bool joins_taps =
      conv.weight_layout == Layout::ChannelsLast && conv.groups == 1 && conv.x.dilation == 1;
  Position pixel(conv, &ConvolutionAxis::output, block.row);
  for (size_t i = 0; i < block.rows; ++i, pixel.advance()) {
    void* row = element_at(to, conv.dtype, as_offset(i * block.columns));
    const IndexRange zs = taps_inside(conv.z, pixel.z);
    const IndexRange ys = taps_inside(conv.y, pixel.y);
    const IndexRange xs = taps_inside(conv.x, pixel.x);
    if (zs.size() * ys.size() * xs.size() < conv.taps())
      std::memset(row, 0, block.columns * element_size(conv.dtype));
    const int32_t run = joins_taps ? xs.end - xs.begin : 1;
    for (int32_t z = zs.begin; z < zs.end; ++z) {
      for (int32_t y = ys.begin; y < ys.end; ++y) {
        for (int32_t x = xs.begin; x < xs.end; x += run) {
          const uint32_t offset = pixel_offset(conv, conv.z.origin(pixel.z) + z * conv.z.dilation,
                                               conv.y.origin(pixel.y) + y * conv.y.dilation,
                                               conv.x.origin(pixel.x) + x * conv.x.dilation);
          const ptrdiff_t tap = (ptrdiff_t{z} * conv.y.kernel + y) * conv.x.kernel + x;
          copy_taps(conv, images.from(pixel.box * conv.input_pixels() + offset, 0).data,
                    static_cast<size_t>(tap), static_cast<size_t>(run), block, row);
        }
      }
    }
  }
}

Matrix filters_of(const Convolution& conv, size_t group) {
  const Matrix all{conv.dtype, conv.weight, as_offset(conv.in_channels * conv.taps()), 1};
  return all.from(group * conv.out_channels, 0);
}

/// With one row for each filter.
Matrix bias_of(const Convolution& conv, size_t group) {
  return Matrix{conv.dtype, conv.bias, 1, 0}.from(group * conv.out_channels, 0);
}

void run_planar(const Context& ctx, const Gemm& gemm, const Convolution& conv) {
  const PlanarPatches patches{conv, convolution_loops(ctx, conv.dtype),
                              matmul_loops(ctx, conv.dtype).panel_width};
  const Matrix planes{conv.dtype, conv.input, as_offset(conv.input_pixels()), 1};
  const size_t pixels = conv.output_pixels();
  gemm.run(ctx, conv.images * conv.groups, [&](size_t i) {
    GemmTask task{
        {conv.out_channels, pixels, conv.in_channels * conv.taps(), filters_of(conv, i % conv.groups),
         planes.from(i * conv.in_channels, 0), bias_of(conv, i % conv.groups),
         element_at(conv.out, conv.dtype, as_offset(i * conv.out_channels * pixels)), as_offset(pixels)}};
    if (!is_pointwise(conv)) task.b_maker = {make_panels, &patches};
    return task;
  });
}

void run_channels_last(const Context& ctx, const Gemm& gemm, const Convolution& conv) {
  const Matrix pixels{conv.dtype, conv.input, as_offset(conv.groups * conv.in_channels), 1};
  gemm.run(ctx, conv.groups, [&](size_t group) {
    GemmTask task{{conv.images * conv.output_pixels(), conv.out_channels, conv.in_channels * conv.taps(),
                   pixels.from(0, group * conv.in_channels), filters_of(conv, group).transposed(),
                   bias_of(conv, group).transposed(),
                   element_at(conv.out, conv.dtype, as_offset(group * conv.out_channels)),
                   as_offset(conv.groups * conv.out_channels)}};
    if (!is_pointwise(conv)) task.a_maker = {make_rows, &conv};
    return task;
  });
}

}  // namespace

PatchConvolution::PatchConvolution(Context& ctx, const ConvolutionShape& shape, DType compute)
    : gemm_(ctx, compute, shape.layout == Layout::Planar ? shape.output_pixels() : shape.out_channels,
            shape.in_channels * shape.taps(),
            {shape.layout != Layout::Planar && !is_pointwise(shape), false}) {}

void PatchConvolution::run(const Context& ctx, const Convolution& conv) const {
  (conv.layout == Layout::Planar ? run_planar : run_channels_last)(ctx, gemm_, conv);
}

}  // namespace wick::linear
