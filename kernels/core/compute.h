// The five types that arithmetic is done in, and the way into and out of them.
#pragma once

#include <complex>
#include <cstdint>
#include <type_traits>

#include "kernels/core/convert.h"
#include "kernels/core/dtypes.h"
#include "runtime/context.h"

namespace wick {

using Complex64 = std::complex<float>;
using Complex128 = std::complex<double>;

template <class T>
inline constexpr bool kIsComplex = std::is_same_v<T, Complex64> || std::is_same_v<T, Complex128>;

template <class T>
inline constexpr DType kDType = dtype_of<T>();
template <>
inline constexpr DType kDType<Complex64> = DType::Complex64;
template <>
inline constexpr DType kDType<Complex128> = DType::Complex128;

Status unsupported_dtype(Context& ctx, DType dtype);

/// Calls `body(T())` with the one of the types that `dtype` computes in, and fails if it is not listed:
/// `return dispatch<float, double>(ctx, self.dtype(), [&](auto zero) { using T = decltype(zero); ... });`
template <class... T, class Body>
Status dispatch(Context& ctx, DType dtype, const Body& body) {
  Status status = Status::Ok;
  const bool found =
      is_numeric(dtype) && ((compute_dtype(dtype) == kDType<T> && (status = body(T()), true)) || ...);
  return found ? status : unsupported_dtype(ctx, dtype);
}

template <class T>
void load(ConstRow from, T* to, size_t count, const FastLoops* fast = nullptr) {
  convert(from, {kDType<T>, to}, count, fast);
}

template <class T>
void store(const T* from, Row to, size_t count, const FastLoops* fast = nullptr) {
  convert({kDType<T>, from}, to, count, fast);
}

template <class T>
T scalar_as(Scalar value) {
  T result{};
  fill(value, {kDType<T>, &result}, 1);
  return result;
}

/// A whole input as an array of T: the tensor's own memory, or a converted copy in the scratch.
/// Construct it in the prepare step, and capture it by value. The tensor may be null.
template <class T>
class InputAs {
 public:
  InputAs(Context& ctx, const Tensor* tensor)
      : tensor_(tensor),
        copy_(ctx.reserve<T>(tensor != nullptr && tensor->dtype() != kDType<T> ? tensor->numel() : 0)) {}
  InputAs(Context& ctx, const Tensor& tensor) : InputAs(ctx, &tensor) {}

  const Tensor& tensor() const { return *tensor_; }
  const T* read(Context& ctx) const {
    if (tensor_ == nullptr) return nullptr;
    if (tensor_->dtype() == kDType<T>) return tensor_->data<T>();
    load(row_of(*tensor_), ctx[copy_], tensor_->numel(), ctx.fast_loops());
    return ctx[copy_];
  }

 private:
  const Tensor* tensor_;
  Context::ScratchArray<T> copy_;
};

/// The same for an output that has been resized: write to data(), then commit().
template <class T>
class OutputAs {
 public:
  OutputAs(Context& ctx, Tensor& tensor)
      : tensor_(&tensor), copy_(ctx.reserve<T>(is_direct() ? 0 : tensor.numel())) {}

  const Tensor& tensor() const { return *tensor_; }
  T* data(Context& ctx) const { return is_direct() ? tensor_->mutable_data<T>() : ctx[copy_]; }
  void commit(Context& ctx) const {
    if (!is_direct()) store(ctx[copy_], mutable_row_of(*tensor_), tensor_->numel(), ctx.fast_loops());
  }

 private:
  bool is_direct() const { return tensor_->dtype() == kDType<T>; }

  Tensor* tensor_;
  Context::ScratchArray<T> copy_;
};

// Signed overflow wraps, as it does in PyTorch, and is never undefined.

template <class T>
T wrapping_add(T a, T b) {
  if constexpr (std::is_integral_v<T>)
    return static_cast<T>(static_cast<uint64_t>(a) + static_cast<uint64_t>(b));
  return a + b;
}
template <class T>
T wrapping_sub(T a, T b) {
  if constexpr (std::is_integral_v<T>)
    return static_cast<T>(static_cast<uint64_t>(a) - static_cast<uint64_t>(b));
  return a - b;
}
template <class T>
T wrapping_mul(T a, T b) {
  if constexpr (std::is_integral_v<T>)
    return static_cast<T>(static_cast<uint64_t>(a) * static_cast<uint64_t>(b));
  return a * b;
}

}  // namespace wick
