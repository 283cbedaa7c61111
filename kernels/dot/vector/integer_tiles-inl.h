// The tiles of the rows for quantized weights, for any instructions that add products into 32-bit lanes.
// A set of instructions is a struct with:
//
//   kTerms, kLevelBytes     Tile::terms, which make a step, and Levels::bytes
//   kSteps                  how many steps of a row one vector can hold, to be picked by lane; or 1
//   factors<count>(at)      so many steps of a row
//   bytes(at)               a step of int8 weights for one vector of sums
//   nibbles<is_high>(at)    the same from 4-bit weights, which may come out 16 times too large
//   add<step>(sums, factors, weights)
//   to_floats(sums)
#if defined(WICK_DOT_INTEGER_TILES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WICK_DOT_INTEGER_TILES_INL_H
#undef WICK_DOT_INTEGER_TILES_INL_H
#else
#define WICK_DOT_INTEGER_TILES_INL_H
#endif

#include <hwy/highway.h>

#include "kernels/dot/integer_loops.h"
#include "kernels/simd/panel-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wick::simd::HWY_NAMESPACE::panel {

inline constexpr hn::Repartition<uint8_t, Floats> kUnsigned;
inline constexpr hn::Repartition<int8_t, Floats> kSigned;
inline constexpr hn::Repartition<int32_t, Floats> kWords;
using Unsigned = hn::Vec<decltype(kUnsigned)>;
using Signed = hn::Vec<decltype(kSigned)>;
using Words = hn::Vec<decltype(kWords)>;

inline constexpr size_t kIntegerRows = 6;
inline constexpr size_t kIntegerVectors = kLanes == 8 ? 2 : 4;
inline constexpr size_t kIntegerStrip = kIntegerVectors * kLanes;

/// Of bfloat16 scales, one for each lane.
HWY_INLINE Vector load_scales(const uint8_t* from) {
  return hn::PromoteTo(
      d, hn::LoadU(hn::Rebind<hwy::bfloat16_t, Floats>(), reinterpret_cast<const hwy::bfloat16_t*>(from)));
}

/// Goes through the scales of a panel of 4-bit weights. A division for each block would outlast its products.
class ScaleWalk {
 public:
  HWY_INLINE explicit ScaleWalk(const dot::SumBlock& b)
      : at_(b.weights + b.p.depth / 2 * kPanel), group_(b.p.group) {}

  HWY_INLINE const uint8_t* next() {
    const uint8_t* scales = at_;
    if ((terms_ += dot::kNibbleBlock) == group_) {
      terms_ = 0;
      at_ += kPanel * sizeof(uint16_t);
    }
    return scales;
  }

 private:
  const uint8_t* at_;
  size_t group_, terms_ = 0;
};

template <class Isa, size_t kRows, size_t kVectors>
class IntegerTile {
 public:
  static HWY_NOINLINE void sum_bytes(dot::SumBlock& b, size_t tiles, size_t first_row, size_t first_column) {
    IntegerTile tile(b);
    int32_t* out = static_cast<int32_t*>(b.sums) + first_row * kIntegerStrip + first_column;
    const size_t depth = round_up(b.p.depth, Isa::kTerms) * Isa::kLevelBytes;
    for (; tiles > 0; --tiles, out += kRows * kIntegerStrip) {
      Words sums[kRows][kVectors];
      const int32_t* starts = b.starts + first_column;
      for_each_sum(sums, [&](Words& sum, size_t /*i*/, size_t j)
                             HWY_ATTR { sum = math::load_anew(kWords, starts + j * kLanes); });
      tile.start(b, first_column);
      for (const size_t segment : b.p.segments) {
        size_t at = segment;
        const size_t end = segment + depth;
        for (; at + Isa::kSteps * kStepLevels <= end; at += Isa::kSteps * kStepLevels) {
          tile.fetch(Isa::kSteps * Isa::kTerms * kPanel);
          tile.template add_steps<false, Isa::kSteps, 0>(sums, at);
        }
#pragma GCC unroll 1
        for (; Isa::kSteps > 1 && at < end; at += kStepLevels) tile.template add_steps<false, 1, 0>(sums, at);
      }
      for_each_sum(sums, [&](Words sum, size_t i, size_t j)
                             HWY_ATTR { hn::StoreU(sum, kWords, out + i * kIntegerStrip + j * kLanes); });
    }
    b.fetch = tile.fetch_;
  }

