// The weights and the bias of a float layer.
#pragma once

#include "kernels/dot/driver.h"
#include "kernels/dot/weights.h"

namespace wick::layers {

struct Filter {
  const uint8_t* panels = nullptr;
  const float* bias = nullptr;

  /// With no addend yet.
  dot::Epilogue epilogue(const Context& ctx, const dot::Activation& activation,
                         const float* slopes = nullptr) const;
};

/// What a layer's weights must be, whether they are PyTorch's tensor or in panels.
struct FilterShape {
  int64_t channels;
  int rank = 2;  ///< Of PyTorch's tensor.
  int64_t groups = 1, height = 1, width = 1;
  /// Of a transposed convolution, its strides.
  int64_t y_phases = 0, x_phases = 0;
};

inline FilterShape filter_shape(int64_t channels, const dot::Window& window, int64_t groups = 1,
                                bool is_transposed = false) {
  const auto& [y, x] = window;
  const size_t phases = is_transposed ? 1 : 0;
  return {channels,
          4,
          groups,
          as_offset(y.taps),
          as_offset(x.taps),
          as_offset(phases * y.stride),
          as_offset(phases * x.stride)};
}

/// The weights as the pack step takes them, for a tensor that has this shape.
dot::Weights weights_of(const Tensor& weights, const FilterShape& shape);

/// The pack step. `weights` is PyTorch's tensor, or of [panels, terms, 16] if that step was done ahead of
/// time. `inputs` gets the number of input channels.
Status read_filter(Context& ctx, const char* name, const Tensor& weights, const Tensor* bias,
                   const FilterShape& shape, Filter& filter, int64_t& inputs);

/// Checks a float for each channel, if there is a tensor, and gives their address.
Status read_floats(Context& ctx, const char* name, const Tensor* tensor, int64_t channels,
                   const float*& floats);

/// For float32, float16 or bfloat16.
const dot::Kernel& kernel_for(const Context& ctx, DType weights);

/// A product with float32 panels, from the column `first` on. Its `a` and `c` are left to fill in.
dot::Product product_with(const uint8_t* panels, size_t terms, const dot::Epilogue& epilogue, size_t first,
                          size_t columns);

}  // namespace wick::layers
