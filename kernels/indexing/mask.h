#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "runtime/tensor.h"

namespace wick {

/// PyTorch still takes uint8 for a mask.
inline bool is_mask(const Tensor& tensor) {
  return tensor.dtype() == DType::Bool || tensor.dtype() == DType::UInt8;
}

inline size_t count_true(const Tensor& mask) {
  const auto* flags = mask.data<uint8_t>();
  return mask.numel() - static_cast<size_t>(std::count(flags, flags + mask.numel(), 0));
}

}  // namespace wick