  static HWY_NOINLINE void sum_nibbles(dot::SumBlock& b, size_t tiles, size_t first_row,
                                       size_t first_column) {
    // With many sums, the floats stay in memory.
    constexpr bool kKeeps = kRows * kVectors <= kIntegerVectors;
    constexpr size_t kTurn = HWY_MAX(Isa::kSteps, 2) * kStepLevels;
    constexpr size_t kBlock = dot::kNibbleBlock * Isa::kLevelBytes;
    IntegerTile tile(b);
    float* out = static_cast<float*>(b.sums) + first_row * kIntegerStrip + first_column;
    const size_t depth = b.p.depth * Isa::kLevelBytes;
    for (; tiles > 0; --tiles, out += kRows * kIntegerStrip) {
      Vector kept[kRows][kVectors];
      const auto place = [&](size_t i, size_t j) { return out + i * kIntegerStrip + j * kLanes; };
      for_each_sum(kept, [&](Vector& total, size_t i, size_t j) HWY_ATTR {
        total = hn::Zero(d);
        if (!kKeeps) hn::StoreU(total, d, place(i, j));
      });
      tile.start(b, first_column);
      ScaleWalk walk(b);
      for (size_t at = 0; at < depth;) {
        Words sums[kRows][kVectors];
        for_each_sum(sums, [&](Words& sum, size_t /*i*/, size_t /*j*/) HWY_ATTR { sum = hn::Zero(kWords); });
#pragma GCC unroll 1
        for (const size_t end = at + kBlock; at < end; at += kTurn) {
          tile.fetch(kTurn / Isa::kLevelBytes * kPanel / 2);
          tile.template add_steps<true, Isa::kSteps, 0>(sums, at);
          if constexpr (Isa::kSteps == 1) tile.template add_steps<true, 1, 1>(sums, at + kStepLevels);
        }
        const uint8_t* scales = walk.next() + first_column / kPanel * tile.panel_stride_;
        if (!kKeeps) out = math::opaque(out);
#pragma GCC unroll 4
        for (size_t i = kPanels; i < 2 * kPanels; ++i)
          math::prefetch(reinterpret_cast<uintptr_t>(scales) + i * tile.panel_stride_);
#pragma GCC unroll 4
        for (size_t j = 0; j < kVectors; ++j) {
          const Vector scale = load_scales(scales + tile.offset_of(j, sizeof(uint16_t)));
#pragma GCC unroll 6
          for (size_t i = 0; i < kRows; ++i) {
            const Vector total = hn::MulAdd(Isa::to_floats(sums[i][j]), scale,
                                            kKeeps ? kept[i][j] : hn::LoadU(d, place(i, j)));
            kKeeps ? void(kept[i][j] = total) : hn::StoreU(total, d, place(i, j));
          }
        }
      }
      if (kKeeps)
        for_each_sum(kept,
                     [&](Vector total, size_t i, size_t j) HWY_ATTR { hn::StoreU(total, d, place(i, j)); });
    }
    b.fetch = tile.fetch_;
  }

 private:
  static constexpr size_t kPanels = divide_up(kVectors * kLanes, kPanel);
  static constexpr size_t kStepLevels = Isa::kTerms * Isa::kLevelBytes;

  HWY_INLINE explicit IntegerTile(const dot::SumBlock& b)
      : panel_stride_(b.p.panel_stride), fetch_(b.fetch), fetch_step_(b.fetch_step) {}

  HWY_INLINE void start(dot::SumBlock& b, size_t first_column) {
    dot::RowWalk walk = b.walk;
#pragma GCC unroll 6
    for (size_t i = 0; i < kRows; ++i) rows_[i] = walk.next();
    b.walk = walk;
    weights_ = b.weights + first_column / kPanel * panel_stride_;
  }

  // Of a vector's columns in the strip, with this many bytes for each.
  HWY_INLINE size_t offset_of(size_t vector, size_t bytes) const {
    return vector * kLanes / kPanel * panel_stride_ + vector * kLanes % kPanel * bytes;
  }

  // For a turn that reads this much of each panel.
  HWY_INLINE void fetch(size_t bytes) {
#pragma GCC unroll 4
    for (size_t i = 0; i < kPanels; ++i) math::prefetch(fetch_ + i * panel_stride_);
    fetch_ += fetch_step_ * bytes / kCacheLine;
  }

  // The weights of an odd step are in the high nibbles of the bytes of the step before.
  template <bool kNibbles, size_t kCount, size_t kFirst>
  HWY_INLINE void add_steps(Words (&sums)[kRows][kVectors], size_t at) {
    decltype(Isa::template factors<kCount>(nullptr)) factors[kRows];
#pragma GCC unroll 6
    for (size_t i = 0; i < kRows; ++i) {
      if (Isa::kSteps > 1) factors[i] = Isa::template factors<kCount>(rows_[i] + at);
    }
    for_each_constant(
        std::make_index_sequence<kCount>(), [&](auto index) HWY_ATTR __attribute__((always_inline)) {
          constexpr size_t kStep = decltype(index)::value;
          constexpr bool kIsHigh = (kFirst + kStep) % 2 == 1;
          if (kNibbles && kRows > 2) weights_ = math::opaque(weights_);
          const auto weights_of = [&](size_t j) HWY_ATTR __attribute__((always_inline)) {
            if constexpr (kNibbles) {
              return Isa::template nibbles<kIsHigh>(weights_ + offset_of(j, Isa::kTerms));
            } else {
              return Isa::bytes(weights_ + offset_of(j, Isa::kTerms));
            }
          };
          // Either all factors or all weights fit the registers that the sums leave.
          if constexpr (Isa::kSteps > 1) {
#pragma GCC unroll 4
            for (size_t j = 0; j < kVectors; ++j) {
              const auto weights = weights_of(j);
#pragma GCC unroll 6
              for (size_t i = 0; i < kRows; ++i) Isa::template add<kStep>(sums[i][j], factors[i], weights);
            }
          } else {
            decltype(weights_of(0)) weights[kVectors];
#pragma GCC unroll 4
            for (size_t j = 0; j < kVectors; ++j) weights[j] = weights_of(j);
            for_each_sum(sums, [&](Words& sum, size_t i, size_t j) HWY_ATTR {
              if (j == 0) factors[0] = Isa::template factors<1>(rows_[i] + at);
              Isa::template add<0>(sum, factors[0], weights[j]);
            });
          }
          if (!kNibbles || kIsHigh) weights_ += Isa::kTerms * kPanel;
        });
  }

  const uint8_t* rows_[kRows];
  const uint8_t* weights_;
  size_t panel_stride_;
  uintptr_t fetch_;
  size_t fetch_step_;
};

template <class Isa, bool kNibbles, size_t kRows, size_t kVectors>
constexpr auto integer_loop() {
  if constexpr (kNibbles) {
    return IntegerTile<Isa, kRows, kVectors>::sum_nibbles;
  } else {
    return IntegerTile<Isa, kRows, kVectors>::sum_bytes;
  }
}

template <class Isa, bool kNibbles, size_t kVectors>
void sum_columns(dot::SumBlock& b, size_t column) {
  const size_t rest = b.rows % kIntegerRows;
  const size_t whole = b.rows / kIntegerRows + (rest == 5 ? 1 : 0);
  if (whole > 0) integer_loop<Isa, kNibbles, kIntegerRows, kVectors>()(b, whole, 0, column);
  if (rest == 1) integer_loop<Isa, kNibbles, 1, kVectors>()(b, 1, b.rows - rest, column);
  if (rest == 2) integer_loop<Isa, kNibbles, 2, kVectors>()(b, 1, b.rows - rest, column);
  if (rest == 3 || rest == 4) integer_loop<Isa, kNibbles, 4, kVectors>()(b, 1, b.rows - rest, column);
}

/// IntegerLoops::sum.
template <class Isa, bool kNibbles>
void sum_block(dot::SumBlock& b) {
  const size_t panels = divide_up(b.columns, kPanel);
  if (panels * kPanel == kIntegerStrip) return sum_columns<Isa, kNibbles, kIntegerVectors>(b, 0);
  // Only AVX-512 has several panels in a strip, and each is one vector.
  constexpr size_t kOne = kPanel / kLanes;
  const dot::RowWalk first = b.walk;
  if (panels >= 2) sum_columns<Isa, kNibbles, HWY_MIN(2 * kOne, kIntegerVectors)>(b, 0);
  if (panels == 2) return;
  b.walk = first;
  sum_columns<Isa, kNibbles, kOne>(b, (panels - 1) * kPanel);
}

/// Levels::store for bytes. With `kPaired` terms in a step of 4-bit weights, the even terms of two steps come
/// first, as those are in the low nibbles. `kTurn` is Levels::turn.
template <uint8_t kOffset, size_t kPaired = 0, size_t kTurn = 0>
static void store_bytes(const uint8_t* from, size_t count, uint8_t flip, uint8_t* to) {
  const Unsigned mask = hn::Set(kUnsigned, static_cast<uint8_t>(flip ^ kOffset));
  const auto convert = [&](Unsigned levels) HWY_ATTR {
    if constexpr (kPaired > 0) {
      levels = hn::TableLookupBytes(
          levels,
          kPaired == 4
              ? hn::Dup128VecFromValues(kUnsigned, 0, 2, 4, 6, 1, 3, 5, 7, 8, 10, 12, 14, 9, 11, 13, 15)
              : hn::Dup128VecFromValues(kUnsigned, 0, 2, 4, 6, 8, 10, 12, 14, 1, 3, 5, 7, 9, 11, 13, 15));
    }
    return hn::Xor(levels, mask);
  };
  constexpr size_t kBytes = hn::MaxLanes(kUnsigned);
  size_t i = 0;
  for (; i + kBytes <= count; i += kBytes) {
    const Unsigned levels = convert(hn::LoadU(kUnsigned, from + i));
    if constexpr (kTurn > 0) {
      static_assert(2 * kTurn == kBytes);
      const hn::Half<decltype(kUnsigned)> half;
      hn::StoreU(hn::LowerHalf(half, levels), half, to + 2 * i);
      hn::StoreU(hn::UpperHalf(half, levels), half, to + 2 * i + kBytes);
    } else {
      hn::StoreU(levels, kUnsigned, to + i);
    }
  }
  if (i < count) hn::StoreN(convert(hn::LoadN(kUnsigned, from + i, count - i)), kUnsigned, to + i, count - i);
}

/// The same for instructions that take 16 bits.
static HWY_MAYBE_UNUSED void store_shorts(const uint8_t* from, size_t count, uint8_t flip, uint8_t* to) {
  const hn::Repartition<int16_t, Floats> shorts;
  const hn::Rebind<int8_t, decltype(shorts)> narrow;
  const auto* in = reinterpret_cast<const int8_t*>(from);
  auto* out = reinterpret_cast<int16_t*>(to);
  const auto mask = hn::Set(narrow, static_cast<int8_t>(flip));
  size_t i = 0;
  for (; i + hn::Lanes(shorts) <= count; i += hn::Lanes(shorts))
    hn::StoreU(hn::PromoteTo(shorts, hn::Xor(hn::LoadU(narrow, in + i), mask)), shorts, out + i);
  for (; i < count; ++i) out[i] = static_cast<int8_t>(from[i] ^ flip);  // NOLINT(bugprone-signed-char-misuse)
}

}  // namespace wick::simd::HWY_NAMESPACE::panel
HWY_AFTER_NAMESPACE();

#endif
