#include <cmath>

#include "kernels/elementwise/fast_maps.h"
#include "kernels/simd/families.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/maps.cc"
#include <hwy/foreach_target.h>  // Must come before highway.h.

#include <hwy/highway.h>

#include "kernels/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wick::simd::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::ScalableTag<float>;
using Vector = hn::Vec<Floats>;

constexpr Floats kFloats;
constexpr hn::RebindToSigned<Floats> kWords;
constexpr hn::Rebind<uint8_t, Floats> kBytes;
constexpr size_t kLanes = hn::MaxLanes(kFloats);

// A vector of bools, as an operand or a result.
struct Truths {
  hn::Mask<Floats> mask;
};

// The last vector of a row is not whole, and has only `count` elements.
template <bool kWhole, class D>
HWY_INLINE hn::Vec<D> load(D d, const void* row, size_t index, size_t count) {
  const auto* from = static_cast<const hn::TFromD<D>*>(row) + index;
  return kWhole ? hn::LoadU(d, from) : hn::LoadN(d, from, count);
}

template <bool kWhole, class D>
HWY_INLINE void store(hn::Vec<D> values, D d, void* row, size_t index, size_t count) {
  auto* to = static_cast<hn::TFromD<D>*>(row) + index;
  kWhole ? hn::StoreU(values, d, to) : hn::StoreN(values, d, to, count);
}

template <bool kWhole, class T>
HWY_INLINE T read(const void* row, size_t index, size_t count) {
  if constexpr (std::is_same_v<T, Truths>) {
    const auto words = hn::PromoteTo(kWords, load<kWhole>(kBytes, row, index, count));
    return {hn::RebindMask(kFloats, hn::Gt(words, hn::Zero(kWords)))};
  } else {
    return load<kWhole>(kFloats, row, index, count);
  }
}

template <bool kWhole, class T>
HWY_INLINE void write(T result, void* row, size_t index, size_t count) {
  if constexpr (std::is_same_v<T, Truths>) {
    const auto words = hn::IfThenElseZero(hn::RebindMask(kWords, result.mask), hn::Set(kWords, 1));
    store<kWhole>(hn::DemoteTo(kBytes, words), kBytes, row, index, count);
  } else {
    store<kWhole>(result, kFloats, row, index, count);
  }
}

// The MapLoop for a function of Vectors and Truths.
template <auto kFunction>
struct Mapped;

template <class Result, class... A, Result (*kFunction)(A...)>
struct Mapped<kFunction> {
  template <size_t... I>
  static HWY_INLINE void over(const void* const* in, void* out, size_t count,
                              std::index_sequence<I...> /*operands*/) {
    const void* const rows[] = {in[I]...};
    size_t i = 0;
    for (; i + kLanes <= count; i += kLanes)
      write<true>(kFunction(read<true, A>(rows[I], i, kLanes)...), out, i, kLanes);
    if (i < count) write<false>(kFunction(read<false, A>(rows[I], i, count - i)...), out, i, count - i);
  }

  static bool loop(const void* const* in, void* out, size_t count) {
    over(in, out, count, std::index_sequence_for<A...>());
    return true;
  }
};

template <auto kFunction>
constexpr FastMaps::Loop kLoop = Mapped<kFunction>::loop;

HWY_INLINE Vector all(float value) { return hn::Set(kFloats, value); }

HWY_INLINE Vector add(Vector a, Vector b) { return hn::Add(a, b); }
HWY_INLINE Vector sub(Vector a, Vector b) { return hn::Sub(a, b); }
HWY_INLINE Vector mul(Vector a, Vector b) { return hn::Mul(a, b); }
HWY_INLINE Vector div(Vector a, Vector b) { return hn::Div(a, b); }
HWY_INLINE Vector maximum(Vector a, Vector b) { return math::maximum(a, b); }
HWY_INLINE Vector minimum(Vector a, Vector b) { return math::minimum(a, b); }
HWY_INLINE Vector clamp(Vector x, Vector low, Vector high) { return minimum(maximum(x, low), high); }

