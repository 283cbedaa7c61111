// Arm's dot products of bytes. As assembly they leave the sums in their registers.
#pragma once

#include <hwy/highway.h>

#include "kernels/dot/vector/integer_tiles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wick::simd::HWY_NAMESPACE::panel {

struct DotProduct {
  static constexpr size_t kTerms = 4, kLevelBytes = 1, kSteps = 4;

  template <size_t kCount>
  static HWY_INLINE auto factors(const uint8_t* at) {
    return hn::LoadU(hn::FixedTag<uint8_t, kCount * kTerms>(), at).raw;
  }
  static HWY_INLINE int8x16_t bytes(const uint8_t* at) { return vreinterpretq_s8_u8(vld1q_u8(at)); }
  static HWY_INLINE int8x16_t low_nibbles(int8x16_t both) { return vshlq_n_s8(both, 4); }
  static HWY_INLINE int8x16_t high_nibbles(int8x16_t both) { return vandq_s8(both, vdupq_n_s8(-16)); }
  template <bool kIsHigh>
  static HWY_INLINE int8x16_t nibbles(const uint8_t* at) {
    return kIsHigh ? high_nibbles(bytes(at)) : low_nibbles(bytes(at));
  }
  template <size_t kStep, class Factors>
  static HWY_INLINE void add(Words& sums, Factors factors, int8x16_t weights) {
    int32x4_t raw = sums.raw;
    asm volatile("sdot %0.4s, %1.16b, %2.4b[%3]" : "+w"(raw) : "w"(weights), "w"(factors), "i"(kStep));
    sums.raw = raw;
  }
  static HWY_INLINE Vector to_floats(Words sums) { return hn::ConvertTo(d, sums); }

  static HWY_INLINE void add_quads(Words& sums, Unsigned levels, Signed weights) {
    int32x4_t raw = sums.raw;
    const auto left = levels.raw;
    const auto right = weights.raw;
    asm volatile("sdot %0.4s, %1.16b, %2.16b" : "+w"(raw) : "w"(left), "w"(right));
    sums.raw = raw;
  }
};

}  // namespace wick::simd::HWY_NAMESPACE::panel
HWY_AFTER_NAMESPACE();
