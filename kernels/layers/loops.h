// The loops of float layers, beside the rows of the kernel table. They keep images channels-last.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/dot/product.h"
#include "kernels/dot/window.h"

namespace wick::layers {

using dot::kPanel;
using dot::Rows;

/// The pixels that a depthwise loop makes at once. It may read the input for a whole number of such groups.
inline constexpr size_t kDepthwiseGroup = 8;

/// A depthwise convolution on the channels of one strip.
struct DepthwiseBlock {
  size_t height, width, channels;  ///< Of the result.
  dot::Window window;
  /// Has its padding already, and a whole strip of floats for each pixel.
  const float* input;
  size_t input_line_stride;
  const float* panels;
  const float* bias;  ///< For a whole strip.
  Rows<float> out;
  const dot::Epilogue& epilogue;  ///< Only its activation counts.

  /// The weights of a channel, which lie kPanel apart.
  const float* filter_of(size_t channel) const {
    return panels + channel / kPanel * window.y.taps * window.x.taps * kPanel + channel % kPanel;
  }
};

/// Winograd's F(4 x 4, 3 x 3): a patch of 6 x 6 pixels gives a tile of 4 x 4. Transformed, it has 6 x 6
/// places, each of which needs one multiplication, where a direct convolution needs 144 in all.
struct WinogradLoops {
  static constexpr size_t kTile = 4;
  static constexpr size_t kPatch = 6;
  static constexpr size_t kPlaces = kPatch * kPatch;

  struct Tile {
    size_t height, width, channels;  ///< The part of it that is inside the result.
    const float* sums;
    size_t place_stride;
    const float* addend;  ///< Laid out like `out`. It may be null.
    Rows<float> out;
  };

  /// For each channel of a tile: a sum that is not above its limit may be mostly rounding error. The limit is
  /// infinite or NaN if a place is, or if a transform may have overflowed.
  struct Doubts {
    float limits[kPanel];
    float smallest[kPanel];            ///< Of the channel's sums.
    float sums[kTile][kTile][kPanel];  ///< Without their signs and their bias.
  };

  /// Whether one of a panel's filters has only multiples of 1/256, and not only zeros. Such a filter counts
  /// or copies, and a direct sum is often exact.
  bool (*has_exact_filter)(const float* weights, size_t terms);
  /// A bit for each pixel of a patch with an element that is near the patch's largest. Of zeros, all are.
  uint64_t (*find_large_pixels)(const float* const* pixels, size_t channels);
  /// Transforms `count` channels of a patch, starting at `first`. Both are multiples of kPanel.
  void (*transform_patch)(const float* const* pixels, size_t first, size_t count, float* places,
                          size_t place_stride);
  /// Makes one row of places from `count` input channels of a panel, whose taps are `tap_stride` apart.
  void (*transform_filters)(size_t row, const float* taps, size_t tap_stride, size_t count, float* places,
                            size_t place_stride);
  /// Returns whether there is a sum to doubt.
  bool (*finish_tile)(const Tile& tile, const dot::Epilogue& epilogue, Doubts& doubts);
};

struct LayerLoops {
  /// The channels that the depthwise loop takes at once, which are whole panels.
  size_t strip;
  dot::CurveLoop curve;
  void (*depthwise)(const DepthwiseBlock& block);
  const WinogradLoops* winograd;  ///< Null for the portable loops.
};

const LayerLoops& loops_of(const Context& ctx);

}  // namespace wick::layers
