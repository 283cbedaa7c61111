#include "kernels/layers/winograd_tile.h"

#include <cmath>

namespace wick::layers {
namespace {

constexpr size_t kPatch = WinogradLoops::kPatch;
constexpr size_t kKernel = kPatch - WinogradLoops::kTile + 1;

}  // namespace

bool WinogradTile::each_window_holds(uint64_t pixels) const {
  // Each bit comes to stand for the window that starts at its pixel.
  pixels |= pixels >> 1 | pixels >> 2;
  pixels |= pixels >> kPatch | pixels >> 2 * kPatch;
  uint64_t windows = 0;
  for (size_t y = 0; y < height(); ++y) windows = windows << kPatch | ((1U << width()) - 1);
  return (pixels & windows) == windows;
}

// By their magnitudes. The first few nearly always do.
bool WinogradTile::terms_exceed(size_t y, size_t x, const float* filter, float limit) const {
  const size_t channels = conv_.in.channels;
  float total = 0;
  for (size_t tap = 0; tap < kKernel * kKernel; ++tap, filter += channels * kPanel) {
    const float* elements = pixel(y + tap / kKernel, x + tap % kKernel);
    for (size_t i = 0; i < channels && elements != nullptr; ++i) {
      total += std::abs(elements[i] * filter[i * kPanel]);
      if (total > limit) return true;
    }
  }
  return false;
}

bool WinogradTile::dispels(const WinogradLoops::Doubts& doubts, size_t first_channel, size_t channels) const {
  const float* filters = filters_of(conv_, first_channel);
  for (size_t channel = 0; channel < channels; ++channel) {
    const float limit = doubts.limits[channel];
    if (doubts.smallest[channel] > limit || limit == 0) continue;
    if (!std::isfinite(limit)) return false;
    for (size_t y = 0; y < height(); ++y) {
      for (size_t x = 0; x < width(); ++x) {
        if (doubts.sums[y][x][channel] <= limit && !terms_exceed(y, x, filters + channel, limit))
          return false;
      }
    }
  }
  return true;
}

void WinogradTile::convolve(size_t first_channel, size_t channels, float* copy) const {
  const size_t depth = conv_.in.channels;
  for (size_t y = 0; y < height() + kKernel - 1; ++y) {
    for (size_t x = 0; x < width() + kKernel - 1; ++x) {
      float* to = copy + (y * kPatch + x) * depth;
      const float* from = pixel(y, x);
      from != nullptr ? std::copy_n(from, depth, to) : std::fill_n(to, depth, 0.0F);
    }
  }
  const size_t line_bytes = kPatch * depth * sizeof(float);
  const size_t segments[kKernel] = {0, line_bytes, 2 * line_bytes};
  dot::Product product =
      product_with(conv_.weights, kKernel * kKernel * depth, conv_.epilogue, first_channel, channels);
  product.lines = height();
  product.rows = width();
  product.segments = segments;
  product.depth = kKernel * depth;
  product.a = Rows<float>{copy, depth, kPatch * depth}.as<const uint8_t>();
  product.epilogue.addend = reinterpret_cast<const uint8_t*>(residual(first_channel));
  product.c = out(first_channel).as<uint8_t>();
  dot::multiply(conv_.kernel, product);
}

}  // namespace wick::layers
