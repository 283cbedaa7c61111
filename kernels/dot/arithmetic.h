#pragma once

#include "kernels/core/compute.h"

namespace wick::dot {

/// sum + a * b. Integers wrap, and complex numbers use the plain formula, as a BLAS does.
template <class T>
T multiply_add(T a, T b, T sum) {
  if constexpr (kIsComplex<T>) {
    return sum + T(a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real());
  } else {
    return wrapping_add(sum, wrapping_mul(a, b));
  }
}

/// Calls `body(T())` with the type of a compute dtype.
template <class Body>
auto with_compute_type(DType compute, const Body& body) {
  if (compute == DType::Float32) return body(0.0F);
  if (compute == DType::Float64) return body(0.0);
  if (compute == DType::Complex64) return body(Complex64());
  if (compute == DType::Complex128) return body(Complex128());
  return body(int64_t{0});
}

}  // namespace wick::dot
