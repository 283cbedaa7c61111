#pragma once

#include <cstddef>

#include <wick/program.h>

#include "runtime/dim_order.h"

namespace wick {

/// Unlike TensorView::nbytes(), it is right for a bound that is too large for a 32-bit size_t.
inline uint64_t bytes_of(const TensorView& tensor) {
  return static_cast<uint64_t>(tensor.shape().numel()) * element_size(tensor.dtype());
}

inline bool is_in_c_order(const TensorView& tensor) {
  return tensor.dim_order().empty() || same_layout(tensor.shape(), tensor.dim_order().data(), kCOrder);
}

/// Its message lists what the method takes.
Status check_input_count(const MethodInfo& method, size_t given, Diagnostic& diag);

}  // namespace wick
