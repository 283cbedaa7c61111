// What the fused convolutions share: their window, and the shapes of their images.
#pragma once

#include <cstdint>

#include "kernels/dot/window.h"
#include "kernels/layers/sum.h"
#include "runtime/arguments.h"

namespace wick::layers {

using dot::ImageSize;

/// No number in a window is larger.
inline constexpr int64_t kMaxWindow = 4095;
/// The same for a depthwise convolution, which keeps whole padded lines.
inline constexpr int64_t kMaxDepthwiseWindow = 255;

/// `window` has the five fields of a Slide for the height, and then for the width. In a transposed
/// convolution the padding is cut off the result, and may be negative at the end.
Status check_window(Context& ctx, const IntList& window, int64_t largest, bool is_transposed = false);
dot::Window window_of(const IntList& checked);

/// A convolution can read its input as if that were larger by such a factor. With any other, PyTorch's choice
/// of the nearest pixel depends on rounding.
constexpr bool is_enlargement(int64_t factor) {
  return factor >= 1 && factor <= 1024 && (factor & (factor - 1)) == 0;
}

/// Checks the shape of an input of rank 4, and turns it into that of the product.
Status slide_over(Context& ctx, int64_t inputs, const IntList& window, bool is_transposed, int64_t channels,
                  Shape& product);

/// Checks the input and the residual, and gives the shapes of the product and the result.
Status check_images(Context& ctx, const Tensor& input, int64_t inputs, const IntList& window,
                    bool is_transposed, int64_t channels, const Tensor* residual, Shape& product,
                    Tensor& out);

/// Of [count, channels, height, width], or of a signal that has no height.
ImageSize size_of(const Shape& images);

}  // namespace wick::layers
