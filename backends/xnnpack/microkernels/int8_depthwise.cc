// XNNPACK's int8 depthwise kernels for AVX2 and AVX-512 widen each weight and each input to 32 bits, for
// every pixel. These take their place, with the same results: they widen the weights once for many pixels,
// and multiply two taps at a time in 16 bits.
#include <algorithm>
#include <cstddef>
#include <cstdint>

#include <xnnpack.h>
#include <xnnpack/microparams.h>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/xnnpack/microkernels/int8_depthwise.cc"
#include <hwy/foreach_target.h>  // Must come before highway.h.

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace wick::xnn::HWY_NAMESPACE {
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
namespace {

namespace hn = hwy::HWY_NAMESPACE;
constexpr hn::ScalableTag<int16_t> kShorts;
constexpr hn::Rebind<int8_t, decltype(kShorts)> kBytes;
constexpr hn::ScalableTag<int32_t> kWords;
constexpr hn::ScalableTag<float> kFloats;
using Shorts = hn::Vec<decltype(kShorts)>;
using Words = hn::Vec<decltype(kWords)>;

// XNNPACK packs this many channels together, padded: their biases, each tap's weights, and their scales.
constexpr size_t kTile = hn::MaxLanes(kShorts);
constexpr size_t kPixelsAtOnce = 16;

/// The channels of a tile as interleaving leaves them: the first four of each eight, and the other four.
template <class Vector>
struct Halves {
  Vector low, high;
};

HWY_INLINE Halves<Shorts> interleave(Shorts a, Shorts b) {
  return {hn::InterleaveLower(kShorts, a, b), hn::InterleaveUpper(kShorts, a, b)};
}

HWY_INLINE Halves<Words> load_words(const int8_t* from) {
  const auto* words = reinterpret_cast<const int32_t*>(from);
  const Words first = hn::LoadU(kWords, words);
  const Words second = hn::LoadU(kWords, words + kTile / 2);
  const Words lane = hn::Iota(kWords, 0);
  const Words low = hn::Add(lane, hn::And(lane, hn::Set(kWords, ~3)));
  const auto pick = [&](Words lanes) HWY_ATTR {
    return hn::TwoTablesLookupLanes(kWords, first, second, hn::IndicesFromVec(kWords, lanes));
  };
  return {pick(low), pick(hn::Add(low, hn::Set(kWords, 4)))};
}

HWY_INLINE Shorts load_levels(const int8_t* from, size_t count) {
  return hn::PromoteTo(kShorts,
                       kTile <= XNN_EXTRA_BYTES ? hn::LoadU(kBytes, from) : hn::LoadN(kBytes, from, count));
}

template <size_t kTaps>
struct Pixels {
  const int8_t* taps[kPixelsAtOnce][kTaps];
  size_t count;
  int8_t* out;
  size_t out_stride;
};

template <size_t kTaps>
void filter_tile(const Pixels<kTaps>& pixels, size_t channel, size_t channels, const int8_t* packed,
                 const xnn_qs8_qc8w_conv_minmax_params& params) {
  const Halves<Words> bias = load_words(packed);
  const int8_t* const levels = packed + kTile * sizeof(int32_t);
  const Halves<Words> scales = load_words(levels + kTaps * kTile);
  Halves<Shorts> weights[(kTaps + 1) / 2];
#pragma GCC unroll 13
  for (size_t tap = 0; tap < kTaps; tap += 2) {
    weights[tap / 2] =
        interleave(load_levels(levels + tap * kTile, kTile),
                   tap + 1 < kTaps ? load_levels(levels + (tap + 1) * kTile, kTile) : hn::Zero(kShorts));
  }
  const int16_t zero_point = params.fp32_scalar.output_zero_point;
  const auto least = hn::Set(kFloats, static_cast<float>(params.fp32_scalar.output_min - zero_point));
  const auto most = hn::Set(kFloats, static_cast<float>(params.fp32_scalar.output_max - zero_point));
  const auto rescale = [&](Words sum, Words scale) HWY_ATTR __attribute__((always_inline)) {
    const auto scaled = hn::Mul(hn::ConvertTo(kFloats, sum), hn::BitCast(kFloats, scale));
    return hn::NearestInt(hn::Clamp(scaled, least, most));
  };

  for (size_t i = 0, count = pixels.count; i < count; ++i) {
    Halves<Words> sums = bias;
#pragma GCC unroll 13
    for (size_t tap = 0; tap < kTaps; tap += 2) {
      const Shorts first = load_levels(pixels.taps[i][tap] + channel, channels);
      const Halves<Shorts> pair = interleave(
          first, tap + 1 < kTaps ? load_levels(pixels.taps[i][tap + 1] + channel, channels) : first);
      sums.low = hn::Add(sums.low, hn::WidenMulPairwiseAdd(kWords, pair.low, weights[tap / 2].low));
      sums.high = hn::Add(sums.high, hn::WidenMulPairwiseAdd(kWords, pair.high, weights[tap / 2].high));
    }
    // On x86, narrowing undoes the order of the halves.
    const Shorts steps =
        hn::ReorderDemote2To(kShorts, rescale(sums.low, scales.low), rescale(sums.high, scales.high));
    const auto result = hn::DemoteTo(kBytes, hn::Add(steps, hn::Set(kShorts, zero_point)));
    int8_t* to = pixels.out + i * pixels.out_stride + channel;
    channels == kTile ? hn::StoreU(result, kBytes, to) : hn::StoreN(result, kBytes, to, channels);
  }
}

}  // namespace

/// `table` has the addresses of each pixel's taps, which `offset` moves unless they are `zeros`.
template <size_t kTaps>
void filter_line(size_t channels, size_t width, const int8_t** table, const void* weights, int8_t* out,
                 intptr_t table_stride, size_t out_gap, size_t offset, const int8_t* zeros,
                 const xnn_qs8_qc8w_conv_minmax_params* params) {
  constexpr size_t kPackedBytes = sizeof(int32_t) + kTaps + sizeof(float);
  Pixels<kTaps> pixels;
  pixels.out_stride = channels + out_gap;
  for (size_t first = 0; first < width; first += kPixelsAtOnce) {
    pixels.count = std::min(kPixelsAtOnce, width - first);
    pixels.out = out + first * pixels.out_stride;
    for (size_t i = 0; i < pixels.count; ++i, table += table_stride / intptr_t{sizeof(*table)}) {
#pragma GCC unroll 25
      for (size_t tap = 0; tap < kTaps; ++tap) {
        const uintptr_t address =
            reinterpret_cast<uintptr_t>(table[tap]) + (table[tap] != zeros ? offset : 0);
        pixels.taps[i][tap] = reinterpret_cast<const int8_t*>(address);  // NOLINT(performance-no-int-to-ptr)
      }
    }
    for (size_t channel = 0; channel < channels; channel += kTile) {
      filter_tile(pixels, channel, std::min(kTile, channels - channel),
                  static_cast<const int8_t*>(weights) + channel * kPackedBytes, *params);
    }
  }
}

#endif
}  // namespace wick::xnn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#define WICK_MICROKERNEL(name, target, taps)                                                          \
  extern "C" void name(size_t channels, size_t width, const int8_t** table, const void* weights,      \
                       int8_t* out, intptr_t table_stride, size_t out_gap, size_t offset,             \
                       const int8_t* zeros, const xnn_qs8_qc8w_conv_minmax_params* params) {          \
    wick::xnn::target::filter_line<taps>(channels, width, table, weights, out, table_stride, out_gap, \
                                         offset, zeros, params);                                      \
  }

WICK_MICROKERNEL(wick_depthwise_9p16c, N_AVX2, 9)
WICK_MICROKERNEL(wick_depthwise_25p16c, N_AVX2, 25)
WICK_MICROKERNEL(wick_depthwise_9p32c, N_AVX3, 9)
WICK_MICROKERNEL(wick_depthwise_25p32c, N_AVX3, 25)
#endif