HWY_INLINE Truths equal(Vector a, Vector b) { return {hn::Eq(a, b)}; }
HWY_INLINE Truths not_equal(Vector a, Vector b) { return {hn::Not(hn::Eq(a, b))}; }
HWY_INLINE Truths less(Vector a, Vector b) { return {hn::Lt(a, b)}; }
HWY_INLINE Truths less_equal(Vector a, Vector b) { return {hn::Le(a, b)}; }
HWY_INLINE Vector where(Truths condition, Vector a, Vector b) { return hn::IfThenElse(condition.mask, a, b); }

HWY_INLINE Vector neg(Vector x) { return hn::Neg(x); }
HWY_INLINE Vector abs(Vector x) { return hn::Abs(x); }
HWY_INLINE Vector sqrt(Vector x) { return hn::Sqrt(x); }
HWY_INLINE Vector rsqrt(Vector x) { return hn::Div(all(1), hn::Sqrt(x)); }
HWY_INLINE Vector exp(Vector x) { return math::exp(kFloats, x); }
HWY_INLINE Vector log(Vector x) { return math::log(kFloats, x); }
HWY_INLINE Vector tanh(Vector x) { return math::tanh(kFloats, x); }
HWY_INLINE Vector erf(Vector x) { return math::erf(kFloats, x); }

// Only the huge angles go to the C library, so that no result depends on its neighbours.
template <bool kSine>
HWY_INLINE Vector wave(Vector x) {
  const Vector result = kSine ? math::sin(kFloats, x) : math::cos(kFloats, x);
  const auto is_huge = hn::Gt(hn::Abs(x), all(math::kMaxAngle));
  if (HWY_LIKELY(hn::AllFalse(kFloats, is_huge))) return result;
  float lanes[kLanes];
  hn::StoreU(x, kFloats, lanes);
  for (float& lane : lanes) lane = kSine ? std::sin(lane) : std::cos(lane);
  return hn::IfThenElse(is_huge, hn::LoadU(kFloats, lanes), result);
}

HWY_INLINE Vector relu(Vector x) { return hn::IfThenZeroElse(hn::Lt(x, all(0)), x); }
HWY_INLINE Vector leaky_relu(Vector x, Vector slope) {
  return hn::IfThenElse(hn::Gt(x, all(0)), x, mul(x, slope));
}
HWY_INLINE Vector elu(Vector x, Vector negative_scale, Vector scale, Vector input_scale) {
  const Vector negative = mul(math::expm1(kFloats, mul(x, input_scale)), negative_scale);
  return hn::IfThenElse(hn::Gt(x, all(0)), mul(x, scale), negative);
}
HWY_INLINE Vector sigmoid(Vector x) { return math::sigmoid(kFloats, x); }
HWY_INLINE Vector glu(Vector x, Vector gate) { return math::gated(kFloats, x, gate); }
HWY_INLINE Vector gelu(Vector x) { return math::gelu(kFloats, x); }
HWY_INLINE Vector gelu_tanh(Vector x) { return math::gelu_tanh(kFloats, x); }

const FastMaps* maps() {
  static constexpr FastMaps kMaps{
      kLoop<add>,        kLoop<sub>,   kLoop<mul>,       kLoop<div>,        kLoop<maximum>,
      kLoop<minimum>,    kLoop<clamp>, kLoop<equal>,     kLoop<not_equal>,  kLoop<less>,
      kLoop<less_equal>, kLoop<where>, kLoop<neg>,       kLoop<abs>,        kLoop<sqrt>,
      kLoop<rsqrt>,      kLoop<exp>,   kLoop<log>,       kLoop<wave<true>>, kLoop<wave<false>>,
      kLoop<tanh>,       kLoop<erf>,   kLoop<relu>,      kLoop<leaky_relu>, kLoop<elu>,
      kLoop<sigmoid>,    kLoop<gelu>,  kLoop<gelu_tanh>, kLoop<glu>};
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
