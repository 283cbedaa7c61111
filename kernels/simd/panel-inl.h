// What the vector loops of layers share: a vector that a panel is made of, and its clamp.
#if defined(WICK_SIMD_PANEL_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WICK_SIMD_PANEL_INL_H
#undef WICK_SIMD_PANEL_INL_H
#else
#define WICK_SIMD_PANEL_INL_H
#endif

#include <utility>

#include <hwy/highway.h>

#include "kernels/dot/product.h"
#include "kernels/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wick::simd::HWY_NAMESPACE::panel {

namespace hn = hwy::HWY_NAMESPACE;
using dot::kPanel;
using Floats = hn::CappedTag<float, kPanel>;
using Vector = hn::Vec<Floats>;
inline constexpr Floats d;  // NOLINT(readability-identifier-naming): Highway's name for a tag.
inline constexpr size_t kLanes = hn::MaxLanes(d);
/// With one vector of weights, each multiply-add would wait for the load of its factor.
inline constexpr size_t kStrip = HWY_MAX(kPanel, 2 * kLanes);

/// NaN stays. x86 gives the second operand for it, and Highway's instructions for Arm would drop it.
HWY_INLINE Vector clamp(Vector x, Vector low, Vector high) {
#if HWY_TARGET == HWY_NEON_WITHOUT_AES
  return Vector(vminq_f32(vmaxq_f32(x.raw, low.raw), high.raw));
#elif HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  return hn::Min(high, hn::Max(low, x));
#else
  return hn::IfThenElse(hn::Lt(x, low), low, hn::IfThenElse(hn::Gt(x, high), high, x));
#endif
}

/// Calls `body` with each index as a constant, for instructions that name a lane.
template <class Body, size_t... kIndices>
HWY_INLINE void for_each_constant(std::index_sequence<kIndices...> /*indices*/, const Body& body) {
  (body(std::integral_constant<size_t, kIndices>()), ...);
}

/// Calls `body(sum, row, vector)`. It is unrolled, as an index that is not a constant would move all sums to
/// memory.
template <class Sum, size_t kRows, size_t kVectors, class Body>
HWY_INLINE void for_each_sum(Sum (&sums)[kRows][kVectors], const Body& body) {
#pragma GCC unroll 6
  for (size_t i = 0; i < kRows; ++i) {
#pragma GCC unroll 8
    for (size_t j = 0; j < kVectors; ++j) body(sums[i][j], i, j);
  }
}

/// Of at most kLanes elements.
HWY_INLINE Vector load(const float* from, size_t count) {
  return HWY_LIKELY(count >= kLanes) ? hn::LoadU(d, from) : hn::LoadN(d, from, count);
}
HWY_INLINE void store(Vector x, float* to, size_t count) {
  HWY_LIKELY(count >= kLanes) ? hn::StoreU(x, d, to) : hn::StoreN(x, d, to, count);
}

}  // namespace wick::simd::HWY_NAMESPACE::panel
HWY_AFTER_NAMESPACE();

#endif
