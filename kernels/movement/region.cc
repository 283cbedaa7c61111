#include "kernels/movement/region.h"

#include <algorithm>

#include "kernels/core/checks.h"
#include "kernels/core/cursor.h"
#include "kernels/core/dtypes.h"

namespace wick {
namespace {

Strided target_of(Tensor& tensor, const Region& region) {
  return {region.dtype, element_at(tensor.mutable_data(), region.dtype, region.offset), region.strides};
}

}  // namespace

// The strides of an empty tensor could overflow when they are multiplied, and lead nowhere.
Region::Region(const Tensor& tensor)
    : dtype(tensor.dtype()),
      shape(tensor.shape()),
      strides(tensor.numel() > 0 ? dense_strides(shape, tensor.dim_order()) : Strides{}) {}

Region& Region::narrow(int dim, int64_t start, int64_t length, int64_t step) {
  shape[dim] = length;
  if (length > 0) offset += static_cast<ptrdiff_t>(start) * stride(dim);
  if (length > 1) strides[static_cast<size_t>(dim)] *= static_cast<ptrdiff_t>(step);
  return *this;
}

Region& Region::drop(uint32_t dims) {
  Shape kept;
  for (int dim = 0; dim < rank(); ++dim) {
    if ((dims >> dim & 1) != 0) continue;
    strides[static_cast<size_t>(kept.rank())] = stride(dim);
    kept.push_back(shape[dim]);
  }
  shape = kept;
  return *this;
}

Region& Region::insert(int dim, int64_t size, ptrdiff_t step) {
  const int last = rank();
  shape.push_back(size);
  if (last == kMaxRank) return *this;
  strides[static_cast<size_t>(last)] = step;
  for (int at = last; at > dim; --at) swap(at, at - 1);
  return *this;
}

Region& Region::swap(int a, int b) {
  std::swap(shape[a], shape[b]);
  std::swap(strides[static_cast<size_t>(a)], strides[static_cast<size_t>(b)]);
  return *this;
}

Region& Region::split(int dim, int64_t outer, int64_t inner) {
  const ptrdiff_t step = stride(dim);
  return narrow(dim, 0, outer, inner).insert(dim + 1, inner, step);
}

void copy_region(const Context& ctx, const Tensor& source, const Region& from, Tensor& target,
                 const Region& to) {
  if (to.shape.numel() == 0) return;
  copy_strided(ctx, to.shape, {from.dtype, element_at(source.data(), from.dtype, from.offset), from.strides},
               target_of(target, to));
}

void copy_in_order(const Context& ctx, const Tensor& source, const Region& from, Tensor& target,
                   const Region& to) {
  auto left = static_cast<size_t>(to.shape.numel());
  if (left == 0) return;
  Cursor reader(from.shape, from.strides);
  Cursor writer(to.shape, to.strides);
  while (left > 0) {
    const size_t count = std::min(reader.left_in_run(), writer.left_in_run());
    convert(row_of(source, from.offset + reader.offset(), reader.step()),
            mutable_row_of(target, to.offset + writer.offset(), writer.step()), count, ctx.fast_loops());
    reader.advance(count);
    writer.advance(count);
    left -= count;
  }
}

void fill_region(const Context& ctx, Scalar value, Tensor& target, const Region& to) {
  if (to.shape.numel() == 0) return;
  alignas(16) uint8_t element[16] = {};
  if (is_numeric(to.dtype)) fill(value, {to.dtype, element}, 1);
  copy_strided(ctx, to.shape, {to.dtype, element, {}}, target_of(target, to));
}

Status check_convertible(Context& ctx, DType from, DType to) {
  WICK_CHECK(ctx, from == to || (is_numeric(from) && is_numeric(to)), Unsupported, "it cannot cast {} to {}",
             from, to);
  return Status::Ok;
}

Status check_ranks(Context& ctx, const Region& from, const Region& to) {
  WICK_CHECK(
      ctx, from.shape.numel() >= 0 && to.shape.numel() >= 0, InvalidArgument,
      "it would need more than {} dimensions.\nMerge some dimensions in the model, and export it again.",
      kMaxRank);
  return Status::Ok;
}

}  // namespace wick
