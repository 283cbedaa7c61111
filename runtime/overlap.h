// Whether tensors share memory, for staging and for the operators that see to that themselves.
#pragma once

#include <cstdint>

#include "runtime/context.h"

namespace wick {

/// For the first `a_bytes` of `a`'s storage. Tensors that have no storage yet share no byte.
inline bool share_bytes(const Tensor& a, size_t a_bytes, const Tensor& b) {
  const auto a_start = reinterpret_cast<uintptr_t>(a.data());
  const auto b_start = reinterpret_cast<uintptr_t>(b.data());
  return a_start != 0 && b_start != 0 && a_bytes > 0 && b.numel() > 0 && a_start < b_start + b.nbytes() &&
         b_start < a_start + a_bytes;
}

inline bool share_bytes(const Tensor& a, const Tensor& b) { return share_bytes(a, a.nbytes(), b); }

/// Whether each element of one lies where that of the other does.
inline bool coincide(const Tensor& a, const Tensor& b) {
  if (a.data() != b.data() || a.element_bytes() != b.element_bytes()) return false;
  const Shape shape = a.shape();
  return shape == b.shape() && same_layout(shape, a.dim_order(), b.dim_order());
}

}  // namespace wick
