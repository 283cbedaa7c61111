// The geometry of a convolution, and its inner loops.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/linear/products.h"

namespace wick::linear {

/// One spatial dimension. Unless the convolution is transposed, the padded input fits an int32.
struct ConvolutionAxis {
  int32_t input = 1, output = 1, kernel = 1;
  int32_t stride = 1, padding = 0, dilation = 1;

  /// Where the first tap for an output position falls in the input.
  int32_t origin(int32_t position) const { return position * stride - padding; }
  bool is_inside(int32_t position) const { return position >= 0 && position < input; }
  /// The input that this many outputs span.
  int64_t span(int64_t outputs) const { return (outputs - 1) * stride + int64_t{kernel - 1} * dilation + 1; }
};

/// Every convolution is three-dimensional here: depth, height and width, of which the first may be 1.
struct ConvolutionGeometry {
  ConvolutionAxis z, y, x;

  size_t input_pixels() const { return volume(&ConvolutionAxis::input); }
  size_t output_pixels() const { return volume(&ConvolutionAxis::output); }
  size_t taps() const { return volume(&ConvolutionAxis::kernel); }

 private:
  size_t volume(int32_t ConvolutionAxis::*size) const {
    return static_cast<size_t>(z.*size) * static_cast<size_t>(y.*size) * static_cast<size_t>(x.*size);
  }
};

/// A position in a box, which counts in C order.
struct Position {
  Position(const ConvolutionGeometry& g, int32_t ConvolutionAxis::*size, size_t index)
      : depth(g.z.*size), height(g.y.*size), width(g.x.*size) {
    const auto take = [&index](int32_t count) {
      const auto digit = static_cast<int32_t>(index % static_cast<size_t>(count));
      index /= static_cast<size_t>(count);
      return digit;
    };
    x = take(width);
    y = take(height);
    z = take(depth);
    box = index;
  }

  /// By at most the rest of the row.
  void advance(int32_t count = 1) {
    x += count;
    if (x < width) return;
    x = 0;
    if (++y < height) return;
    y = 0;
    if (++z < depth) return;
    z = 0;
    ++box;
  }

  int32_t depth, height, width;
  int32_t z, y, x;
  size_t box;  ///< How many whole boxes come before.
};

/// The offset of a pixel in a plane. It wraps for one in the padding, and sums of two wrap back.
inline uint32_t pixel_offset(const ConvolutionGeometry& g, int32_t z, int32_t y, int32_t x) {
  const auto wrapped = [](int32_t number) { return static_cast<uint32_t>(number); };
  return (wrapped(z) * wrapped(g.y.input) + wrapped(y)) * wrapped(g.x.input) + wrapped(x);
}

/// One panel of the patch matrix of a planar image. That matrix has a column for each output pixel, and a
/// row for each channel and tap, the taps counting fastest.
struct PatchPanel {
  const ConvolutionGeometry* geometry;
  const void* image;
  size_t image_size;  ///< In elements.
  /// The first row: its tap, and as `box` its channel.
  Position first;
  size_t rows, columns;
  /// Where each column's patch starts in the input, and the pixel_offset() of that.
  int32_t z[kMaxPanelWidth], y[kMaxPanelWidth], x[kMaxPanelWidth];
  uint32_t offset[kMaxPanelWidth];
};

/// Floats that may be read after the end of a PlaneTile's padded copy.
inline constexpr size_t kPlaneSlack = 2 * kMaxPanelWidth;

/// Part of one plane of a depthwise convolution. The input is first copied into a buffer with a border of
/// zeros, so that the arithmetic meets no edges.
struct PlaneTile {
  const ConvolutionGeometry* geometry;
  const float* input;
  size_t input_rows, input_columns;
  float* inside;  ///< Where `input` goes in `padded`.
  const float* padded;
  size_t pitch;
  const float* weights;
  float bias;
  float* out;
  size_t rows, columns;
};

/// A run of channels-last output pixels of a depthwise convolution, for which the same taps fall inside.
struct PixelRun {
  const float* input;    ///< At the first such tap of the first pixel.
  const float* weights;  ///< At that tap, as [height, width, channels].
  const float* bias;     ///< May be null.
  float* out;
  size_t pixels, channels, tap_rows, tap_columns;
  /// In elements, from one pixel, row of taps or column of taps to the next.
  size_t input_pixel_step, input_row_step, input_column_step, weight_row_step;
};

struct ConvolutionLoops {
  /// `width` is that of the MatmulLoops that read the panel.
  void (*pack_patches)(const PatchPanel& patches, size_t width, void* panel);
  /// These two exist for float32 alone. The first takes horizontal strides of 1 and 2.
  void (*depthwise_plane)(const PlaneTile& tile);
  void (*depthwise_pixels)(const PixelRun& run);
};

const ConvolutionLoops& convolution_loops(const Context& ctx, DType compute);

}  // namespace wick::linear
