#include "kernels/linear/convolution_loops.h"

#include <algorithm>
#include <cstring>

namespace wick::linear {
namespace {

template <size_t kBytes>
void pack_patches(const PatchPanel& p, size_t width, void* panel) {
  const ConvolutionGeometry& g = *p.geometry;
  const size_t taps = g.taps();
  const size_t plane_bytes = g.input_pixels() * kBytes;
  auto* to = static_cast<uint8_t*>(panel);
  std::memset(to, 0, p.rows * width * kBytes);
  Position tap = p.first;
  for (size_t first_row = 0; first_row < std::min(taps, p.rows); ++first_row, tap.advance()) {
    const int32_t z = tap.z * g.z.dilation;
    const int32_t y = tap.y * g.y.dilation;
    const int32_t x = tap.x * g.x.dilation;
    for (size_t j = 0; j < p.columns; ++j) {
      if (!g.z.is_inside(p.z[j] + z) || !g.y.is_inside(p.y[j] + y) || !g.x.is_inside(p.x[j] + x)) continue;
      const uint32_t pixel = p.offset[j] + pixel_offset(g, z, y, x);
      size_t from = tap.box * plane_bytes + pixel * kBytes;
      for (size_t row = first_row; row < p.rows; row += taps, from += plane_bytes)
        std::memcpy(to + (row * width + j) * kBytes, static_cast<const uint8_t*>(p.image) + from, kBytes);
    }
  }
}

void depthwise_plane(const PlaneTile& t) {
  const ConvolutionAxis& y = t.geometry->y;
  const ConvolutionAxis& x = t.geometry->x;
  for (size_t row = 0; row < t.input_rows; ++row)
    std::copy_n(t.input + as_offset(row) * x.input, t.input_columns, t.inside + row * t.pitch);
  for (size_t row = 0; row < t.rows; ++row) {
    float* out = t.out + as_offset(row) * x.output;
    std::fill_n(out, t.columns, t.bias);
    const float* weight = t.weights;
    for (ptrdiff_t i = 0; i < y.kernel; ++i) {
      const float* line = t.padded + (as_offset(row) * y.stride + i * y.dilation) * as_offset(t.pitch);
      for (ptrdiff_t j = 0; j < x.kernel; ++j) {
        const float factor = *weight++;
        const float* in = line + j * x.dilation;
        if (x.stride == 1) {
          for (size_t column = 0; column < t.columns; ++column) out[column] += factor * in[column];
        } else {
          for (size_t column = 0; column < t.columns; ++column) out[column] += factor * in[2 * column];
        }
      }
    }
  }
}

void depthwise_pixels(const PixelRun& r) {
  for (size_t pixel = 0; pixel < r.pixels; ++pixel) {
    float* out = r.out + pixel * r.channels;
    for (size_t c = 0; c < r.channels; ++c) out[c] = r.bias != nullptr ? r.bias[c] : 0;
    for (size_t i = 0; i < r.tap_rows; ++i) {
      for (size_t j = 0; j < r.tap_columns; ++j) {
        const float* in =
            r.input + pixel * r.input_pixel_step + i * r.input_row_step + j * r.input_column_step;
        const float* weights = r.weights + i * r.weight_row_step + j * r.channels;
        for (size_t c = 0; c < r.channels; ++c) out[c] += weights[c] * in[c];
      }
    }
  }
}

template <size_t kBytes>
constexpr ConvolutionLoops kPortable{pack_patches<kBytes>, depthwise_plane, depthwise_pixels};

}  // namespace

const ConvolutionLoops& convolution_loops(const Context& ctx, DType compute) {
  if (const FastMatmul* fast = fast_matmul(ctx, compute)) return *fast->convolution;
  const size_t bytes = element_size(compute);
  return bytes == 4 ? kPortable<4> : bytes == 8 ? kPortable<8> : kPortable<16>;
}

}  // namespace wick::linear
