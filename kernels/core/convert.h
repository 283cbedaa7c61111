// The row converters that all operators share. With them a kernel is written for the compute types
// alone, not for every dtype.
#pragma once

#include <cstddef>

#include <wick/dtype.h>

#include "runtime/arguments.h"

namespace wick {

struct FastLoops;

/// Elements of one dtype, `step` elements apart. A step may be 0 or negative.
template <class Void>
struct RowOf {
  DType dtype;
  Void* data;
  ptrdiff_t step = 1;
};
using ConstRow = RowOf<const void>;
using Row = RowOf<void>;

/// Casts `count` elements as Tensor.to() does. The dtypes must be numeric, or the same. Integers
/// wrap, a complex number loses its imaginary part, and a float that no int64 holds becomes the
/// lowest one. The rows may overlap only if they are the same elements.
void convert(ConstRow from, Row to, size_t count, const FastLoops* fast = nullptr);

/// Sets `count` elements of a numeric dtype to `value`, cast in the same way.
void fill(Scalar value, Row to, size_t count);

/// The address of element `index`.
inline const void* element_at(const void* data, DType dtype, ptrdiff_t index) {
  return static_cast<const uint8_t*>(data) + index * static_cast<ptrdiff_t>(element_size(dtype));
}
inline void* element_at(void* data, DType dtype, ptrdiff_t index) {
  return static_cast<uint8_t*>(data) + index * static_cast<ptrdiff_t>(element_size(dtype));
}

/// The row of a tensor that starts at element `index` of its memory.
inline ConstRow row_of(const Tensor& tensor, ptrdiff_t index = 0, ptrdiff_t step = 1) {
  return {tensor.dtype(), element_at(tensor.data(), tensor.dtype(), index), step};
}
inline Row mutable_row_of(Tensor& tensor, ptrdiff_t index = 0, ptrdiff_t step = 1) {
  return {tensor.dtype(), element_at(tensor.mutable_data(), tensor.dtype(), index), step};
}

/// Kernels convert through buffers of this size on the stack, which is small on a microcontroller.
inline constexpr size_t kBlockBytes = sizeof(void*) >= 8 ? 2048 : 256;

}  // namespace wick
