// From the sums of the integer rows to their results.
#if defined(WICK_DOT_FINISH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WICK_DOT_FINISH_INL_H
#undef WICK_DOT_FINISH_INL_H
#else
#define WICK_DOT_FINISH_INL_H
#endif

#include <hwy/highway.h>

#include "kernels/dot/vector/integer_tiles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wick::simd::HWY_NAMESPACE::panel {

#if HWY_ARCH_ARM_A64
/// Arm's cores convert to float slowly, so a panel is multiplied in fixed point where that is as good. It is
/// not for a scale of 1 or more, for one that 31 bits would blur, or for a round one: that gives many ties,
/// which would all go up.
static bool to_levels_in_fixed_point(const dot::Finish& f, size_t first, dot::OutputLevels levels) {
  int32x4_t factors[4];
  uint32x4_t suits = vdupq_n_u32(levels.flip == 0 ? UINT32_MAX : 0);
  for (size_t j = 0; j < 4; ++j) {
    const float32x4_t scales = vld1q_f32(f.scales + first + 4 * j);
    suits = suits & vcltq_f32(scales, vdupq_n_f32(1)) & vcgeq_f32(scales, vdupq_n_f32(0x1p-18F)) &
            vtstq_u32(vreinterpretq_u32_f32(scales), vdupq_n_u32(0xFFF));
    factors[j] = vcvtnq_s32_f32(vmulq_n_f32(scales, 0x1p31F));
  }
  if (vminvq_u32(suits) == 0) return false;

  const int16x8_t zero_point = vdupq_n_s16(levels.zero_point);
  const size_t count = f.columns - first;
  const auto for_each_row = [&, sum_stride = f.sum_stride, out_stride = f.out_stride](const auto& write) {
    const int32_t* sums = static_cast<const int32_t*>(f.sums) + first;
    auto* out = reinterpret_cast<int8_t*>(f.out + first);
    // A row is one long chain. No load passes a store of bytes, so several are made before any is stored.
    const auto make = [&](auto rows) __attribute__((always_inline)) {
      int8x16_t bytes[rows][1];
      for_each_sum(bytes, [&](int8x16_t& row, size_t i, size_t /*j*/) {
        const auto scaled = [&](size_t j) {
          return vqrdmulhq_s32(vld1q_s32(sums + i * sum_stride + 4 * j), factors[j]);
        };
        const auto half = [&](size_t j) {
          return vqaddq_s16(vqmovn_high_s32(vqmovn_s32(scaled(j)), scaled(j + 1)), zero_point);
        };
        row = vqmovn_high_s16(vqmovn_s16(half(0)), half(2));
      });
      for_each_sum(bytes,
                   [&](int8x16_t row, size_t i, size_t /*j*/) { write(Signed(row), out + i * out_stride); });
      sums += rows * sum_stride;
      out += rows * out_stride;
    };
    size_t left = f.rows;
    for (; left >= 4; left -= 4) make(std::integral_constant<size_t, 4>());
#pragma GCC unroll 1
    for (; left > 0; --left) make(std::integral_constant<size_t, 1>());
  };
  const Signed low = hn::Set(kSigned, levels.low);
  const Signed high = hn::Set(kSigned, levels.high);
  if (count < kPanel) {
    for_each_row([&](Signed x, int8_t* to) { hn::StoreN(hn::Clamp(x, low, high), kSigned, to, count); });
  } else if (levels.low > INT8_MIN || levels.high < INT8_MAX) {
    for_each_row([&](Signed x, int8_t* to) { hn::StoreU(hn::Clamp(x, low, high), kSigned, to); });
  } else {
    for_each_row([&](Signed x, int8_t* to) { hn::StoreU(x, kSigned, to); });
  }
  return true;
}
#endif

