#include "runtime/tensor.h"

#include <algorithm>
#include <limits>

#include "runtime/message.h"

namespace wick {

Tensor::Tensor(DType dtype, Span<const int32_t> bounds, const uint8_t* dim_order, int32_t* dynamic_sizes)
    : bounds_(bounds.data()),
      dynamic_sizes_(bounds.empty() ? nullptr : dynamic_sizes),
      dim_order_(std::is_sorted(dim_order, dim_order + bounds.size()) ? kCOrder : dim_order),
      numel_(static_cast<size_t>(Shape(bounds).numel())),
      dtype_(dtype),
      rank_(static_cast<uint8_t>(bounds.size())),
      read_only_(false),
      padded_(false),
      constant_(false),
      staged_(false) {
  for (size_t dim = 0; is_dynamic() && dim < bounds.size(); ++dim) dynamic_sizes_[dim] = bounds[dim];
}

void Tensor::set_storage(const Storage& storage) {
  if (storage.data == data_ && storage.bytes == storage_bytes_ && storage.read_only == read_only_ &&
      storage.padded == padded_) {
    return;
  }
  data_ = storage.data;
  storage_bytes_ = storage.bytes;
  read_only_ = storage.read_only;
  padded_ = storage.padded;
  constant_ = storage.constant;
  ++version_;
}

Status Tensor::resize(const Shape& shape, Diagnostic& diag) {
  const int64_t numel = shape.numel();
  WICK_CHECK(diag, numel >= 0, InvalidArgument, "the result would have the impossible shape {}", shape);
  if (shape == this->shape()) return Status::Ok;
  WICK_CHECK(
      diag, is_dynamic() && shape.rank() == rank_, InvalidArgument,
      "the result has shape {}, but the model was exported with the {} {} for it.\n"
      "Pass inputs of the exported sizes, or export again with a dynamic Dim for each one that varies.",
      shape, is_dynamic() ? "bound" : "static shape", bounds());

  // The exporter's bounds are not tight in every dimension, so only the element count is held to them.
  bool fits = numel <= bounds().numel() && static_cast<uint64_t>(numel) <= PTRDIFF_MAX / element_bytes();
  for (const int64_t size : shape) fits &= size <= INT32_MAX;
  WICK_CHECK(diag, fits, InvalidArgument,
             "the result has shape {}, but the model was exported for at most {}.\n"
             "Pass smaller inputs, or export again with a larger max for their Dims.",
             shape, bounds());
  for (int dim = 0; dim < rank_; ++dim) dynamic_sizes_[dim] = static_cast<int32_t>(shape[dim]);
  numel_ = static_cast<size_t>(numel);
  ++version_;
  return Status::Ok;
}

}  // namespace wick
