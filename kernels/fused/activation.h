// The function that a fused operator applies to its sums.
#pragma once

#include <cmath>
#include <cstdint>
#include <string_view>

#include "runtime/context.h"

namespace wick::fused {

enum class Curve : uint8_t { None, Gelu, GeluTanh, HardSigmoid, HardSwish, Sigmoid, Silu, Tanh };

/// As saved files have them, in the order of Curve.
inline constexpr std::string_view kCurveNames[] = {"none",      "gelu",    "gelu_tanh", "hardsigmoid",
                                                   "hardswish", "sigmoid", "silu",      "tanh"};

/// curve(clamp(x, min, max)). Packed, as three have to fit a closure.
struct [[gnu::packed]] Activation {
  float min = -INFINITY;
  float max = INFINITY;
  Curve curve = Curve::None;

  bool clamps() const { return min != -INFINITY || max != INFINITY; }
  float operator()(float x) const;
};

Status read_activation(Context& ctx, std::string_view curve, double min, double max, Activation& activation);

}  // namespace wick::fused