/// IntegerLoops::to_levels.
static HWY_MAYBE_UNUSED void to_levels(const dot::Finish& shared, dot::OutputLevels levels) {
  const dot::Finish f = shared;  // A copy, which no store can change, stays in registers.
  const hn::Rebind<uint8_t, Floats> narrow;
  const hn::RebindToUnsigned<Floats> bits;
  // After the multiply-add, a level less the zero point is in the low byte. Adding 128 to a byte flips it.
  const Vector rounder = hn::Set(d, math::kRounder);
  const Vector low = hn::Set(d, math::kRounder + static_cast<float>(levels.low - levels.zero_point));
  const Vector high = hn::Set(d, math::kRounder + static_cast<float>(levels.high - levels.zero_point));
  const auto zero_point = hn::Set(bits, static_cast<uint32_t>(levels.zero_point + levels.flip));
  for (size_t first = 0; first < f.columns; first += kLanes) {
#if HWY_ARCH_ARM_A64
    if (first % kPanel == 0 && to_levels_in_fixed_point(f, first, levels)) {
      first += kPanel - kLanes;
      continue;
    }
#endif
    const Vector scales = hn::LoadU(d, f.scales + first);
    const int32_t* sums = static_cast<const int32_t*>(f.sums) + first;
    const auto levels_of = [&](size_t row) HWY_ATTR {
      const Vector sum = hn::ConvertTo(d, hn::LoadU(kWords, sums + row * f.sum_stride));
      const Vector rounded = hn::Clamp(hn::MulAdd(sum, scales, rounder), low, high);
      return hn::TruncateTo(narrow, hn::Add(hn::BitCast(bits, rounded), zero_point));
    };
    uint8_t* out = f.out + first;
    if (const size_t count = f.columns - first; count < kLanes) {
      for (size_t row = 0; row < f.rows; ++row)
        hn::StoreN(levels_of(row), narrow, out + row * f.out_stride, count);
      continue;
    }
#pragma GCC unroll 2
    for (size_t row = 0; row < f.rows; ++row) hn::StoreU(levels_of(row), narrow, out + row * f.out_stride);
  }
}

/// IntegerLoops::to_floats, for sums of type Sum.
template <class Sum>
static void to_floats(const dot::Finish& shared, const dot::FloatFinish& also_shared) {
  const dot::Finish f = shared;
  const dot::FloatFinish e = also_shared;
  const Vector low = hn::Set(d, e.min);
  const Vector high = hn::Set(d, e.max);
  const bool clamps = dot::Activation{e.min, e.max}.clamps();
  constexpr size_t kVectors = kPanel / kLanes;
  for (size_t first = 0; first < f.columns; first += kPanel) {
    enum : uint8_t { kTotal, kScale, kBias };
    Vector columns[3][kVectors];
    const float* const arrays[] = {e.totals, f.scales, e.biases};
    for_each_sum(columns, [&](Vector& own, size_t i, size_t j)
                              HWY_ATTR { own = hn::LoadU(d, arrays[i] + first + j * kLanes); });
    const size_t count = f.columns - first;
    for (size_t row = 0; row < f.rows; ++row) {
      const Vector zero_point = hn::Set(d, e.encodings[row].zero_point + e.level_offset);
      const Vector scale = hn::Set(d, e.encodings[row].scale);
      const Sum* sums = static_cast<const Sum*>(f.sums) + row * f.sum_stride + first;
      Vector results[1][kVectors];
      for_each_sum(results, [&](Vector& sum, size_t /*i*/, size_t j) HWY_ATTR {
        if constexpr (std::is_same_v<Sum, float>) {
          sum = hn::LoadU(d, sums + j * kLanes);
        } else {
          sum = hn::ConvertTo(d, hn::LoadU(kWords, sums + j * kLanes));
        }
        sum = hn::Mul(hn::NegMulAdd(zero_point, columns[kTotal][j], sum), columns[kScale][j]);
        sum = hn::MulAdd(sum, scale, columns[kBias][j]);
      });
      auto* out = reinterpret_cast<float*>(f.out + row * f.out_stride) + first;
      const auto* addend = e.addend != nullptr
                               ? reinterpret_cast<const float*>(e.addend + row * f.out_stride) + first
                               : nullptr;
      if (HWY_UNLIKELY(count < kPanel)) {
        for_each_sum(results, [&](Vector sum, size_t /*i*/, size_t j) HWY_ATTR {
          if (j * kLanes >= count) return;
          if (addend != nullptr) sum = hn::Add(sum, load(addend + j * kLanes, count - j * kLanes));
          store(clamp(sum, low, high), out + j * kLanes, count - j * kLanes);
        });
        continue;
      }
      if (addend != nullptr)
        for_each_sum(results, [&](Vector& sum, size_t /*i*/, size_t j)
                                  HWY_ATTR { sum = hn::Add(sum, hn::LoadU(d, addend + j * kLanes)); });
      if (clamps)
        for_each_sum(results,
                     [&](Vector& sum, size_t /*i*/, size_t /*j*/) HWY_ATTR { sum = clamp(sum, low, high); });
      for_each_sum(results, [&](Vector sum, size_t /*i*/, size_t j)
                                HWY_ATTR { hn::StoreU(sum, d, out + j * kLanes); });
    }
  }
}

}  // namespace wick::simd::HWY_NAMESPACE::panel
HWY_AFTER_NAMESPACE();

#endif
