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

/// A product on dense channels-last images that are not empty. Its terms go by tap and then by channel.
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

  /// What a thread needs, for a ThreadScratch.
  uint64_t scratch_bytes(const Context& ctx) const;
  void run(const Context& ctx, const void* input, void* result, const ThreadScratch& scratch) const;
};

}  // namespace wick::dot
