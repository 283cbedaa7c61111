// For operators that see to an output which overlaps an input themselves.
#pragma once

#include <cstdint>

#include "runtime/context.h"

namespace wick {

/// Tensors that have no storage yet share no byte.
inline bool share_bytes(const Tensor& a, const Tensor& b) {
  const auto a_start = reinterpret_cast<uintptr_t>(a.data());
  const auto b_start = reinterpret_cast<uintptr_t>(b.data());
  return a_start != 0 && b_start != 0 && a_start < b_start + b.nbytes() && b_start < a_start + a.nbytes();
}

/// Whether each element of one is that of the other.
inline bool coincide(const Tensor& a, const Tensor& b) {
  return a.data() == b.data() && a.dtype() == b.dtype() && a.shape() == b.shape() &&
         same_layout(a.shape(), a.dim_order(), b.dim_order());
}

}  // namespace wick
