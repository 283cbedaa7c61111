// The depthwise loop of the int8 rows. Its set of instructions has add_quads(sums, levels, weights), which
// adds four products of bytes to each lane.
#if defined(WICK_DOT_DEPTHWISE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WICK_DOT_DEPTHWISE_INL_H
#undef WICK_DOT_DEPTHWISE_INL_H
#else
#define WICK_DOT_DEPTHWISE_INL_H
#endif

#include <hwy/highway.h>

#include "kernels/dot/vector/integer_tiles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wick::simd::HWY_NAMESPACE::panel {

inline constexpr size_t kDepthwiseStrip = hn::MaxLanes(kUnsigned);
/// Of one pixel's quads.
inline constexpr size_t kQuadBytes = 4 * kDepthwiseStrip;

/// Interleaving works within each 128 bits. With the channels in this order before, they are in their own
/// after.
HWY_INLINE Unsigned for_interleaving(Unsigned levels) {
  if constexpr (kLanes == 4) {
    return levels;
  } else {
    const Words lane = hn::Iota(kWords, 0);
    const Words from =
        hn::MulAdd(hn::And(lane, hn::Set(kWords, 3)), hn::Set(kWords, kLanes / 4), hn::ShiftRight<2>(lane));
    return hn::BitCast(kUnsigned,
                       hn::TableLookupLanes(hn::BitCast(kWords, levels), hn::IndicesFromVec(kWords, from)));
  }
}

/// A line that is missing has a step of 0, and lies in a vector of zero points.
struct QuadLines {
  const uint8_t* at[4];
  size_t step[4];
};

template <bool kIsWhole, bool kFlips>
HWY_INLINE void interleave(QuadLines lines, size_t pixels, size_t channels, uint8_t flip, uint8_t* to) {
  const hn::Repartition<uint16_t, Floats> pairs;
  const auto next = [&](size_t i) HWY_ATTR __attribute__((always_inline)) {
    const Unsigned levels =
        kIsWhole ? hn::LoadU(kUnsigned, lines.at[i]) : hn::LoadN(kUnsigned, lines.at[i], channels);
    lines.at[i] += lines.step[i];
    return for_interleaving(kFlips ? hn::Xor(levels, hn::Set(kUnsigned, flip)) : levels);
  };
  for (; pixels > 0; --pixels, to += kQuadBytes) {
    const Unsigned in[] = {next(0), next(1), next(2), next(3)};
    const auto write = [&](Unsigned upper, Unsigned lower, uint8_t * half) HWY_ATTR
        __attribute__((always_inline)) {
      const auto first = hn::BitCast(pairs, upper);
      const auto second = hn::BitCast(pairs, lower);
      hn::StoreU(hn::BitCast(kUnsigned, hn::InterleaveLower(pairs, first, second)), kUnsigned, half);
      hn::StoreU(hn::BitCast(kUnsigned, hn::InterleaveUpper(pairs, first, second)), kUnsigned,
                 half + kDepthwiseStrip);
    };
    write(hn::InterleaveLower(kUnsigned, in[0], in[1]), hn::InterleaveLower(kUnsigned, in[2], in[3]), to);
    write(hn::InterleaveUpper(kUnsigned, in[0], in[1]), hn::InterleaveUpper(kUnsigned, in[2], in[3]),
          to + kQuadBytes / 2);
  }
}

