// The rows for quantized weights on cores with i8mm. One instruction multiplies eight terms of two rows by
// those of two columns, so a vector of sums is a block of 2 x 2.
#include <utility>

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

// Turns each two neighbouring blocks into their two rows.
template <class D, size_t kPairs, size_t kBlocks>
HWY_INLINE void into_rows(D tag, hn::Vec<D> (&blocks)[kPairs][kBlocks]) {
  for_each_sum(blocks, [&](hn::Vec<D>& left, size_t i, size_t j) {
    if (j % 2 == 1) return;
    const hn::Vec<D> right =
        std::exchange(blocks[i][j | 1], hn::ConcatUpperUpper(tag, blocks[i][j | 1], left));
    left = hn::ConcatLowerLower(tag, right, left);
  });
}

// Where such a row belongs in a buffer of sums.
constexpr size_t place_of(size_t pair, size_t block) {
  return (2 * pair + block % 2) * kPanel + block / 2 * kLanes;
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
        // Here and below, a load comes well before its use, for the cores that run in order.
        int8x16_t columns[kColumnPairs + 2] = {DotProduct::bytes(weights),
                                               DotProduct::bytes(weights + 2 * kTerms)};
        for_each_constant(
            std::make_index_sequence<kColumnPairs>(), [&](auto index) __attribute__((always_inline)) {
              constexpr size_t kJ = decltype(index)::value;
              if (kJ + 2 < kColumnPairs) columns[kJ + 2] = DotProduct::bytes(weights + 2 * kTerms * (kJ + 2));
#pragma GCC unroll 3
              for (size_t i = 0; i < kPairs; ++i) add_block(sums[i][kJ], pairs[i], columns[kJ]);
            });
      }
    }
    into_rows(kWords, sums);
    for_each_sum(sums, [&](Words sum, size_t i, size_t j) { hn::StoreU(sum, kWords, out + place_of(i, j)); });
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

// Four columns of a block of 4-bit weights, as the tiles read them. All rows share the work of unpacking.
struct UnpackedBlock {
  static constexpr size_t kSteps = dot::kNibbleBlock / kTerms;

  int8x16_t steps[kSteps][2];
  float32x4_t scales[2];
};

constexpr size_t kQuarters = kPanel / kLanes;
constexpr size_t kBlocksAtOnce = 16;

HWY_INLINE void unpack(const uint8_t* weights, const uint8_t* scales, UnpackedBlock& to) {
  int8x16_t raw[2][2];
  for_each_sum(raw, [&](int8x16_t& bytes, size_t half, size_t j) {
    bytes = DotProduct::bytes(weights + half * kStepBytes + 2 * kTerms * j);
  });
  const Vector four = load_scales(scales);
  UnpackedBlock block;
  for_each_sum(block.steps, [&](int8x16_t& bytes, size_t step, size_t j) {
    bytes = step % 2 == 1 ? DotProduct::high_nibbles(raw[step / 2][j])
                          : DotProduct::low_nibbles(raw[step / 2][j]);
  });
  for_each_sum(block.steps, [&](int8x16_t bytes, size_t step, size_t j) { to.steps[step][j] = bytes; });
  to.scales[0] = hn::ConcatLowerLower(d, four, four).raw;
  to.scales[1] = hn::ConcatUpperUpper(d, four, four).raw;
}

