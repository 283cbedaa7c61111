#include "kernels/dot/depthwise.h"

#include <algorithm>

#include "kernels/dot/weights.h"

namespace wick::dot {
namespace {

constexpr size_t kMostSums = 4096;
constexpr size_t kFewestLines = 14;  // In a band, which has a Requantizer for each strip.

}  // namespace

IntegerDepthwise::IntegerDepthwise(const Layer& layer)
    : layer_(layer),
      strip_(layer.kernel.integers->depthwise_strip),
      width_(std::min(even_block(layer.out.width, kMostSums / 2 / strip_, DepthwiseQuads::kPixels),
                      layer.out.width)),
      height_(std::min(kMostSums / 2 / strip_ / width_ * 2, layer.out.height)),
      band_(round_up(kFewestLines, height_)) {}

size_t IntegerDepthwise::sum_bytes() const {
  return (height_ * width_ + DepthwiseQuads::kPixels) * strip_ * sizeof(int32_t);
}

uint64_t IntegerDepthwise::quad_bytes() const {
  return capped_product(layer_.window.x.extent(round_up(width_, DepthwiseQuads::kPixels)),
                        DepthwiseQuads(layer_.window.y).count * strip_ * 4);
}

void IntegerDepthwise::run_band(const uint8_t* image, size_t first_line, size_t channel, uint8_t* out,
                                uint8_t* scratch) const {
  const IntegerLoops& loops = *layer_.kernel.integers;
  const ImageSize& size = layer_.out;
  const auto& [y, x] = layer_.window;
  const size_t bytes = depthwise_bytes(DepthwiseQuads(y), x.taps, strip_);
  const uint8_t* weights = layer_.weights + channel / strip_ * bytes;
  const size_t channels = std::min(strip_, size.channels - channel);
  const Requantizer levels(layer_.epilogue.from(0, channel, 0), channels, y.taps * x.taps,
                           loops.depthwise_offset, weights + bytes - strip_ * sizeof(int32_t), kCacheLine);
  DepthwiseSums block{image + channel,
                      layer_.in,
                      channels,
                      layer_.window,
                      {},
                      static_cast<uint8_t>(layer_.flip ^ loops.depthwise_offset),
                      static_cast<uint8_t>(layer_.epilogue.zero_point ^ layer_.flip),
                      weights,
                      levels.starts(),
                      scratch + sum_bytes(),
                      reinterpret_cast<int32_t*>(scratch)};
  Area& area = block.area;
  const size_t end = std::min(first_line + band_, size.height);
  for (area.y = first_line; area.y < end; area.y += height_) {
    area.height = std::min(height_, end - area.y);
    for (area.x = 0; area.x < size.width; area.x += width_) {
      area.width = std::min(width_, size.width - area.x);
      loops.sum_depthwise(block);
      const size_t together = area.width == size.width ? area.height : 1;
      for (size_t line = 0; line < area.height; line += together) {
        levels.finish(loops, block.sums + line * area.width * strip_, strip_, together * area.width,
                      out + (area.y + line) * size.line() + area.x * size.channels + channel, size.channels);
      }
    }
  }
}

void IntegerDepthwise::run(const Context& ctx, const void* input, void* result,
                           const ThreadScratch& scratch) const {
  const ImageSize& size = layer_.out;
  const size_t strips = divide_up(size.channels, strip_);
  const size_t bands = divide_up(size.height, band_);
  const size_t cost =
      cost_of(uint64_t{band_} * size.width, strip_ * layer_.window.y.taps * layer_.window.x.taps);
  parallel_for(ctx, size.count * bands * strips, cost, [&](size_t begin, size_t end, size_t thread) {
    for (size_t i = begin; i < end; ++i) {
      const size_t image = i / strips / bands;
      run_band(static_cast<const uint8_t*>(input) + image * layer_.in.elements(), i / strips % bands * band_,
               i % strips * strip_, static_cast<uint8_t*>(result) + image * size.elements(),
               scratch.of(ctx, thread, scratch_bytes()));
    }
  });
}

}  // namespace wick::dot
