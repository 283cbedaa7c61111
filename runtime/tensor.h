#pragma once

#include <cstddef>
#include <cstdint>

#include <wick/dtype.h>
#include <wick/shape.h>
#include <wick/status.h>
#include <wick/view.h>

#include "runtime/dim_order.h"

namespace wick {

/// The memory behind a tensor.
struct Storage {
  void* data = nullptr;
  size_t bytes = 0;
  bool read_only = false;
  /// kOverreadBytes more can be read after `bytes`.
  bool padded = false;
  /// It lies in the model's own bytes, which stay as they are for as long as the model is loaded.
  bool constant = false;
};

/// A dense tensor inside a running method. Its dtype, rank and dim order never change. It owns nothing.
class Tensor {
 public:
  /// `bounds` and `dim_order` are borrowed, and must have been checked. A dynamic tensor gets
  /// `dynamic_sizes`, room for its current sizes, which start at the bounds; a static one gets null.
  Tensor(DType dtype, Span<const int32_t> bounds, const uint8_t* dim_order, int32_t* dynamic_sizes);
  // A copy that a kernel captured by mistake would miss later changes.
  Tensor(const Tensor&) = delete;
  Tensor& operator=(const Tensor&) = delete;

  DType dtype() const { return dtype_; }
  int rank() const { return rank_; }
  int64_t size(int dim) const { return sizes()[static_cast<size_t>(dim)]; }
  Span<const int32_t> sizes() const { return {is_dynamic() ? dynamic_sizes_ : bounds_, rank_}; }
  Shape shape() const { return Shape(sizes()); }
  size_t numel() const { return numel_; }
  size_t element_bytes() const { return element_size(dtype_); }
  size_t nbytes() const { return numel_ * element_bytes(); }

  bool is_dynamic() const { return dynamic_sizes_ != nullptr; }
  Shape bounds() const { return Shape(Span<const int32_t>(bounds_, rank_)); }

  const uint8_t* dim_order() const { return staged_ ? kCOrder : dim_order_; }
  Strides strides() const { return dense_strides(shape(), dim_order()); }
  /// Whether the elements lie in C order, at the current shape.
  bool is_contiguous() const { return dim_order() == kCOrder || same_layout(shape(), dim_order(), kCOrder); }

  /// Only the run step may use the data, unless it is constant. The address holds until the next prepare
  /// step.
  template <class T = void>
  const T* data() const {
    return static_cast<const T*>(data_);
  }
  template <class T = void>
  T* mutable_data() {
    return static_cast<T*>(data_);
  }

  Storage storage() const {
    return {data_, storage_bytes_, read_only_, padded_, constant_ && (!staged_ || dim_order_ == kCOrder)};
  }
  void set_storage(const Storage& storage);

  /// Fails, and changes nothing, if the rank differs, a static shape would change, or the elements
  /// outnumber the bound's. Kernels go through Context::resize().
  Status resize(const Shape& shape, Diagnostic& diag);

  /// Grows whenever the shape or the storage changes.
  uint32_t version() const { return version_; }

  TensorView view() const { return {dtype_, data_, shape(), {dim_order(), rank_}}; }

 private:
  friend class Staging;

  void* data_ = nullptr;
  const int32_t* bounds_;
  int32_t* dynamic_sizes_;
  const uint8_t* dim_order_;  // kCOrder itself, if it is that order.
  size_t numel_;
  size_t storage_bytes_ = 0;
  uint32_t version_ = 0;
  DType dtype_;
  uint8_t rank_;
  bool read_only_ : 1;
  bool padded_ : 1;
  bool constant_ : 1;
  bool staged_ : 1;  // Passes for a tensor in C order, while a Staging lasts.
};

}  // namespace wick
