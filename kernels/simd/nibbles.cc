// The product of a few int8 rows with 4-bit weights. A byte of weights has an even term and the odd one after it,
// so the rows are spread out to match: for each step, its even terms, its odd terms, and what makes up for
// the 8 that is added to each weight.
#include <cstring>

#include "kernels/simd/fused.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/nibbles.cc"
#include <hwy/foreach_target.h>  // Must come before highway.h.

#include <hwy/highway.h>

#include "kernels/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wick::simd::HWY_NAMESPACE {
namespace {

#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128

const fused::NibbleLoops* nibble_loops() { return nullptr; }

#else

namespace hn = hwy::HWY_NAMESPACE;
using fused::kNibbleStep;
using fused::NibbleProduct;

constexpr size_t kStepBytes = kNibbleStep / 2;
using Bytes = hn::CappedTag<uint8_t, kStepBytes>;
constexpr Bytes kUnsigned;
constexpr hn::RebindToSigned<Bytes> kSigned;
constexpr hn::Repartition<int16_t, Bytes> kShorts;
constexpr hn::Repartition<int32_t, Bytes> kWords;
constexpr hn::Repartition<float, Bytes> kFloats;
constexpr size_t kVectorBytes = hn::MaxLanes(kUnsigned);

// Four products of at most 15 x 128 cannot saturate.
HWY_INLINE auto products(hn::Vec<Bytes> low, hn::Vec<Bytes> high, const int8_t* step) {
  return hn::Add(hn::SatWidenMulPairwiseAdd(kShorts, low, hn::LoadU(kSigned, step)),
                 hn::SatWidenMulPairwiseAdd(kShorts, high, hn::LoadU(kSigned, step + kStepBytes)));
}

// From the end, as the row grows.
void spread(int8_t* row, size_t terms) {
  for (size_t step = terms / kNibbleStep; step-- > 0;) {
    int8_t levels[kNibbleStep];
    std::memcpy(levels, row + step * kNibbleStep, kNibbleStep);
    for (size_t i = 0; i < kStepBytes; i += kVectorBytes) {
      int8_t* to = row + fused::spread_bytes(step * kNibbleStep) + i;
      const auto first = hn::LoadU(kSigned, levels + 2 * i);
      const auto second = hn::LoadU(kSigned, levels + 2 * i + kVectorBytes);
      hn::StoreU(hn::ConcatEven(kSigned, second, first), kSigned, to);
      hn::StoreU(hn::ConcatOdd(kSigned, second, first), kSigned, to + kStepBytes);
      const auto eight = hn::Set(kUnsigned, 8);
      hn::StoreU(hn::BitCast(kSigned, products(eight, eight, to)), kSigned, to + 2 * kStepBytes);
    }
  }
}

/// The scales of a step's two halves, as floats in the lanes of their terms. `offset` is that of the vector.
template <bool kTwoGroups>
HWY_INLINE auto scales_of(const uint16_t* scales, size_t offset) {
  if constexpr (kTwoGroups && kVectorBytes == kStepBytes) {
    int32_t both = 0;
    std::memcpy(&both, scales, sizeof(both));
    const auto pairs = hn::Set(kWords, both);
    return hn::BitCast(kFloats, hn::ConcatUpperLower(kWords, hn::And(pairs, hn::Set(kWords, ~0xFFFF)),
                                                     hn::ShiftLeft<16>(pairs)));
  } else {
    const auto bits = static_cast<int16_t>(scales[kTwoGroups ? 2 * offset / kStepBytes : 0]);
    return hn::BitCast(kFloats, hn::ShiftLeft<16>(hn::BitCast(kWords, hn::Set(kShorts, bits))));
  }
}

template <size_t kRows, bool kTwoGroups>
HWY_NOINLINE void multiply_rows(const NibbleProduct& shared, size_t first_row) {
  constexpr size_t kFetchAhead = 1024;
  const NibbleProduct p = shared;  // A copy, which no store can change, stays in registers.
  const size_t stride = fused::spread_bytes(p.terms);
  const size_t steps_per_scale = kTwoGroups ? 1 : p.group / kNibbleStep;
  const auto nibble = hn::Set(kUnsigned, 15);
  const auto ones = hn::Set(kShorts, 1);
  const uint8_t* weights = p.weights;
  const uint16_t* scales = p.scales;
  for (size_t column = 0; column < p.columns; ++column) {
    hn::Vec<decltype(kFloats)> sums[kRows];
#pragma GCC unroll 4
    for (size_t row = 0; row < kRows; ++row) sums[row] = hn::Zero(kFloats);
    const int8_t* step = p.a + first_row * stride;
    size_t steps_left = steps_per_scale;
    for (const int8_t* end = step + stride; step != end; step += 3 * kStepBytes, weights += kStepBytes) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr): it may be beyond the weights.
      __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(weights) + kFetchAhead));
#pragma GCC unroll 2
      for (size_t i = 0; i < kStepBytes; i += kVectorBytes) {
        const auto both = hn::LoadU(kUnsigned, weights + i);
        const auto low = hn::And(both, nibble);
        const auto high = hn::ShiftRight<4>(both);
        const auto scale = scales_of<kTwoGroups>(scales, i);
#pragma GCC unroll 4
        for (size_t row = 0; row < kRows; ++row) {
          const int8_t* own = step + row * stride + i;
          const auto shorts = hn::Sub(products(low, high, own),
                                      hn::BitCast(kShorts, hn::LoadU(kSigned, own + 2 * kStepBytes)));
          math::accumulate(sums[row], hn::ConvertTo(kFloats, hn::WidenMulPairwiseAdd(kWords, shorts, ones)),
                           scale);
        }
      }
      if (kTwoGroups || --steps_left == 0) {
        scales += kTwoGroups ? 2 : 1;
        steps_left = steps_per_scale;
      }
    }
#pragma GCC unroll 4
    for (size_t row = 0; row < kRows; ++row)
      p.finish(first_row + row, column, hn::ReduceSum(kFloats, sums[row]));
  }
}

template <bool kTwoGroups>
void multiply_all(const NibbleProduct& p) {
  size_t row = 0;
  for (; row + 4 <= p.rows; row += 4) multiply_rows<4, kTwoGroups>(p, row);
  for (; row + 2 <= p.rows; row += 2) multiply_rows<2, kTwoGroups>(p, row);
  if (row < p.rows) multiply_rows<1, kTwoGroups>(p, row);
}

void multiply(const NibbleProduct& p) {
  p.group < kNibbleStep ? multiply_all<true>(p) : multiply_all<false>(p);
}

const fused::NibbleLoops* nibble_loops() {
  static constexpr fused::NibbleLoops kLoops{spread, multiply};
  return &kLoops;
}

#endif

}  // namespace
}  // namespace wick::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wick::simd {

HWY_EXPORT(nibble_loops);
const fused::NibbleLoops* best_nibbles() { return HWY_DYNAMIC_DISPATCH(nibble_loops)(); }

}  // namespace wick::simd
#endif
