#pragma once

#include <cstddef>

namespace wick {

/// Vector versions of the float32 loops of elementwise operators. Each is a MapLoop.
struct FastMaps {
  using Loop = bool (*)(const void* const* in, void* out, size_t count);

  Loop add, sub, mul, div, maximum, minimum, clamp;
  Loop equal, not_equal, less, less_equal, where;
  Loop neg, abs, sqrt, rsqrt, exp, log, sin, cos, tanh, erf;
  Loop relu, leaky_relu, elu, sigmoid, gelu, gelu_tanh, glu;
};

}  // namespace wick