// Adds to four columns of some pairs of rows. The two of a pair take turns in memory.
template <size_t kPairs>
HWY_NOINLINE void add_nibble_tile(Span<const UnpackedBlock> blocks, const uint8_t* levels, size_t pair_stride,
                                  float* out) {
  Vector totals[kPairs][2];
  for_each_sum(totals,
               [&](Vector& total, size_t i, size_t j) { total = math::load_anew(d, out + place_of(i, j)); });
  for (const UnpackedBlock& block : blocks) {
    int8x16_t pairs[UnpackedBlock::kSteps][kPairs], columns[UnpackedBlock::kSteps][2];
    const auto load_step = [&](size_t step) __attribute__((always_inline)) {
      for (size_t j = 0; j < 2; ++j) columns[step][j] = block.steps[step][j];
#pragma GCC unroll 4
      for (size_t i = 0; i < kPairs; ++i)
        pairs[step][i] = DotProduct::bytes(levels + i * pair_stride + 2 * kTerms * step);
    };
    load_step(0);
    Words sums[kPairs][2];
    for_each_sum(sums,
                 [](Words& sum, size_t /*i*/, size_t /*j*/) { sum = math::load_anew(kWords, kRounderBits); });
    for_each_constant(
        std::make_index_sequence<UnpackedBlock::kSteps>(), [&](auto step) __attribute__((always_inline)) {
          if constexpr (step + 1 < UnpackedBlock::kSteps) load_step(step + 1);
          for_each_sum(sums, [&](Words& sum, size_t i, size_t j) {
            add_block(sum, pairs[step][i], columns[step][j]);
          });
        });
    levels += 2 * dot::kNibbleBlock;
    const Vector scales[] = {Vector(block.scales[0]), Vector(block.scales[1])};
    Vector floats[kPairs][2];
    for_each_sum(floats, [&](Vector& own, size_t i, size_t j) { own = without_rounder(sums[i][j]); });
    for_each_sum(
        totals, [&](Vector& total, size_t i, size_t j) { math::accumulate(total, floats[i][j], scales[j]); });
  }
  for_each_sum(totals, [&](Vector total, size_t i, size_t j) { hn::StoreU(total, d, out + place_of(i, j)); });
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
#pragma GCC unroll 2
      for (size_t first = 0; first < kColumnPairs; first += 4) {
        Signed nibbles[2][4];
        for (size_t j = 0; j < 4; ++j)
          nibbles[1][j] = Signed(DotProduct::bytes(weights + 2 * kTerms * (first + j)));
        for_each_sum(nibbles, [&](Signed& own, size_t is_high, size_t j) {
          own.raw =
              is_high == 1 ? DotProduct::high_nibbles(own.raw) : DotProduct::low_nibbles(nibbles[1][j].raw);
          math::keep_in_order(own);
        });
        for_each_sum(nibbles, [&](Signed own, size_t is_high, size_t j) {
          DotProduct::add_quads(sums[0][first + j], is_high == 1 ? odd : even, own);
        });
      }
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
  static constexpr decltype(&add_nibble_tile<1>) kTiles[] = {add_nibble_tile<1>, add_nibble_tile<2>,
                                                             add_nibble_tile<3>, add_nibble_tile<4>};
  const uint8_t* levels = b.walk.next();
  for (size_t i = 1; i < b.rows; ++i) b.walk.next();
  auto* out = static_cast<float*>(b.sums);
  if (b.rows == 1) return sum_nibble_row(b, levels, out);

  const size_t rows = round_up(b.rows, 2);
  std::fill_n(out, rows * kPanel, 0.0F);
  const uint8_t* weights = b.weights;
  ScaleWalk walk(b);
  UnpackedBlock unpacked[kQuarters][kBlocksAtOnce];
  for (size_t left = b.p.depth / dot::kNibbleBlock; left > 0;) {
    const size_t blocks = std::min(left, kBlocksAtOnce);
    for (size_t i = 0; i < blocks; ++i, weights += 2 * kStepBytes) {
      const uint8_t* scales = walk.next();
#pragma GCC unroll 4
      for (size_t quarter = 0; quarter < kQuarters; ++quarter) {
        math::prefetch(reinterpret_cast<uintptr_t>(weights) + 2 * kStepBytes * kBlocksAtOnce +
                       quarter * kCacheLine);
        unpack(weights + quarter * kLanes * kTerms, scales + quarter * kLanes * sizeof(uint16_t),
               unpacked[quarter][i]);
      }
    }
    for (size_t row = 0; row < rows; row += kNibbleRows) {
      for (size_t quarter = 0; quarter * kLanes < b.columns; ++quarter) {
        kTiles[std::min(kNibbleRows, rows - row) / 2 - 1]({unpacked[quarter], blocks},
                                                          levels + row * b.p.a.stride, 2 * b.p.a.stride,
                                                          out + row * kPanel + quarter * kLanes);
      }
    }
    levels += blocks * 2 * dot::kNibbleBlock;
    left -= blocks;
  }
  for (; out < static_cast<float*>(b.sums) + rows * kPanel; out += 2 * kPanel) {
    Vector blocks[1][kColumnPairs];
    for_each_sum(blocks,
                 [&](Vector& block, size_t /*i*/, size_t j) { block = hn::LoadU(d, out + place_of(0, j)); });
    into_rows(d, blocks);
    for_each_sum(blocks,
                 [&](Vector row, size_t /*i*/, size_t j) { hn::StoreU(row, d, out + place_of(0, j)); });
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
