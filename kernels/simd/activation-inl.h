// The activations of the fused operators, on vectors. Include it after math-inl.h.
#if defined(WICK_SIMD_ACTIVATION_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WICK_SIMD_ACTIVATION_INL_H
#undef WICK_SIMD_ACTIVATION_INL_H
#else
#define WICK_SIMD_ACTIVATION_INL_H
#endif

#include <hwy/highway.h>

#include "kernels/fused/loops.h"
#include "kernels/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wick::simd::HWY_NAMESPACE::panel {

namespace hn = hwy::HWY_NAMESPACE;
using fused::kPanel;
using Floats = hn::CappedTag<float, kPanel>;
using Vector = hn::Vec<Floats>;
inline constexpr Floats d;  // NOLINT(readability-identifier-naming): Highway's name for a tag.
inline constexpr size_t kLanes = hn::MaxLanes(d);
/// With one vector of weights, each multiply-add would wait for the load of its factor.
inline constexpr size_t kStrip = HWY_MAX(kPanel, 2 * kLanes);

/// NaN stays. x86 gives the second operand for it, and Arm the other.
HWY_INLINE Vector clamp(Vector x, Vector low, Vector high) {
  if constexpr (HWY_ARCH_X86 != 0 && HWY_TARGET <= HWY_AVX2) return hn::Min(high, hn::Max(low, x));
  return hn::IfThenElse(hn::Lt(x, low), low, hn::IfThenElse(hn::Gt(x, high), high, x));
}

HWY_INLINE Vector hard_sigmoid(Vector x) {
  return clamp(hn::MulAdd(x, hn::Set(d, 1.0F / 6), hn::Set(d, 0.5F)), hn::Zero(d), hn::Set(d, 1.0F));
}

/// Of at most kLanes elements.
HWY_INLINE Vector load(const float* from, size_t count) {
  return HWY_LIKELY(count >= kLanes) ? hn::LoadU(d, from) : hn::LoadN(d, from, count);
}
HWY_INLINE void store(Vector x, float* to, size_t count) {
  HWY_LIKELY(count >= kLanes) ? hn::StoreU(x, d, to) : hn::StoreN(x, d, to, count);
}

/// Applies a curve to results that have just been stored. That keeps it out of the many unrolled loops.
void apply_curve(fused::Curve curve, float* results, size_t rows, size_t stride, size_t columns);

}  // namespace wick::simd::HWY_NAMESPACE::panel
HWY_AFTER_NAMESPACE();

#endif
