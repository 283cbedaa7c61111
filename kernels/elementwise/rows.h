// The usual kinds of map, and the usual signatures of the operators that apply them.
#pragma once

#include <cmath>

#include "kernels/core/checks.h"
#include "kernels/core/elementwise.h"
#include "kernels/elementwise/fast_maps.h"

namespace wick::ops {

/// The cost of a call to the maths library. Vector versions are several times cheaper.
inline constexpr uint8_t kLibraryCall = 8;

template <const auto& kFunction, size_t kArity>
inline constexpr Map kOnFloats = map_of<kFunction, kArity, float, double>();
template <const auto& kFunction, size_t kArity>
inline constexpr Map kOnReals = map_of<kFunction, kArity, int64_t, float, double>();
template <const auto& kFunction, size_t kArity>
inline constexpr Map kOnNumbers = map_of<kFunction, kArity, int64_t, float, double, Complex64, Complex128>();

/// A function such as erf, whose result is a float whatever it is given.
template <const auto& kFunction, size_t kArity = 1>
inline constexpr Map kRealFunction =
    kOnFloats<kFunction, kArity>.with_rules(kToFloat).with_cost(kLibraryCall);
/// The same for one that also takes complex numbers.
template <const auto& kFunction>
inline constexpr Map kComplexFunction = map_of<kFunction, 1, Complex128>(kRealFunction<kFunction>);

template <const Map& kMap>
Status unary(Context& ctx, const Tensor& self, Tensor& out) {
  return elementwise(ctx, kMap, {self}, out);
}

template <const Map& kMap, class Other = const Tensor&, class Self = const Tensor&>
Status binary(Context& ctx, Self self, Other other, Tensor& out) {
  return elementwise(ctx, kMap, {self, other}, out);
}

template <auto kPrepare>
constexpr Op map_op(const char* name) {
  return op<kPrepare>(name, kElementwise);
}

template <auto kPrepare, class... Rest>
struct InPlace {
  static Status prepare(Context& ctx, Tensor& self, Rest... rest) {
    return kPrepare(ctx, self, rest..., self);
  }
};

/// The in-place form of an out variant, whose parameters between `self` and `out` are `Rest`.
template <auto kPrepare, class... Rest>
constexpr Op in_place_op(const char* name) {
  return op<InPlace<kPrepare, Rest...>::prepare>(name, kElementwise | kInPlace);
}

// Unlike std::max and std::min, these give NaN if either side is NaN.

inline constexpr auto larger = [](auto a, auto b) { return std::isnan(a) || a >= b ? a : b; };
inline constexpr auto smaller = [](auto a, auto b) { return std::isnan(a) || a <= b ? a : b; };

}  // namespace wick::ops
