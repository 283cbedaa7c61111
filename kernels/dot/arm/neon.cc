// The rows for quantized weights on cores without dot products, such as the Cortex-A53 and A72.
#include <cstring>

#include <hwy/highway.h>

#if HWY_ARCH_ARM_A64
#include "kernels/dot/vector/depthwise-inl.h"
#include "kernels/dot/vector/finish-inl.h"
#include "kernels/dot/vector/rows.h"

HWY_BEFORE_NAMESPACE();
namespace wick::simd::HWY_NAMESPACE {
namespace panel {
namespace {

// Levels and weights are widened to 16 bits, and a level is picked by its lane.
struct Widened {
  static constexpr size_t kTerms = 1, kLevelBytes = 2, kSteps = 8;

  template <size_t kCount>
  static HWY_INLINE int16x8_t factors(const uint8_t* at) {
    const auto* levels = reinterpret_cast<const int16_t*>(at);
    return kCount == kSteps ? vld1q_s16(levels) : vld1q_dup_s16(levels);
  }
  static HWY_INLINE int8x8_t four(const uint8_t* at) {
    return hn::LoadU(hn::FixedTag<int8_t, 4>(), reinterpret_cast<const int8_t*>(at)).raw;
  }
  static HWY_INLINE int16x4_t bytes(const uint8_t* at) { return vget_low_s16(vmovl_s8(four(at))); }
  template <bool kIsHigh>
  static HWY_INLINE int16x4_t nibbles(const uint8_t* at) {
    return vget_low_s16(vmovl_s8(kIsHigh ? vand_s8(four(at), vdup_n_s8(-16)) : vshl_n_s8(four(at), 4)));
  }
  template <size_t kStep>
  static HWY_INLINE void add(Words& sums, int16x8_t factors, int16x4_t weights) {
    int32x4_t raw = sums.raw;
    asm volatile("smlal %0.4s, %1.4h, %2.h[%3]" : "+w"(raw) : "w"(weights), "x"(factors), "i"(kStep));
    sums.raw = raw;
  }
  static HWY_INLINE Vector to_floats(Words sums) { return hn::ConvertTo(d, sums); }

  static HWY_INLINE void add_quads(Words& sums, Unsigned levels, Signed weights) {
    const int8x16_t in = vreinterpretq_s8_u8(levels.raw);
    const int32x4_t low = vpaddlq_s16(vmull_s8(vget_low_s8(in), vget_low_s8(weights.raw)));
    sums.raw = vaddq_s32(sums.raw, vpaddq_s32(low, vpaddlq_s16(vmull_high_s8(in, weights.raw))));
  }
};

constexpr dot::Levels kLevels{2, 0, 0, store_shorts};
constexpr dot::Tile kTile{kIntegerRows, kIntegerStrip, Widened::kTerms};
constexpr dot::IntegerLoops kBytes{
    kLevels,        sum_block<Widened, false>, 1, to_floats<int32_t>, to_levels, sum_depthwise<Widened>,
    kDepthwiseStrip};
constexpr dot::IntegerLoops kNibbles{kLevels, sum_block<Widened, true>, 16, to_floats<float>};

}  // namespace
}  // namespace panel

constexpr dot::Kernel kInt8{"NEON",       dot::Element::Int8,      dot::Isa::Neon,
                            panel::kTile, dot::multiply_in_blocks, &panel::kBytes};
constexpr dot::Kernel kInt4{"NEON",       dot::Element::Int4,      dot::Isa::Neon,
                            panel::kTile, dot::multiply_in_blocks, &panel::kNibbles};

}  // namespace wick::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif
