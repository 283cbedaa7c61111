// What PyTorch calls a view. An operator that moves data describes two of them, and copies one to the other.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/core/strided_copy.h"

namespace wick {

/// Some of a tensor's elements, in some arrangement. It holds no pointer, so both steps can use it.
/// The methods check nothing, except that too many dimensions make the shape invalid.
struct Region {
  /// The whole tensor.
  explicit Region(const Tensor& tensor);

  int rank() const { return shape.rank(); }
  ptrdiff_t stride(int dim) const { return strides[static_cast<size_t>(dim)]; }

  /// Keeps `length` positions of a dimension, `step` apart. The step may be 0 or negative.
  Region& narrow(int dim, int64_t start, int64_t length, int64_t step = 1);
  /// Keeps one position of each dimension in the bit mask, and drops those dimensions.
  Region& drop(uint32_t dims);
  Region& select(int dim, int64_t index) { return narrow(dim, index, 1).drop(1U << dim); }
  Region& insert(int dim, int64_t size, ptrdiff_t step);
  Region& append(int64_t size, ptrdiff_t step) { return insert(rank(), size, step); }
  Region& swap(int a, int b);
  /// Makes two dimensions of one, whose size must be their product.
  Region& split(int dim, int64_t outer, int64_t inner);

  DType dtype;
  Shape shape;
  Strides strides;
  ptrdiff_t offset = 0;
};

/// The regions must have the same shape.
void copy_region(const Context& ctx, const Tensor& source, const Region& from, Tensor& target,
                 const Region& to);

/// Pairs the elements of two regions of any shapes in C order, on one thread. So places may repeat in `to`.
void copy_in_order(const Context& ctx, const Tensor& source, const Region& from, Tensor& target,
                   const Region& to);

/// The dtype must be numeric, unless the value is 0.
void fill_region(const Context& ctx, Scalar value, Tensor& target, const Region& to);

/// Checks that copy_strided() can cast between the two.
Status check_convertible(Context& ctx, DType from, DType to);

/// Checks that both regions still have at most kMaxRank dimensions.
Status check_ranks(Context& ctx, const Region& from, const Region& to);

/// `count` over `divisor`, rounded up. Neither may be negative, and no sum overflows.
inline int64_t divide_up(int64_t count, int64_t divisor) {
  return count == 0 ? 0 : (count - 1) / divisor + 1;
}

}  // namespace wick
