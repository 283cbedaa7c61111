// The driver of the kernel table. It cuts a layer up for the caches and the threads, gathers the patches that
// cannot be read where they lie, and hands the products to a row. A linear layer is a convolution of one tap.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/dot/parts.h"
#include "kernels/dot/window.h"

namespace wick::dot {

/// As Kernel::run, but it takes many float terms a block at a time, so that a panel's stay in the cache.
void multiply(const Kernel& kernel, const Product& product);

/// How an input lies in memory if it is not dense: among other channels, or smaller by powers of two.
struct Storage {
  uint32_t pitch = 0;  ///< The elements from one stored pixel to the next. 0 for the input's own channels.
  uint8_t y_shift = 0, x_shift = 0;

  bool is_enlarged() const { return y_shift + x_shift > 0; }
};

/// A product on channels-last images that are not empty. Its terms go by tap and then by channel.
struct Layer {
  const Kernel& kernel;
  const uint8_t* weights;  ///< As weights.h packs them for the kernel.
  ImageSize in, out;
  Window window = {};
  size_t groups = 1;
  /// Only with float weights and no dilation. The window's padding is then cut off the result.
  bool is_transposed = false;

  /// With `encodings`, the input is stored as the kernel's Levels already. Other 8-bit input is int8 once
  /// `flip` is applied.
  Epilogue epilogue = {};
  uint8_t flip = 0;
  size_t group = 0;  ///< These two are as in a Product.
  const uint16_t* group_scales = nullptr;

  Storage storage = {};
  /// As Storage::pitch, if the result is some channels of a wider image.
  size_t wider_out = 0;

  size_t in_pitch() const { return storage.pitch != 0 ? storage.pitch : in.channels; }
  size_t out_pitch() const { return wider_out != 0 ? wider_out : out.channels; }
  /// The elements before a pixel of the input.
  size_t in_offset(size_t image, size_t y, size_t x) const {
    const size_t line = image * (in.height >> storage.y_shift) + (y >> storage.y_shift);
    return (line * (in.width >> storage.x_shift) + (x >> storage.x_shift)) * in_pitch();
  }

  /// What a thread needs, for a ThreadScratch.
  uint64_t scratch_bytes(const Context& ctx) const;
  void run(const Context& ctx, const void* input, void* result, const ThreadScratch& scratch) const;
};

}  // namespace wick::dot
