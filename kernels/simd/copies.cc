#include <algorithm>

#include "kernels/core/fast_copies.h"
#include "kernels/simd/families.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/copies.cc"
#include <hwy/foreach_target.h>  // Must come before highway.h.

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace wick::simd::HWY_NAMESPACE {
namespace {

#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128

const FastCopies* copies() { return nullptr; }

#else

namespace hn = hwy::HWY_NAMESPACE;

// Interleaving works within blocks of this size on every target.
constexpr ptrdiff_t kBlock = 16;

// Takes each block of the vector from a place of its own. Elements that were merged may be unaligned, so
// all loads and stores of a transpose are of bytes.
template <class D>
HWY_INLINE hn::Vec<D> load_blocks(D d, const uint8_t* from, ptrdiff_t step) {
  constexpr ptrdiff_t kBlocks = HWY_MAX_LANES_D(D) * sizeof(hn::TFromD<D>) / kBlock;
  if constexpr (kBlocks == 1) {
    return hn::BitCast(d, hn::LoadU(hn::Repartition<uint8_t, D>(), from));
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, load_blocks(half, from + kBlocks / 2 * step, step), load_blocks(half, from, step));
  }
}

// Transposes a square of one block's elements in each block at once, by log2(side) perfect shuffles.
template <class D>
HWY_INLINE void transpose_squares(D d, const uint8_t* from, ptrdiff_t from_column, uint8_t* to,
                                  ptrdiff_t to_row) {
  constexpr ptrdiff_t kSide = kBlock / sizeof(hn::TFromD<D>);
  const hn::Repartition<uint8_t, D> bytes;
  hn::Vec<D> lines[kSide];
#pragma GCC unroll 16
  for (ptrdiff_t i = 0; i < kSide; ++i)
    lines[i] = load_blocks(d, from + i * from_column, kSide * from_column);
#pragma GCC unroll 4
  for (int stage = 0; stage < __builtin_ctz(kSide); ++stage) {
    hn::Vec<D> mixed[kSide];
#pragma GCC unroll 8
    for (ptrdiff_t i = 0; i < kSide / 2; ++i) {
      mixed[2 * i] = hn::InterleaveLower(d, lines[i], lines[i + kSide / 2]);
      mixed[2 * i + 1] = hn::InterleaveUpper(d, lines[i], lines[i + kSide / 2]);
    }
#pragma GCC unroll 16
    for (ptrdiff_t i = 0; i < kSide; ++i) lines[i] = mixed[i];
  }
#pragma GCC unroll 16
  for (ptrdiff_t i = 0; i < kSide; ++i) hn::StoreU(hn::BitCast(bytes, lines[i]), bytes, to + i * to_row);
}

// Here and below, the last step moves back to end at the edge, and so writes some elements twice.
template <class D>
bool transpose_tiles(D d, const Plane p) {
  constexpr ptrdiff_t kBytes = sizeof(hn::TFromD<D>);
  constexpr ptrdiff_t kRows = kBlock / kBytes;
  constexpr ptrdiff_t kColumns = HWY_MAX_LANES_D(D);
  if (p.rows < kRows || p.columns < kColumns) return false;
  for (ptrdiff_t next_row = 0; next_row < p.rows; next_row += kRows) {
    const ptrdiff_t row = std::min(next_row, p.rows - kRows);
    for (ptrdiff_t next_column = 0; next_column < p.columns; next_column += kColumns) {
      const ptrdiff_t column = std::min(next_column, p.columns - kColumns);
      transpose_squares(d, p.from + row * kBytes + column * p.from_column, p.from_column,
                        p.to + row * p.to_row + column * kBytes, p.to_row);
    }
  }
  return true;
}

// Between the three planes of an image and its pixels, which are too narrow for squares.
template <class D>
bool transpose_pixels(D d, const Plane p) {
  using T = hn::TFromD<D>;
  constexpr ptrdiff_t kBytes = sizeof(T);
  constexpr ptrdiff_t kLanes = HWY_MAX_LANES_D(D);
  const bool splits = p.rows == 3 && p.from_column == 3 * kBytes;
  const bool joins = p.columns == 3 && p.to_row == 3 * kBytes;
  const ptrdiff_t pixels = splits ? p.columns : p.rows;
  const ptrdiff_t step = splits ? p.to_row : p.from_column;
  const auto bits =
      reinterpret_cast<uintptr_t>(p.from) | reinterpret_cast<uintptr_t>(p.to) | static_cast<uintptr_t>(step);
  if (!(splits || joins) || pixels < kLanes || bits % kBytes != 0) return false;

  const auto* from = reinterpret_cast<const T*>(p.from);
  auto* to = reinterpret_cast<T*>(p.to);
  const ptrdiff_t plane = step / kBytes;
  for (ptrdiff_t next = 0; next < pixels; next += kLanes) {
    const ptrdiff_t i = std::min(next, pixels - kLanes);
    if (joins) {
      hn::StoreInterleaved3(hn::LoadU(d, from + i), hn::LoadU(d, from + plane + i),
                            hn::LoadU(d, from + 2 * plane + i), d, to + 3 * i);
      continue;
    }
    hn::Vec<D> channels[3];
    hn::LoadInterleaved3(d, from + 3 * i, channels[0], channels[1], channels[2]);
    for (ptrdiff_t channel = 0; channel < 3; ++channel)
      hn::StoreU(channels[channel], d, to + channel * plane + i);
  }
  return true;
}

// Wider vectors than 32 bytes would only leave more planes too narrow: memory is the limit.
template <class T>
bool transpose(const Plane& plane) {
  const hn::CappedTag<T, 2 * kBlock / sizeof(T)> wide;
  if (transpose_tiles(wide, plane) || transpose_tiles(hn::Full128<T>(), plane)) return true;
  if constexpr (sizeof(T) < 8) return transpose_pixels(wide, plane);
  return false;
}

using Floats = hn::ScalableTag<float>;
using Words = hn::RebindToUnsigned<Floats>;
template <class T>
using Narrow = hn::Vec<hn::Rebind<T, Floats> >;

template <class From, class To, Narrow<To> (*kCast)(Narrow<From>)>
void cast(const void* from, void* to, size_t count) {
  const hn::Rebind<From, Floats> in;
  const hn::Rebind<To, Floats> out;
  const auto* source = static_cast<const From*>(from);
  auto* target = static_cast<To*>(to);
  size_t i = 0;
  for (; i + hn::Lanes(in) <= count; i += hn::Lanes(in))
    hn::StoreU(kCast(hn::LoadU(in, source + i)), out, target + i);
  if (i < count) hn::StoreN(kCast(hn::LoadN(in, source + i, count - i)), out, target + i, count - i);
}

HWY_INLINE Narrow<float> from_half(Narrow<uint16_t> bits) {
  return hn::PromoteTo(Floats(), hn::BitCast(hn::Rebind<hwy::float16_t, Floats>(), bits));
}

HWY_INLINE Narrow<uint16_t> to_half(Narrow<float> x) {
  return hn::BitCast(hn::Rebind<uint16_t, Floats>(), hn::DemoteTo(hn::Rebind<hwy::float16_t, Floats>(), x));
}

HWY_INLINE Narrow<float> from_bfloat16(Narrow<uint16_t> bits) {
  return hn::BitCast(Floats(), hn::ShiftLeft<16>(hn::PromoteTo(Words(), bits)));
}

// In integers, because the instructions for it, where there are any, flush denormals to zero.
HWY_INLINE Narrow<uint16_t> to_bfloat16(Narrow<float> x) {
  const Words d;
  const auto word = hn::BitCast(d, x);
  const auto bias = hn::Add(hn::Set(d, 0x7fff), hn::And(hn::ShiftRight<16>(word), hn::Set(d, 1)));
  const auto rounded = hn::ShiftRight<16>(hn::Add(word, bias));
  return hn::TruncateTo(hn::Rebind<uint16_t, Floats>(),
                        hn::IfThenElse(hn::RebindMask(d, hn::IsNaN(x)), hn::Set(d, 0x7fc0), rounded));
}

HWY_INLINE Narrow<float> from_bool(Narrow<uint8_t> flags) {
  const hn::RebindToSigned<Floats> d;
  return hn::ConvertTo(Floats(), hn::Min(hn::PromoteTo(d, flags), hn::Set(d, 1)));
}

HWY_INLINE Narrow<uint8_t> to_bool(Narrow<float> x) {
  const hn::RebindToSigned<Floats> d;
  const auto is_zero = hn::RebindMask(d, hn::Eq(x, hn::Zero(Floats())));
  return hn::DemoteTo(hn::Rebind<uint8_t, Floats>(), hn::IfThenZeroElse(is_zero, hn::Set(d, 1)));
}

const FastCopies* copies() {
  static constexpr FastCopies kCopies{
      {transpose<uint8_t>, transpose<uint16_t>, transpose<uint32_t>, transpose<uint64_t>},
      {cast<uint16_t, float, from_half>, cast<float, uint16_t, to_half>},
      {cast<uint16_t, float, from_bfloat16>, cast<float, uint16_t, to_bfloat16>},
      {cast<uint8_t, float, from_bool>, cast<float, uint8_t, to_bool>}};
  return &kCopies;
}

#endif

}  // namespace
}  // namespace wick::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wick::simd {

HWY_EXPORT(copies);
const FastCopies* best_copies() { return HWY_DYNAMIC_DISPATCH(copies)(); }

}  // namespace wick::simd
#endif
