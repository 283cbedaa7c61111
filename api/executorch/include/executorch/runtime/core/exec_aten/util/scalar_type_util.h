#pragma once

#include <cstddef>

#include <executorch/runtime/core/exec_aten/exec_aten.h>

namespace executorch::runtime {

// NOLINTBEGIN(readability-identifier-naming)
inline size_t elementSize(aten::ScalarType type) {
  return wick::element_size(static_cast<wick::DType>(type));
}
/// PyTorch's name, such as "float32".
inline const char* toString(aten::ScalarType type) {
  return wick::dtype_name(static_cast<wick::DType>(type));
}
// NOLINTEND(readability-identifier-naming)

}  // namespace executorch::runtime
