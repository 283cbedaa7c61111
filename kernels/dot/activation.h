// The function that a layer applies to its sums.
#pragma once

#include <cmath>
#include <cstdint>
#include <string_view>

#include "runtime/context.h"

namespace wick::dot {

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
  /// NaN stays.
  float clamp(float x) const { return x < min ? min : x > max ? max : x; }
};

/// The portable CurveLoop.
void apply_curve(Curve curve, const float* slopes, float* results, size_t rows, size_t stride,
                 size_t columns);

Status read_activation(Context& ctx, std::string_view curve, double min, double max, Activation& activation);

}  // namespace wick::dot
