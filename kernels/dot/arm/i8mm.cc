// The rows for quantized weights on cores with i8mm. One instruction multiplies eight terms of two rows by
// those of two columns, so a vector of sums is a block of 2 x 2.
#include <hwy/highway.h>

#if HWY_ARCH_ARM_A64
#include "kernels/dot/arm/dot_product-inl.h"
#include "kernels/dot/vector/depthwise-inl.h"
#include "kernels/dot/vector/finish-inl.h"
#include "kernels/dot/vector/rows.h"

HWY_BEFORE_NAMESPACE();
namespace wick::simd::HWY_NAMESPACE {
namespace panel {
namespace {

constexpr size_t kTerms = 8;
constexpr size_t kColumnPairs = kPanel / 2;
constexpr size_t kStepBytes = kTerms * kPanel;
constexpr size_t kNibbleRows = 8;

HWY_INLINE void add_block(Words& sums, int8x16_t rows, int8x16_t columns) {
  int32x4_t raw = sums.raw;
  asm volatile("smmla %0.4s, %1.16b, %2.16b" : "+w"(raw) : "w"(rows), "w"(columns));
  sums.raw = raw;
}

// Stores two blocks that are neighbours in their rows.
template <class D>
HWY_INLINE void store_blocks(D tag, hn::Vec<D> left, hn::Vec<D> right, hn::TFromD<D>* to) {
  hn::StoreU(hn::ConcatLowerLower(tag, right, left), tag, to);
  hn::StoreU(hn::ConcatUpperUpper(tag, right, left), tag, to + kPanel);
}

template <size_t kPairs>
HWY_NOINLINE void sum_byte_tiles(dot::SumBlock& b, const int32_t* starts, size_t tiles, int32_t* out) {
  const size_t depth = b.p.depth;
  const size_t fetch_step = b.fetch_step * kStepBytes / kCacheLine;
  uintptr_t fetch = b.fetch;
  dot::RowWalk walk = b.walk;
  for (; tiles > 0; --tiles, out += 2 * kPairs * kPanel) {
    const int8_t* rows[2 * kPairs];
#pragma GCC unroll 6
    for (size_t i = 0; i < 2 * kPairs; ++i) rows[i] = reinterpret_cast<const int8_t*>(walk.next());
    Words sums[kPairs][kColumnPairs];
    for_each_sum(sums,
                 [&](Words& sum, size_t /*i*/, size_t j) { sum = math::load_anew(kWords, starts + 4 * j); });
    const uint8_t* weights = b.weights;
    for (const size_t segment : b.p.segments) {
#pragma GCC unroll 1
      for (size_t at = segment; at < segment + depth; at += kTerms, weights += kStepBytes) {
        math::prefetch(fetch);
        fetch += fetch_step;
        int8x16_t pairs[kPairs];
#pragma GCC unroll 3
        for (size_t i = 0; i < kPairs; ++i)
          pairs[i] = vcombine_s8(vld1_s8(rows[2 * i] + at), vld1_s8(rows[2 * i + 1] + at));
#pragma GCC unroll 8
        for (size_t j = 0; j < kColumnPairs; ++j) {
          const int8x16_t columns = DotProduct::bytes(weights + 2 * kTerms * j);
#pragma GCC unroll 3
          for (size_t i = 0; i < kPairs; ++i) add_block(sums[i][j], pairs[i], columns);
        }
      }
    }
    for_each_sum(sums, [&](Words sum, size_t i, size_t j) {
      if (j % 2 == 0) store_blocks(kWords, sum, sums[i][j | 1], out + 2 * i * kPanel + 2 * j);
    });
  }
  b.walk = walk;
  b.fetch = fetch;
}

void sum_bytes(dot::SumBlock& b) {
  int32_t starts[2 * kPanel];
  for (size_t j = 0; j < kPanel; j += kLanes) {
    const Words four = hn::LoadU(kWords, b.starts + j);
    hn::StoreU(hn::ConcatLowerLower(kWords, four, four), kWords, starts + 2 * j);
    hn::StoreU(hn::ConcatUpperUpper(kWords, four, four), kWords, starts + 2 * j + kLanes);
  }
  const size_t pairs = divide_up(b.rows, 2);
  auto* out = static_cast<int32_t*>(b.sums);
  if (pairs >= 3) sum_byte_tiles<3>(b, starts, pairs / 3, out);
  if (pairs % 3 > 0)
    (pairs % 3 == 2 ? sum_byte_tiles<2> : sum_byte_tiles<1>)(b, starts, 1, out + pairs / 3 * 6 * kPanel);
}

// A sum that starts from these bits is a float already, and taking its start away costs less than converting.
constexpr int32_t kRounderBits[] = {0x4B400000, 0x4B400000, 0x4B400000, 0x4B400000};

HWY_INLINE Vector without_rounder(Words sums) {
  return hn::Sub(hn::BitCast(d, sums), hn::Set(d, math::kRounder));
}

// Makes half of a panel for some pairs of rows, which take turns in memory.
template <size_t kPairs>
HWY_NOINLINE void sum_nibble_tile(dot::SumBlock& b, const uint8_t* levels, size_t first, float* out) {
  constexpr size_t kHalf = kColumnPairs / 2;
  constexpr size_t kSteps = dot::kNibbleBlock / kTerms;
  const size_t pair_stride = 2 * b.p.a.stride;
  const size_t fetch_step = b.fetch_step * kStepBytes / kCacheLine;
  const uint8_t* weights = b.weights + first * kTerms;
  uintptr_t fetch = b.fetch;
  ScaleWalk walk(b);
  Vector totals[kPairs][kHalf];
  for_each_sum(totals, [](Vector& total, size_t /*i*/, size_t /*j*/) { total = hn::Zero(d); });
  for (size_t left = b.p.depth / dot::kNibbleBlock; left > 0;
       --left, weights += 2 * kStepBytes, levels += 2 * dot::kNibbleBlock) {
    math::prefetch(fetch);
    fetch += fetch_step;
    const uint8_t* scales = walk.next() + first * sizeof(uint16_t);
#pragma GCC unroll 4
    for (size_t j = 0; j < kHalf; ++j) {
      Words sums[kPairs];
#pragma GCC unroll 4
      for (size_t i = 0; i < kPairs; ++i) sums[i] = math::load_anew(kWords, kRounderBits);
      if (kPairs > 2) levels = math::opaque(levels);
#pragma GCC unroll 4
      for (size_t step = 0; step < kSteps; ++step) {
        const uint8_t* at = weights + step / 2 * kStepBytes + 2 * kTerms * j;
        const int8x16_t columns =
            step % 2 == 1 ? DotProduct::nibbles<true>(at) : DotProduct::nibbles<false>(at);
#pragma GCC unroll 4
        for (size_t i = 0; i < kPairs; ++i)
          add_block(sums[i], DotProduct::bytes(levels + i * pair_stride + 2 * kTerms * step), columns);
      }
      const Vector four = load_scales(scales + j / 2 * kLanes * sizeof(uint16_t));
      const Vector scale =
          j % 2 == 0 ? hn::ConcatLowerLower(d, four, four) : hn::ConcatUpperUpper(d, four, four);
#pragma GCC unroll 4
      for (size_t i = 0; i < kPairs; ++i) math::accumulate(totals[i][j], without_rounder(sums[i]), scale);
    }
  }
  b.fetch = fetch;
  for_each_sum(totals, [&](Vector total, size_t i, size_t j) {
    if (j % 2 == 0) store_blocks(d, total, totals[i][j | 1], out + 2 * i * kPanel + first + 2 * j);
  });
}

// A single row takes dot products. Each column then has two lanes, which are added up for each block.
HWY_NOINLINE void sum_nibble_row(dot::SumBlock& b, const uint8_t* levels, float* out) {
  const uint8_t* weights = b.weights;
  ScaleWalk walk(b);
  Vector totals[1][kPanel / kLanes];
  for_each_sum(totals, [](Vector& total, size_t /*i*/, size_t /*j*/) { total = hn::Zero(d); });
  static constexpr int32_t kHalfRounder[] = {kRounderBits[0] / 2, kRounderBits[0] / 2, kRounderBits[0] / 2,
                                             kRounderBits[0] / 2};
  for (size_t left = b.p.depth / dot::kNibbleBlock; left > 0; --left) {
    Words sums[1][kColumnPairs];
    for_each_sum(sums,
                 [](Words& sum, size_t /*i*/, size_t /*j*/) { sum = math::load_anew(kWords, kHalfRounder); });
#pragma GCC unroll 2
    for (size_t half = 0; half < 2; ++half, weights += kStepBytes, levels += 4 * kTerms) {
      math::prefetch(reinterpret_cast<uintptr_t>(weights) + 16 * kStepBytes);
      const Unsigned even(vcombine_u8(vld1_u8(levels), vld1_u8(levels)));
      const Unsigned odd(vcombine_u8(vld1_u8(levels + 2 * kTerms), vld1_u8(levels + 2 * kTerms)));
      for_each_sum(sums, [&](Words& sum, size_t /*i*/, size_t j) {
        DotProduct::add_quads(sum, even, Signed(DotProduct::nibbles<false>(weights + 2 * kTerms * j)));
      });
      for_each_sum(sums, [&](Words& sum, size_t /*i*/, size_t j) {
        DotProduct::add_quads(sum, odd, Signed(DotProduct::nibbles<true>(weights + 2 * kTerms * j)));
      });
    }
    const uint8_t* scales = walk.next();
    for_each_sum(totals, [&](Vector& total, size_t /*i*/, size_t j) {
      const Words columns(vpaddq_s32(sums[0][2 * j].raw, sums[0][2 * j + 1].raw));
      total =
          hn::MulAdd(without_rounder(columns), load_scales(scales + j * kLanes * sizeof(uint16_t)), total);
    });
  }
  for_each_sum(totals, [&](Vector total, size_t /*i*/, size_t j) { hn::StoreU(total, d, out + j * kLanes); });
}

void sum_nibbles(dot::SumBlock& b) {
  static constexpr decltype(&sum_nibble_tile<1>) kTiles[] = {sum_nibble_tile<1>, sum_nibble_tile<2>,
                                                             sum_nibble_tile<3>, sum_nibble_tile<4>};
  for (size_t row = 0; row < b.rows; row += kNibbleRows) {
    const size_t rows = std::min(kNibbleRows, b.rows - row);
    float* out = static_cast<float*>(b.sums) + row * kPanel;
    const uint8_t* levels = b.walk.next();
    for (size_t i = 1; i < rows; ++i) b.walk.next();
    if (rows == 1) return sum_nibble_row(b, levels, out);
    for (size_t first = 0; first < b.columns; first += kPanel / 2)
      kTiles[(rows - 1) / 2](b, levels, first, out);
  }
}

constexpr dot::IntegerLoops kBytes{
    {1, 0, 0, store_bytes<0>}, sum_bytes,      1, to_floats<int32_t>, to_levels,
    sum_depthwise<DotProduct>, kDepthwiseStrip};
constexpr dot::IntegerLoops kNibbles{
    {1, 0, kTerms, store_bytes<0, kTerms, kTerms>}, sum_nibbles, 16, to_floats<float>};

}  // namespace
}  // namespace panel

constexpr dot::Kernel kInt8I8mm{"i8mm",
                                dot::Element::Int8,
                                dot::Isa::I8mm,
                                {6, dot::kPanel, panel::kTerms},
                                dot::multiply_in_blocks,
                                &panel::kBytes};
constexpr dot::Kernel kInt4I8mm{"i8mm",
                                dot::Element::Int4,
                                dot::Isa::I8mm,
                                {panel::kNibbleRows, dot::kPanel, panel::kTerms},
                                dot::multiply_in_blocks,
                                &panel::kNibbles};

}  // namespace wick::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif
