// The product of a few int8 rows with 4-bit weights, which are read once. A byte of weights has an
// even term and the odd one after it, so the rows are spread out to match: for each vector of weights, its
// even terms, its odd terms, and what makes up for the 8 that is added to each weight.
#include <algorithm>
#include <cstring>

#include "kernels/simd/fused.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/nibbles.cc"
#include <hwy/foreach_target.h>  // Must come before highway.h.

#include <hwy/highway.h>

#include "kernels/simd/nibbles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wick::simd::HWY_NAMESPACE::panel {
namespace {

#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128

const fused::NibbleLoops* nibble_loops() { return nullptr; }

#else

using fused::kNibbleStep;
using fused::NibbleProduct;

constexpr size_t kBytes = hn::MaxLanes(kUnsigned);
// The terms of one turn. If that is two steps, a row can end with half a turn.
constexpr size_t kTurn = HWY_MAX(kNibbleStep, 2 * kBytes);
// The weights come from memory, which delivers a fifth more if it is read in several places at once.
constexpr size_t kStreams = 4;
constexpr size_t kFetchAhead = 2048;

// From the end, as the row grows.
void spread(int8_t* row, size_t terms) {
  for (size_t vector = fused::divide_up(terms, 2 * kBytes); vector-- > 0;) {
    const int8_t* from = row + vector * 2 * kBytes;
    const SignedBytes first = hn::LoadU(kSigned, from);
    const SignedBytes second =
        (vector + 1) * 2 * kBytes <= terms ? hn::LoadU(kSigned, from + kBytes) : hn::Zero(kSigned);
    const SignedBytes even = hn::ConcatEven(kSigned, second, first);
    const SignedBytes odd = hn::ConcatOdd(kSigned, second, first);
    const UnsignedBytes eight = hn::Set(kUnsigned, 8);
    const Partial excess = add_products(add_products(hn::Zero(kPartials), eight, even), eight, odd);
    int8_t* to = row + vector * 3 * kBytes;
    hn::StoreU(even, kSigned, to);
    hn::StoreU(odd, kSigned, to + kBytes);
    hn::StoreU(hn::BitCast(kSigned, hn::Neg(excess)), kSigned, to + 2 * kBytes);
  }
}

/// Where the scales of some steps are among those of a column.
template <bool kTwoGroups, size_t kSteps>
struct ScalePlaces {
  size_t places[kSteps];

  /// The bfloat16 scale of each half of each step.
  HWY_INLINE uint64_t read(const uint16_t* scales) const {
    uint64_t bits = 0;
    if constexpr (kTwoGroups) {
      std::memcpy(&bits, scales + places[0], kSteps * sizeof(uint32_t));
    } else {
      for (size_t i = 0; i < kSteps; ++i) bits |= uint64_t{scales[places[i]]} * 0x10001 << 32 * i;
    }
    return bits;
  }
};

/// Counts the steps, as a division for each would take longer than its products.
template <bool kTwoGroups>
struct ScaleCounter {
  size_t steps_per_scale;
  size_t place = 0, steps = 0;

  template <size_t kSteps>
  HWY_INLINE ScalePlaces<kTwoGroups, kSteps> take() {
    ScalePlaces<kTwoGroups, kSteps> taken;
#pragma GCC unroll 2
    for (size_t i = 0; i < kSteps; ++i) {
      taken.places[i] = place;
      if (!kTwoGroups && ++steps < steps_per_scale) continue;
      place += kTwoGroups ? 2 : 1;
      steps = 0;
    }
    return taken;
  }
};

/// Sixteen bytes of weights have one scale. `offset` is that of the vector in its turn.
HWY_INLINE Vector in_their_lanes(uint64_t scales, size_t offset) {
  constexpr hn::RebindToUnsigned<Floats> kBits;
  const auto scale = hn::ShiftRight<2>(hn::Iota(kBits, static_cast<uint32_t>(offset / sizeof(float))));
  // Two bytes of zeros, and then the two of the scale.
  const auto bytes = hn::MulAdd(scale, hn::Set(kBits, 0x02020000), hn::Set(kBits, 0x01008080));
  return hn::BitCast(d, hn::TableLookupBytesOr0(hn::Set(hn::Repartition<uint64_t, Floats>(), scales), bytes));
}

HWY_INLINE Vector multiply_vector(UnsignedBytes weights, const int8_t* levels) {
  Partial sum = hn::BitCast(kPartials, hn::LoadU(kSigned, levels + 2 * kBytes));
  sum = add_products(sum, hn::And(weights, hn::Set(kUnsigned, 15)), hn::LoadU(kSigned, levels));
  return to_floats(add_products(sum, hn::ShiftRight<4>(weights), hn::LoadU(kSigned, levels + kBytes)));
}

/// Makes kLanes columns in each stream. Those from `first` on in the first, and `gap` further on in each
/// next.
template <bool kTwoGroups>
HWY_NOINLINE void multiply_streams(const NibbleProduct& p, size_t row, size_t first, size_t gap) {
  constexpr size_t kTurnSteps = kTurn / kNibbleStep;
  const size_t steps = p.terms / kNibbleStep;
  const size_t groups = p.terms / p.group;
  Vector all_sums[kStreams][kLanes];
  for (size_t lane = 0; lane < kLanes; ++lane) {
    struct Stream {
      const uint8_t* weights;
      const uint16_t* scales;
      Vector sum;
    } streams[kStreams];
    const auto for_each_stream = [&](const auto& body) HWY_ATTR __attribute__((always_inline)) {
#pragma GCC unroll 4
      for (size_t i = 0; i < kStreams; ++i) body(streams[i], i);
    };
    for_each_stream([&](Stream& stream, size_t i) HWY_ATTR {
      const size_t column = std::min(first + i * gap + lane, p.columns - 1);
      stream = {p.weights + column * (p.terms / 2), p.scales + column * groups, hn::Zero(d)};
      math::prefetch(reinterpret_cast<uintptr_t>(stream.scales) + kFetchAhead / 8);
    });
    const int8_t* levels = p.a + row * fused::spread_bytes(p.terms);
    ScaleCounter<kTwoGroups> counter{p.group / kNibbleStep};
    size_t step = 0;
    for (; step + kTurnSteps <= steps; step += kTurnSteps, levels += kTurn / 2 * 3) {
      const auto places = counter.template take<kTurnSteps>();
      for_each_stream([&](Stream& stream, size_t /*i*/) HWY_ATTR {
        const uint8_t* weights = stream.weights + step * kNibbleStep / 2;
        math::prefetch(reinterpret_cast<uintptr_t>(weights) + kFetchAhead);
        const uint64_t scales = places.read(stream.scales);
#pragma GCC unroll 2
        for (size_t i = 0; i < kTurn / 2; i += kBytes) {
          stream.sum = hn::MulAdd(multiply_vector(hn::LoadU(kUnsigned, weights + i), levels + 3 * i),
                                  in_their_lanes(scales, i), stream.sum);
        }
      });
    }
    const auto last = counter.template take<1>();
    for_each_stream([&](Stream& stream, size_t i) HWY_ATTR {
      if (kTurnSteps > 1 && step < steps) {
        const uint8_t* weights = stream.weights + step * kNibbleStep / 2;
        math::prefetch(reinterpret_cast<uintptr_t>(weights) + kFetchAhead);
        const auto half = hn::LoadU(hn::Half<decltype(kUnsigned)>(), weights);
        const uint64_t scales = last.read(stream.scales);
        stream.sum = hn::MulAdd(multiply_vector(hn::ZeroExtendVector(kUnsigned, half), levels),
                                in_their_lanes(scales, 0), stream.sum);
      }
      all_sums[i][lane] = stream.sum;
    });
  }
  for (size_t i = 0; i < kStreams && first + i * gap < p.columns; ++i)
    finish(p, row, first + i * gap, math::sum_each<kLanes>(d, all_sums[i]));
}

void multiply(const NibbleProduct& p) {
  const auto loop = p.group < kNibbleStep ? multiply_streams<true> : multiply_streams<false>;
  const size_t gap = fused::round_up(fused::divide_up(p.columns, kStreams), kLanes);
  for (size_t first = 0; first < gap; first += kLanes) {
    for (size_t row = 0; row < p.rows; ++row) loop(p, row, first, gap);
  }
}

const fused::NibbleLoops* nibble_loops() {
  static constexpr fused::NibbleLoops kLoops{spread, multiply};
  return &kLoops;
}

#endif

}  // namespace
}  // namespace wick::simd::HWY_NAMESPACE::panel
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wick::simd {

HWY_EXPORT_T(kNibbleLoops, panel::nibble_loops);
const fused::NibbleLoops* best_nibbles() { return HWY_DYNAMIC_DISPATCH_T(kNibbleLoops)(); }

}  // namespace wick::simd
#endif
