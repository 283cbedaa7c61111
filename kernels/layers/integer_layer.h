// The integer convolution and linear layer on the kernel table, where a model can pack their weights.
#pragma once

#include "kernels/dot/product.h"
#include "kernels/dot/window.h"
#include "kernels/layers/slot.h"

namespace wick::layers {

/// Checked operands, and an `out` that has its shape. A linear layer has a weight of rank 2.
struct IntegerLayer {
  const Tensor& input;
  const Tensor& weight;
  const Tensor* bias;
  const Tensor& scales;
  Tensor& out;
  int32_t zero_point;  ///< Of the input, as an int8.
  dot::OutputLevels levels;
  dot::Window window = {};
  size_t groups = 1;
  /// If a convolution makes only some channels of `out`.
  const Slot* slot = nullptr;

  bool suits_table(const Context& ctx) const;
  /// Ends the prepare step.
  Status plan(Context& ctx) const;
};

}  // namespace wick::layers
