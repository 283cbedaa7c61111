// The loops of the compiled steps, in plain C++: for the Cortex-M0+, RISC-V, Xtensa and hosts. The other rows
// replace those that their instructions do better.
#pragma once

#include <algorithm>
#include <cstring>

#include "kernels/micro/steps.h"

namespace wick::micro {

/// Where the taps of one pixel lie, from `base`. Padding is in scratch, and so need not be in the same array.
struct Taps {
  uintptr_t base;
  const int32_t* offsets;

  const int8_t* at(int32_t tap, int32_t channel) const {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return reinterpret_cast<const int8_t*>(base + static_cast<uintptr_t>(channel) +
                                           static_cast<uintptr_t>(offsets[tap]));
  }
};

template <bool kAnyScale = false>
struct Portable {
  static constexpr bool kWidens = false;

  [[gnu::always_inline]] static int8_t level_of(int32_t sum, Scale scale, const Levels& levels) {
    if constexpr (kAnyScale) {
      return static_cast<int8_t>(
          std::clamp<int64_t>(scaled(sum, scale) + levels.zero_point, levels.low, levels.high));
    } else {
      const auto upper = static_cast<int32_t>(int64_t{sum} * scale >> 32);
      return static_cast<int8_t>(
          std::clamp((((upper >> (~scale & 31)) + 1) >> 1) + levels.zero_point, levels.low, levels.high));
    }
  }

  static void copy(const int8_t* from, int32_t count, int8_t* to) { std::copy_n(from, count, to); }
  static void fill(int32_t level, int32_t count, int8_t* to) {
    std::fill_n(to, count, static_cast<int8_t>(level));
  }

  /// All channels of one pixel.
  static void multiply(const Filter& filter, const int8_t* patch, int8_t* out) {
    const Levels levels = filter.levels;
    const int8_t* weights = filter.weights();
    for (int32_t first = 0; first < filter.out.channels; first += kColumns) {
      int32_t sums[kColumns];
      std::copy_n(filter.biases() + first, kColumns, sums);
      for (const int8_t *at = patch, *end = patch + filter.terms; at < end;
           at += kTerms, weights += kColumns * kTerms) {
#pragma GCC unroll 16
        for (int32_t term = 0; term < kTerms; ++term) {
#pragma GCC unroll 4
          for (int32_t j = 0; j < kColumns; ++j) sums[j] += at[term] * weights[j * kTerms + term];
        }
      }
#pragma GCC unroll 4
      for (int32_t j = 0; j < kColumns; ++j) {
        if (first + j < filter.out.channels)
          out[first + j] = level_of(sums[j], filter.scales()[first + j], levels);
      }
    }
  }

  static void filter_pixel(const Filter& filter, Taps taps, int8_t* out) {
    const Levels levels = filter.levels;
    for (int32_t first = 0; first < filter.out.channels; first += kColumns) {
      const int8_t* weights = filter.weights() + first / kStrip * kStrip * filter.terms + first % kStrip;
      const int32_t* biases = filter.biases() + split_place(first);
      const Scale* scales = filter.scales() + split_place(first);
      int32_t sums[] = {biases[0], biases[4], biases[1], biases[5]};
      for (int32_t tap = 0; tap < filter.terms; ++tap, weights += kStrip) {
#pragma GCC unroll 4
        for (int32_t j = 0; j < kColumns; ++j) sums[j] += taps.at(tap, first)[j] * weights[j];
      }
#pragma GCC unroll 4
      for (int32_t j = 0; j < kColumns; ++j) {
        if (first + j < filter.out.channels)
          out[first + j] = level_of(sums[j], scales[split_place(j)], levels);
      }
    }
  }

  /// `sums` has room for a multiple of kStrip.
  static void accumulate(const int8_t* levels, int32_t count, int32_t* sums) {
    for (int32_t i = 0; i < count; ++i) sums[i] += levels[i];
  }

  /// `best` has room for a multiple of kTerms.
  static void keep_largest(const int8_t* levels, int32_t count, int8_t* best) {
    for (int32_t i = 0; i < count; ++i) best[i] = std::max(best[i], levels[i]);
  }

  static void add(const Sum& shared, int32_t count, const int8_t* first, const int8_t* second, int8_t* out) {
    const Sum sum = shared;  // A copy, which no store can change, stays in registers.
    for (int32_t i = 0; i < count; ++i) {
      const int32_t total = first[i] * sum.first_factor + second[i] * sum.second_factor + sum.start;
      out[i] = static_cast<int8_t>(std::clamp(total >> sum.shift, sum.levels.low, sum.levels.high));
    }
  }
};

}  // namespace wick::micro
