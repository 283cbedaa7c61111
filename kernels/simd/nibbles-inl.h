// What the two loops over 4-bit weights share.
#if defined(WICK_SIMD_NIBBLES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WICK_SIMD_NIBBLES_INL_H
#undef WICK_SIMD_NIBBLES_INL_H
#else
#define WICK_SIMD_NIBBLES_INL_H
#endif

#include <hwy/highway.h>

#include "kernels/simd/activation-inl.h"

#if HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128
HWY_BEFORE_NAMESPACE();
namespace wick::simd::HWY_NAMESPACE::panel {

inline constexpr hn::Repartition<uint8_t, Floats> kUnsigned;
inline constexpr hn::Repartition<int8_t, Floats> kSigned;
inline constexpr hn::Repartition<int32_t, Floats> kWords;
using UnsignedBytes = hn::Vec<decltype(kUnsigned)>;
using SignedBytes = hn::Vec<decltype(kSigned)>;

// A Partial has a sum for each four bytes of its factors. Without dot products that is kept in two 16-bit
// halves, which hold the sixteen products of at most 255 x 8 that a group gives each.
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL
using Partial = hn::Vec<decltype(kWords)>;
HWY_INLINE Partial add_products(Partial sum, UnsignedBytes a, SignedBytes b) {
  return hn::SumOfMulQuadAccumulate(kWords, a, b, sum);
}
HWY_INLINE Vector to_floats(Partial sum) { return hn::ConvertTo(d, sum); }
#else
inline constexpr hn::Repartition<int16_t, Floats> kShorts;
using Partial = hn::Vec<decltype(kShorts)>;
HWY_INLINE Partial add_products(Partial sum, UnsignedBytes a, SignedBytes b) {
  return hn::Add(sum, hn::SatWidenMulPairwiseAdd(kShorts, a, b));
}
HWY_INLINE Vector to_floats(Partial sum) {
  return hn::ConvertTo(d, hn::WidenMulPairwiseAdd(kWords, sum, hn::Set(kShorts, 1)));
}
#endif
inline constexpr hn::DFromV<Partial> kPartials;

/// NibbleProduct::finish() for a vector of columns, whose levels were raised by `offset`.
HWY_INLINE void finish(const fused::NibbleProduct& p, size_t row, size_t column, Vector sums,
                       float offset = 0) {
  const size_t left = p.columns - column;
  const Vector zero_point = hn::Set(d, p.encodings[row].zero_point + offset);
  const Vector centered = hn::NegMulAdd(zero_point, load(p.weight_sums + column, left), sums);
  const Vector bias = p.bias != nullptr ? load(p.bias + column, left) : hn::Zero(d);
  store(hn::MulAdd(centered, hn::Set(d, p.encodings[row].scale), bias), p.c.at(0, row) + column, left);
}

}  // namespace wick::simd::HWY_NAMESPACE::panel
HWY_AFTER_NAMESPACE();
#endif

#endif
