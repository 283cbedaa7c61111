#pragma once

#include <executorch/runtime/platform/log.h>

namespace executorch::runtime {

/// wick has nothing to set up.
inline void runtime_init() {}

}  // namespace executorch::runtime
