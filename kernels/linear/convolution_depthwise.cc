// Depthwise convolution, which has too few terms for a matrix product. Its loops run along the rows of a
// planar image, and along the channels of a channels-last one.
#include "kernels/core/parallel.h"
#include "kernels/linear/convolution.h"
#include "kernels/linear/products.h"

namespace wick::linear {
namespace {

// The padded copy of a tile stays in the first-level cache.
int64_t most_padded(const Context& ctx) { return has_small_blocks(ctx) ? 1024 : 6144; }
int32_t most_columns(const Context& ctx) { return has_small_blocks(ctx) ? 32 : 256; }

/// The most outputs that are computed from one padded copy.
struct TileSize {
  TileSize(const Context& ctx, const ConvolutionGeometry& g)
      : columns(std::min(g.x.output, most_columns(ctx))), pitch(g.x.span(columns)) {
    const int64_t spare_rows = most_padded(ctx) / pitch - g.y.span(1);
    if (spare_rows < 0) return;
    rows = static_cast<int32_t>(std::min<int64_t>(g.y.output, spare_rows / g.y.stride + 1));
    floats = round_up(static_cast<size_t>(g.y.span(rows) * pitch) + kPlaneSlack, kAlignment / sizeof(float));
  }

  int32_t rows = 0;  ///< 0 if not even one fits.
  int32_t columns;
  int64_t pitch;
  size_t floats = 0;
};

/// Computes the tile that starts at one output pixel, in each of a range of planes.
void run_tile(const Convolution& conv, const ConvolutionLoops& loops, const TileSize& size, int32_t top,
              int32_t left, size_t first_plane, size_t end_plane, float* padded) {
  const int32_t rows = std::min(size.rows, conv.y.output - top);
  const int32_t columns = std::min(size.columns, conv.x.output - left);
  const IndexRange ys =
      steps_inside(conv.y.origin(top), 1, static_cast<int32_t>(conv.y.span(rows)), conv.y.input);
  const IndexRange xs =
      steps_inside(conv.x.origin(left), 1, static_cast<int32_t>(conv.x.span(columns)), conv.x.input);
  const bool reads = ys.size() > 0 && xs.size() > 0;
  const size_t from =
      reads ? pixel_offset(conv, 0, conv.y.origin(top) + ys.begin, conv.x.origin(left) + xs.begin) : 0;

  // Every plane overwrites the same elements, so the border is cleared once.
  std::fill_n(padded, size.floats, 0.0F);
  PlaneTile tile{};
  tile.geometry = &conv;
  tile.input_rows = reads ? ys.size() : 0;
  tile.input_columns = xs.size();
  tile.inside = reads ? padded + ys.begin * size.pitch + xs.begin : padded;
  tile.padded = padded;
  tile.pitch = static_cast<size_t>(size.pitch);
  tile.rows = static_cast<size_t>(rows);
  tile.columns = static_cast<size_t>(columns);
  for (size_t plane = first_plane; plane < end_plane; ++plane) {
    const size_t filter = plane % (conv.groups * conv.out_channels);
    tile.input =
        static_cast<const float*>(conv.input) + plane / conv.out_channels * conv.input_pixels() + from;
    tile.weights = static_cast<const float*>(conv.weight) + filter * conv.taps();
    tile.bias = conv.bias != nullptr ? static_cast<const float*>(conv.bias)[filter] : 0;
    tile.out =
        static_cast<float*>(conv.out) + plane * conv.output_pixels() + ptrdiff_t{top} * conv.x.output + left;
    loops.depthwise_plane(tile);
  }
}

/// Computes one row of a channels-last output. Rows are counted through all images.
void run_row(const Convolution& conv, const ConvolutionLoops& loops, size_t row) {
  const size_t channels = conv.groups;
  const auto elements = [channels](int64_t pixels) { return static_cast<size_t>(pixels) * channels; };
  const size_t image = row / static_cast<size_t>(conv.y.output);
  const auto y = static_cast<int32_t>(row % static_cast<size_t>(conv.y.output));
  const IndexRange ys = taps_inside(conv.y, y);
  // The pixels whose taps all fall inside make one run.
  const IndexRange whole =
      steps_inside(-conv.x.padding, conv.x.stride, conv.x.output,
                   static_cast<int32_t>(std::max<int64_t>(conv.x.input - conv.x.span(1) + 1, 0)));
  PixelRun run{};
  run.bias = static_cast<const float*>(conv.bias);
  run.channels = channels;
  run.input_pixel_step = elements(conv.x.stride);
  run.input_row_step = elements(int64_t{conv.y.dilation} * conv.x.input);
  run.input_column_step = elements(conv.x.dilation);
  run.weight_row_step = elements(conv.x.kernel);
  for (int32_t x = 0; x < conv.x.output; x += static_cast<int32_t>(run.pixels)) {
    const IndexRange xs = taps_inside(conv.x, x);
    run.pixels = x == whole.begin ? std::max<size_t>(whole.size(), 1) : 1;
    run.tap_rows = xs.size() > 0 ? ys.size() : 0;
    run.tap_columns = xs.size();
    if (run.tap_rows > 0) {
      const uint32_t pixel = pixel_offset(conv, 0, conv.y.origin(y) + ys.begin * conv.y.dilation,
                                          conv.x.origin(x) + xs.begin * conv.x.dilation);
      run.input = static_cast<const float*>(conv.input) + (image * conv.input_pixels() + pixel) * channels;
      run.weights = static_cast<const float*>(conv.weight) + elements(ys.begin * conv.x.kernel + xs.begin);
    }
    run.out = static_cast<float*>(conv.out) + row * elements(conv.x.output) + elements(x);
    loops.depthwise_pixels(run);
  }
}

}  // namespace

bool DepthwiseConvolution::takes(const Context& ctx, const ConvolutionShape& shape, DType compute) {
  // With many filters for each channel, a matrix product is faster.
  constexpr size_t kMostFilters = 4;
  return compute == DType::Float32 && shape.in_channels == 1 && shape.out_channels <= kMostFilters &&
         shape.z.input == 1 && shape.z.padding == 0 && shape.x.stride <= 2 && TileSize(ctx, shape).rows > 0;
}

DepthwiseConvolution::DepthwiseConvolution(Context& ctx, const ConvolutionShape& shape, DType /*compute*/)
    : padded_(ctx.reserve<float>(shape.layout == Layout::Planar ? TileSize(ctx, shape).floats : 0,
                                 ctx.thread_count())) {}

void DepthwiseConvolution::run(const Context& ctx, const Convolution& conv) const {
  const ConvolutionLoops& loops = convolution_loops(ctx, conv.dtype);
  const size_t work_per_output = divide_up(conv.taps(), 4);
  if (conv.layout == Layout::ChannelsLast) {
    const size_t row_size = static_cast<size_t>(conv.x.output) * conv.groups;
    parallel_for(ctx, conv.images * static_cast<size_t>(conv.y.output), row_size * work_per_output,
                 [&](size_t begin, size_t end, size_t /*thread*/) {
                   for (size_t row = begin; row < end; ++row) run_row(conv, loops, row);
                 });
    return;
  }
  const TileSize size(ctx, conv);
  parallel_for(ctx, conv.images * conv.groups * conv.out_channels, conv.output_pixels() * work_per_output,
               [&](size_t begin, size_t end, size_t thread) {
                 for (int64_t top = 0; top < conv.y.output; top += size.rows) {
                   for (int64_t left = 0; left < conv.x.output; left += size.columns) {
                     run_tile(conv, loops, size, static_cast<int32_t>(top), static_cast<int32_t>(left), begin,
                              end, ctx[padded_] + thread * size.floats);
                   }
                 }
               });
}

}  // namespace wick::linear