/// Makes one line of sums. The quads of each four lines lie `quad_stride` apart.
template <class Isa>
HWY_NOINLINE void sum_quads(const dot::DepthwiseSums& b, size_t quads, size_t quad_stride,
                            const uint8_t* all_weights, int32_t* out) {
  constexpr size_t kPixels = kLanes == 8 ? 2 : dot::DepthwiseQuads::kPixels;
  const size_t pixel_step = b.window.x.stride * kQuadBytes;
  const size_t tap_step = b.window.x.dilation * kQuadBytes;
  const size_t taps = b.window.x.taps;
  const int32_t* starts = b.starts;
  const uint8_t* first = b.quads;
  for (const int32_t* end = out + b.area.width * kDepthwiseStrip; out < end;
       out += kPixels * kDepthwiseStrip, first += kPixels * pixel_step) {
    Words sums[kPixels][4];
    for_each_sum(sums, [&](Words& sum, size_t /*i*/, size_t j)
                           HWY_ATTR { sum = math::load_anew(kWords, starts + j * kLanes); });
    const uint8_t* weights = all_weights;
    for (size_t quad = 0; quad < quads; ++quad) {
      const uint8_t* in = first + quad * quad_stride;
#pragma GCC unroll 1
      for (size_t tap = 0; tap < taps; ++tap, in += tap_step, weights += kQuadBytes) {
        // A core that runs in order needs its loads well before their use.
        constexpr size_t kAhead = kLanes == 4 ? 1 : 0;
        Unsigned operands[4][kPixels + 1];
        for_each_constant(
            std::make_index_sequence<4 + kAhead>(), [&](auto index) HWY_ATTR __attribute__((always_inline)) {
              constexpr size_t kJ = decltype(index)::value;
              if constexpr (kJ < 4) {
                operands[kJ][kPixels] = hn::LoadU(kUnsigned, weights + kJ * kDepthwiseStrip);
#pragma GCC unroll 4
                for (size_t i = 0; i < kPixels; ++i)
                  operands[kJ][i] = hn::LoadU(kUnsigned, in + i * pixel_step + kJ * kDepthwiseStrip);
              }
              if constexpr (kJ >= kAhead) {
                const auto& own = operands[kJ - kAhead];
#pragma GCC unroll 4
                for (size_t i = 0; i < kPixels; ++i)
                  Isa::add_quads(sums[i][kJ - kAhead], own[i], hn::BitCast(kSigned, own[kPixels]));
              }
            });
      }
    }
    for_each_sum(sums, [&](Words sum, size_t i, size_t j)
                           HWY_ATTR { hn::StoreU(sum, kWords, out + (4 * i + j) * kLanes); });
  }
}

/// IntegerLoops::sum_depthwise.
template <class Isa>
void sum_depthwise(const dot::DepthwiseSums& b) {
  const auto& [y, x] = b.window;
  const dot::DepthwiseQuads quads(y);
  const size_t quad_stride = x.extent(round_up(b.area.width, dot::DepthwiseQuads::kPixels)) * kQuadBytes;
  const dot::Overlap across(x.start(b.area.x), x.extent(b.area.width), b.in.width);
  uint8_t zero_points[kDepthwiseStrip];
  hn::StoreU(hn::Set(kUnsigned, b.padding), kUnsigned, zero_points);
  for (size_t quad = 0; quad < quads.count; ++quad) {
    const Unsigned padding = hn::Set(kUnsigned, static_cast<uint8_t>(b.padding ^ b.flip));
    uint8_t* line = b.quads + quad * quad_stride;
    for (size_t i = 0; i < 4 * across.before; ++i) hn::StoreU(padding, kUnsigned, line + i * kDepthwiseStrip);
    line += (across.before + across.inside) * kQuadBytes;
    for (size_t i = 0; i < 4 * across.after; ++i) hn::StoreU(padding, kUnsigned, line + i * kDepthwiseStrip);
  }

  for (size_t row = 0; row < b.area.height; row += quads.results) {
    const size_t results = std::min(quads.results, b.area.height - row);
    for (size_t quad = 0; quad < quads.count; ++quad) {
      QuadLines lines;
#pragma GCC unroll 4
      for (size_t i = 0; i < 4; ++i) {
        const size_t tap = 4 * quad + i;
        const size_t line =
            static_cast<size_t>(y.start(b.area.y + row)) + tap * y.dilation;  // It wraps above the image.
        const bool is_read = line < b.in.height && tap + 1 < y.taps + results;
        lines.at[i] = is_read ? b.image + line * b.in.line() + across.first * b.in.channels : zero_points;
        lines.step[i] = is_read ? b.in.channels : 0;
      }
      uint8_t* to = b.quads + quad * quad_stride + across.before * kQuadBytes;
      if (b.channels < kDepthwiseStrip) {
        interleave<false, true>(lines, across.inside, b.channels, b.flip, to);
      } else if (b.flip != 0) {
        interleave<true, true>(lines, across.inside, b.channels, b.flip, to);
      } else {
        interleave<true, false>(lines, across.inside, b.channels, b.flip, to);
      }
    }
    for (size_t result = 0; result < results; ++result) {
      sum_quads<Isa>(b, quads.count, quad_stride, b.weights + result * quads.count * x.taps * kQuadBytes,
                     b.sums + (row + result) * b.area.width * kDepthwiseStrip);
    }
  }
}

}  // namespace wick::simd::HWY_NAMESPACE::panel
HWY_AFTER_NAMESPACE();

#endif
