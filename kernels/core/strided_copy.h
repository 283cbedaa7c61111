// The one loop behind permute, slice, expand, flip, cat, casts and every other operator that only moves data.
#pragma once

#include "kernels/core/convert.h"
#include "runtime/context.h"

namespace wick {

/// An array whose strides, in elements, may be 0 or negative.
template <class Void>
struct StridedOf {
  DType dtype;
  Void* data;
  Strides strides;
};
using ConstStrided = StridedOf<const void>;
using Strided = StridedOf<void>;

inline ConstStrided strided(const Tensor& tensor) {
  return {tensor.dtype(), tensor.data(), tensor.strides()};
}
inline Strided mutable_strided(Tensor& tensor) {
  return {tensor.dtype(), tensor.mutable_data(), tensor.strides()};
}

/// Copies, and casts as convert() does, on the context's threads. No two elements of `to` may coincide.
void copy_strided(const Context& ctx, const Shape& shape, const ConstStrided& from, const Strided& to);

/// Copies `from`, broadcast to the shape of `to`, whatever their dim orders.
void copy_tensor(const Context& ctx, const Tensor& from, Tensor& to);

}  // namespace wick
