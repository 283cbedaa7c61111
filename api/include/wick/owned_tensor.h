#pragma once

#include <cstdlib>
#include <memory>

#include <wick/export.h>
#include <wick/result.h>
#include <wick/view.h>

namespace wick {

/// A tensor in C order that owns its elements: an input to fill in, or an output to keep.
/// It can be moved but not copied, and a move leaves views of it valid.
class WICK_API OwnedTensor {
 public:
  static Result<OwnedTensor> zeros(DType dtype, const Shape& shape);
  /// `tensor` may have any dim order.
  static Result<OwnedTensor> copy_of(const TensorView& tensor);

  TensorView view() const { return {dtype_, data_.get(), shape_}; }
  /// Lets it be passed as an input.
  operator ValueView() const { return view(); }

  void* data() { return data_.get(); }
  /// None unless T is the tensor's dtype.
  template <class T>
  Span<T> elements() {
    return dtype_ == dtype_of<T>() && data_ ? Span<T>(static_cast<T*>(data()), view().numel()) : Span<T>();
  }

 private:
  struct Free {
    void operator()(void* data) const { std::free(data); }
  };

  OwnedTensor(DType dtype, void* data, const Shape& shape) : data_(data), shape_(shape), dtype_(dtype) {}

  std::unique_ptr<void, Free> data_;
  Shape shape_;
  DType dtype_;
};

}  // namespace wick
