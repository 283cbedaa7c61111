#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>

#include <executorch/runtime/core/array_ref.h>
#include <wick/dtype.h>

namespace executorch::aten {

/// Numbered as wick::DType is.
enum class ScalarType : int8_t {
  Byte,
  Char,
  Short,
  Int,
  Long,
  Half,
  Float,
  Double,
  ComplexHalf,
  ComplexFloat,
  ComplexDouble,
  Bool,
  QInt8,
  QUInt8,
  QInt32,
  BFloat16,
  Bits16 = 22,
  UInt16 = 27,
  UInt32,
  UInt64,
};

/// Accepted and ignored: any tensor may be resized within its first size.
enum class TensorShapeDynamism : uint8_t { STATIC, DYNAMIC_BOUND, DYNAMIC_UNBOUND };

using SizesType = int32_t;
using DimOrderType = uint8_t;
using StridesType = int32_t;
using runtime::ArrayRef;
using IntArrayRef = ArrayRef<int64_t>;

/// Describes memory. It borrows the data and all three arrays, of which the last two may be null.
class TensorImpl {
 public:
  using SizesType = aten::SizesType;
  using DimOrderType = aten::DimOrderType;
  using StridesType = aten::StridesType;

  TensorImpl(ScalarType type, ssize_t dim, SizesType* sizes, void* data = nullptr,
             DimOrderType* dim_order = nullptr, StridesType* strides = nullptr,
             TensorShapeDynamism /*dynamism*/ = TensorShapeDynamism::STATIC)
      : sizes_(sizes),
        dim_order_(dim_order),
        strides_(strides),
        data_(data),
        rank_(static_cast<size_t>(dim)),
        type_(type),
        capacity_(numel()) {}

  void set_data(void* data) { data_ = data; }

 private:
  friend class Tensor;
  friend struct TensorInternals;

  // Negative sizes and an overflow give 0, and wick reports them when it is passed the tensor.
  ssize_t numel() const {
    ssize_t count = 1;
    for (size_t dim = 0; dim < rank_; ++dim) {
      if (sizes_[dim] < 0 || __builtin_mul_overflow(count, sizes_[dim], &count)) return 0;
    }
    return count;
  }

  SizesType* sizes_;
  DimOrderType* dim_order_;
  StridesType* strides_;
  void* data_;
  size_t rank_;
  ScalarType type_;
  ssize_t capacity_;
};

/// A handle on a TensorImpl, which it borrows.
class Tensor {
 public:
  using SizesType = aten::SizesType;
  using DimOrderType = aten::DimOrderType;
  using StridesType = aten::StridesType;

  explicit constexpr Tensor(TensorImpl* impl) : impl_(impl) {}

  ScalarType scalar_type() const { return impl_->type_; }
  ScalarType dtype() const { return scalar_type(); }
  ssize_t dim() const { return static_cast<ssize_t>(impl_->rank_); }
  ssize_t size(ssize_t dim) const { return sizes().at(static_cast<size_t>(dim)); }
  ssize_t numel() const { return impl_->numel(); }
  ssize_t element_size() const {
    return static_cast<ssize_t>(wick::element_size(static_cast<wick::DType>(scalar_type())));
  }
  size_t nbytes() const { return static_cast<size_t>(numel()) * static_cast<size_t>(element_size()); }

  ArrayRef<SizesType> sizes() const { return array(impl_->sizes_); }
  ArrayRef<DimOrderType> dim_order() const { return array(impl_->dim_order_); }
  ArrayRef<StridesType> strides() const { return array(impl_->strides_); }

  template <class T = void>
  const T* const_data_ptr() const {
    return mutable_data_ptr<T>();
  }
  template <class T = void>
  T* mutable_data_ptr() const {
    return static_cast<T*>(impl_->data_);
  }
  template <class T = void>
  T* data_ptr() const {
    return mutable_data_ptr<T>();
  }
  TensorImpl* unsafeGetTensorImpl() const { return impl_; }  // NOLINT(readability-identifier-naming)

 private:
  template <class T>
  ArrayRef<T> array(const T* items) const {
    return {items, items != nullptr ? impl_->rank_ : 0};
  }

  TensorImpl* impl_;
};

}  // namespace executorch::aten

// The name that older apps use.
namespace exec_aten = executorch::aten;  // NOLINT(misc-unused-alias-decls)
