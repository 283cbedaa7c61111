// Winograd's algorithm for a float32 convolution of 3 x 3 taps.
#pragma once

#include "kernels/layers/filter.h"
#include "kernels/layers/images.h"
#include "kernels/layers/loops.h"

namespace wick::layers {

struct Images {
  const float* input;
  float* out;
};

/// The weights of the panel that starts at a channel.
inline const float* filters_of(const dot::Layer& conv, size_t channel) {
  return reinterpret_cast<const float*>(conv.weights) + channel * 9 * conv.in.channels;
}

/// Transforms the filters as it goes, a few at a time. Kept transformed they would take four times the
/// memory, and longer to read than this takes to compute.
class WinogradConvolution {
 public:
  static bool pays(const Context& ctx, const dot::Layer& conv);
  WinogradConvolution(const Context& ctx, const dot::Layer& conv);

  uint64_t scratch_bytes() const;
  void run(const Context& ctx, const Images& images, const dot::ThreadScratch& scratch) const;

 private:
  class Block;

  size_t patch_place_stride() const { return block_tiles_ * chunk_ + kPanel; }
  size_t patch_chunk_stride() const { return WinogradLoops::kPlaces * patch_place_stride(); }
  size_t filter_place_stride() const { return chunk_ * strip_ + kPanel; }
  size_t sum_place_stride() const { return (block_tiles_ * strip_) | kPanel; }

  const dot::Layer& conv_;
  size_t strip_;  // The output channels that are made at once.
  size_t tiles_across_, tiles_per_image_, tiles_;
  size_t block_tiles_;  // Transformed at once.
  size_t chunk_;        // The input channels that are multiplied at once.
  size_t columns_;      // The output channels of one task.
};

}  // namespace wick::layers
