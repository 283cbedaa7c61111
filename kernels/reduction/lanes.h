// For operators that work along one dimension of a tensor in C order.
#pragma once

#include <algorithm>
#include <cstddef>

#include "kernels/core/checks.h"
#include "kernels/core/compute.h"

namespace wick {

/// How many elements of any compute type fit a buffer on the stack.
template <class T>
inline constexpr size_t kBlockLength = kBlockBytes / sizeof(T);

/// The whole tensor as one lane.
inline Around flat(const Tensor& tensor) {
  Around around(tensor, 0);
  around.size = tensor.numel();
  around.inner = 1;
  return around;
}

inline size_t lane_count(const Around& around) { return around.outer * around.inner; }

/// Where element `index` of a lane is. Lanes are numbered in C order.
inline ptrdiff_t lane_offset(const Around& around, size_t lane, size_t index = 0) {
  return static_cast<ptrdiff_t>((lane / around.inner * around.size + index) * around.inner +
                                lane % around.inner);
}

/// A lane from its element `index` on.
inline ConstRow lane_of(const Tensor& tensor, const Around& around, size_t lane, size_t index = 0) {
  return row_of(tensor, lane_offset(around, lane, index), static_cast<ptrdiff_t>(around.inner));
}
inline Row mutable_lane_of(Tensor& tensor, const Around& around, size_t lane, size_t index = 0) {
  return mutable_row_of(tensor, lane_offset(around, lane, index), static_cast<ptrdiff_t>(around.inner));
}

/// The row without its first `count` elements.
template <class Void>
RowOf<Void> skip(RowOf<Void> row, size_t count) {
  return {row.dtype, element_at(row.data, row.dtype, static_cast<ptrdiff_t>(count) * row.step), row.step};
}

/// As convert(), with each value first cast to `via`.
void convert_via(ConstRow from, DType via, Row to, size_t count, const FastLoops* fast = nullptr);

/// Gives each value the nearest one that `dtype` has.
template <class T>
void round_to(DType dtype, T* values, size_t count) {
  if (dtype != kDType<T>) convert_via({kDType<T>, values}, dtype, {kDType<T>, values}, count);
}

template <class T>
T load_one(ConstRow from) {
  T value{};
  load(from, &value, 1);
  return value;
}

/// Refuses the dtypes that have no order, and uint64, whose order int64 does not keep.
Status check_ordered(Context& ctx, DType dtype);

Status check_floating(Context& ctx, DType dtype);

/// Checks that `out` has the dtype that the call names, if it names one.
Status check_named_dtype(Context& ctx, std::optional<int64_t> dtype, const Tensor& out);

}  // namespace wick
