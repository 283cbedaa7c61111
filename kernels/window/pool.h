// What all kinds of pooling share. They differ in where the windows lie.
#pragma once

#include "kernels/window/volume.h"

namespace wick {

struct Pool {
  /// For a kernel size: the windows along that axis divide the input as evenly as they can.
  static constexpr int32_t kAdaptive = 0;

  Pool(const Tensor& input, int spatial_dims, Tensor& result, Tensor* result_indices = nullptr)
      : self(&input),
        out(&result),
        indices(result_indices),
        dims(static_cast<uint8_t>(spatial_dims)),
        takes_maxima(result_indices != nullptr) {}

  /// The rest of the prepare step, once the input and the windows have been checked.
  Status prepare(Context& ctx, const Shape& out_shape) const;

  const Tensor* self;
  Tensor* out;
  /// Of the maxima. It may be null.
  Tensor* indices;
  /// Fractional pooling's random numbers, [batch, channels, dims]. They take the place of the strides.
  const Tensor* samples = nullptr;
  Sliding window;
  uint8_t dims;
  bool takes_maxima;
  bool counts_padding = false;
  /// If 0, the number of elements.
  int64_t divisor = 0;
};

}  // namespace wick
