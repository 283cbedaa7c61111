#include "kernels/core/cursor.h"

#include <algorithm>

namespace wick {

Strides broadcast_strides(const Tensor& tensor, const Shape& shape) {
  const Strides own = tensor.strides();
  const auto missing = static_cast<size_t>(shape.rank() - tensor.rank());
  Strides strides{};
  for (size_t dim = 0; dim < tensor.sizes().size(); ++dim)
    strides[missing + dim] = tensor.sizes()[dim] == 1 ? 0 : own[dim];
  return strides;
}

Cursor::Cursor(const Shape& shape, const Strides& strides, const uint8_t* order, size_t start)
    : rank_(0), offset_(0) {
  for (int i = shape.rank() - 1; i >= 0; --i) {
    const auto size = static_cast<size_t>(shape[order[i]]);
    if (size == 1) continue;
    Dim* inner = rank_ > 0 ? &dims_[rank_ - 1] : nullptr;
    if (inner != nullptr && strides[order[i]] == inner->stride * static_cast<ptrdiff_t>(inner->size)) {
      inner->size *= size;
    } else {
      dims_[rank_++] = {size, strides[order[i]], 0};
    }
  }
  if (rank_ == 0) dims_[rank_++] = {1, 1, 0};
  for (Dim* dim = dims_; start > 0 && dim < dims_ + rank_; ++dim) {
    dim->index = start % dim->size;
    start /= dim->size;
    offset_ += static_cast<ptrdiff_t>(dim->index) * dim->stride;
  }
}

bool Cursor::walks_like(const Cursor& other) const {
  return std::equal(dims_, dims_ + rank_, other.dims_, other.dims_ + other.rank_,
                    [](const Dim& a, const Dim& b) { return a.size == b.size && a.stride == b.stride; });
}

}  // namespace wick
