#pragma once

#include <cstddef>

namespace wick {

/// Vector versions of the float32 loops of elementwise operators. Each is a MapLoop.
struct FastMaps {
  using Loop = bool (*)(const void* const* in, void* out, size_t count);

  Loop add, mul;
};

}  // namespace wick
