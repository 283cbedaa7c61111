#include "kernels/elementwise/fast_maps.h"
#include "kernels/simd/families.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/maps.cc"
#include <hwy/foreach_target.h>  // Must come before highway.h.

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace wick::simd::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::ScalableTag<float>;
using Vector = hn::Vec<Floats>;

template <Vector (*kFunction)(Vector, Vector)>
bool binary(const void* const* in, void* out, size_t count) {
  const Floats d;
  const auto* a = static_cast<const float*>(in[0]);
  const auto* b = static_cast<const float*>(in[1]);
  auto* result = static_cast<float*>(out);
  size_t i = 0;
  for (; i + hn::Lanes(d) <= count; i += hn::Lanes(d))
    hn::StoreU(kFunction(hn::LoadU(d, a + i), hn::LoadU(d, b + i)), d, result + i);
  if (i < count)
    hn::StoreN(kFunction(hn::LoadN(d, a + i, count - i), hn::LoadN(d, b + i, count - i)), d, result + i,
               count - i);
  return true;
}

Vector add(Vector a, Vector b) { return hn::Add(a, b); }
Vector mul(Vector a, Vector b) { return hn::Mul(a, b); }

const FastMaps* maps() {
  static constexpr FastMaps kMaps{binary<add>, binary<mul>};
  return &kMaps;
}

}  // namespace
}  // namespace wick::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wick::simd {

HWY_EXPORT(maps);
const FastMaps* best_maps() { return HWY_DYNAMIC_DISPATCH(maps)(); }

}  // namespace wick::simd
#endif
