// One tile of Winograd's convolution: where it lies, whether the transforms suit it, and the direct loop for
// when they do not.
#pragma once

#include <algorithm>

#include "kernels/layers/winograd.h"

namespace wick::layers {

class WinogradTile {
 public:
  /// In the result.
  struct Corner {
    size_t image, y, x;
  };

  WinogradTile(const dot::Layer& conv, const Images& images, const Corner& corner)
      : conv_(conv), images_(images), corner_(corner) {}

  // Of the part that is inside the result.
  size_t height() const { return std::min(WinogradLoops::kTile, conv_.out.height - corner_.y); }
  size_t width() const { return std::min(WinogradLoops::kTile, conv_.out.width - corner_.x); }

  /// A pixel of its patch, or null in the padding.
  const float* pixel(size_t y, size_t x) const {
    // These wrap around in the padding before the image.
    y += static_cast<size_t>(conv_.window.y.start(corner_.y));
    x += static_cast<size_t>(conv_.window.x.start(corner_.x));
    const ImageSize& in = conv_.in;
    if (y >= in.height || x >= in.width) return nullptr;
    return images_.input + conv_.in_offset(corner_.image, y, x);
  }
  Rows<float> out(size_t channel) const {
    return {images_.out + offset() + channel, conv_.out_pitch(), conv_.out.width * conv_.out_pitch()};
  }
  const float* residual(size_t channel) const {
    const auto* all = reinterpret_cast<const float*>(conv_.epilogue.addend);
    return all != nullptr ? all + offset() + channel : nullptr;
  }

  /// Whether every result's window holds one of these pixels of the patch, which are a bit each.
  bool each_window_holds(uint64_t pixels) const;
  /// Whether the doubted sums of a panel are small only because larger terms cancel, which costs a direct sum
  /// its digits too.
  bool dispels(const WinogradLoops::Doubts& doubts, size_t first_channel, size_t channels) const;
  /// Makes some channels with the direct loop. `copy` has room for the patch.
  void convolve(size_t first_channel, size_t channels, float* copy) const;

 private:
  size_t offset() const {
    return ((corner_.image * conv_.out.height + corner_.y) * conv_.out.width + corner_.x) * conv_.out_pitch();
  }
  bool terms_exceed(size_t y, size_t x, const float* filter, float limit) const;

  const dot::Layer& conv_;
  const Images& images_;
  Corner corner_;
};

}  // namespace wick::layers
