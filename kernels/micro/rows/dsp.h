// The row for the DSP extension of the Cortex-M4, M7 and M33. One instruction widens the even or the odd
// bytes of a word, and another adds two products of such halves.
#pragma once

#include <arm_acle.h>

#include "kernels/micro/rows/portable.h"

namespace wick::micro {

struct Dsp : Portable<> {
  static constexpr bool kWidens = true;

  static void copy(const int8_t* from, int32_t count, int8_t* to) {
    const int8_t* end = from + count;
    for (; from + 4 <= end; from += 4, to += 4) store(load(from), to);
    while (from < end) *to++ = static_cast<int8_t>(opaque(*from++));
  }

  static void fill(int32_t level, int32_t count, int8_t* to) {
    const int8_t* end = to + count;
    for (const auto word = static_cast<int32_t>(0x01010101U * static_cast<uint8_t>(level)); to + 4 <= end;
         to += 4)
      store(opaque(word), to);
    while (to < end) *to++ = static_cast<int8_t>(opaque(level));
  }

  static void multiply(const Filter& filter, const int8_t* patch, int8_t* out) {
    const int8_t* weights = filter.weights();
    const int8_t* const end = patch + filter.terms;
    for (int32_t first = 0; first < filter.out.channels; first += kColumns) {
      const int32_t* biases = filter.biases() + first;
      int32_t sums[] = {biases[0], biases[1], biases[2], biases[3]};
      for (const int8_t* at = patch; at < end; at += kTerms, weights += kColumns * kTerms) {
#pragma GCC unroll 4
        for (int32_t term = 0; term < kTerms; term += 4) {
          const int32_t word = load(at + term);
          const int32_t even_levels = even(word);
          const int32_t odd_levels = odd(word);
#pragma GCC unroll 4
          for (int32_t j = 0; j < kColumns; ++j) {
            const int32_t own = load(weights + j * kTerms + term);
            sums[j] = opaque(__smlad(even_levels, even(own), __smlad(odd_levels, odd(own), sums[j])));
          }
        }
      }
      finish<false>(filter, sums, first, out);
    }
    narrow(filter.levels, out, filter.out.channels);
  }

  /// Puts a patch among the kPatches, which take turns with four terms each.
  static void widen(const int8_t* patch, int32_t terms, int32_t index, int32_t* patches) {
    int32_t* to = patches + 2 * index;
    for (const int8_t* end = patch + terms; patch < end; patch += kTerms, to += kTerms / 2 * kPatches) {
#pragma GCC unroll 4
      for (int32_t i = 0; i < kTerms / 4; ++i) {
        const int32_t word = load(patch + 4 * i);
        to[2 * kPatches * i] = even(word);
        to[2 * kPatches * i + 1] = odd(word);
      }
    }
  }

  /// All channels of kPatches pixels. Each weight is read from flash once for all of them.
  static void multiply_patches(const Filter& filter, const int32_t* patches, int8_t* out) {
    const int32_t channels = filter.out.channels;
    const int32_t* const end = patches + filter.terms / 2 * kPatches;
    const int32_t* bias = filter.biases();
    const Scale* scales = filter.scales();
    const int8_t* const all_weights = filter.weights();
    for (int32_t channel = 0; channel < channels; ++channel) {
      const int8_t* weights =
          all_weights + (channel & -kColumns) * filter.terms + (channel & (kColumns - 1)) * kTerms;
      const int32_t* at = patches;
      int32_t sums[] = {bias[channel], bias[channel], bias[channel], bias[channel]};
      int32_t even_weights, odd_weights, even_levels, odd_levels;  // NOLINT(readability-isolate-declaration)
      asm(R"(
        1: .irp offset, 0, 4, 8, 12
           ldr %[ew], [%[weights], #\offset]
           sxtb16 %[ow], %[ew], ror #8
           sxtb16 %[ew], %[ew]
           .irp sum, %[s0], %[s1], %[s2], %[s3]
           ldrd %[el], %[ol], [%[at]], #8
           smlad \sum, %[el], %[ew], \sum
           smlad \sum, %[ol], %[ow], \sum
           .endr
           .endr
           add %[weights], #64
           cmp %[at], %[end]
           bne 1b)"
          : [s0] "+r"(sums[0]), [s1] "+r"(sums[1]), [s2] "+r"(sums[2]), [s3] "+r"(sums[3]),
            [weights] "+r"(weights), [at] "+r"(at), [ew] "=&r"(even_weights), [ow] "=&r"(odd_weights),
            [el] "=&r"(even_levels), [ol] "=&r"(odd_levels)
          : [end] "r"(end)
          : "cc", "memory");
      const Scale scale = scales[channel];
      const int32_t start = 2 * filter.levels.zero_point + 1;
      const int32_t pixel = filter.out.pixel;
#pragma GCC unroll 4
      for (int32_t i = 0; i < kPatches; ++i) out[channel + i * pixel] = saturated(sums[i], scale, start);
    }
    for (int32_t i = 0; i < kPatches; ++i) narrow(filter.levels, out + i * filter.out.pixel, channels);
  }

  static void filter_pixel(const Filter& filter, Taps taps, int8_t* out) {
    const int32_t count = filter.terms;
    for (int32_t first = 0; first < filter.out.channels; first += kColumns) {
      const int8_t* weights = filter.weights() + (first & -kStrip) * count + (first & (kStrip - 1));
      const int32_t* biases = filter.biases() + split_place(first);
      int32_t sums[] = {biases[0], biases[4], biases[1], biases[5]};
      for (int32_t tap = 0; tap < count; ++tap, weights += kStrip) {
        const int32_t levels = load(taps.at(tap, first));
        const int32_t own = load(weights);
        add_apart(sums[0], sums[2], even(levels), even(own));
        add_apart(sums[1], sums[3], odd(levels), odd(own));
      }
      finish<true>(filter, sums, first, out);
    }
    narrow(filter.levels, out, filter.out.channels);
  }

  static void keep_largest(const int8_t* levels, int32_t count, int8_t* best) {
    for (int32_t i = 0; i < count; i += 4) {
      int32_t larger = 0;
      asm("ssub8 %0, %1, %2\n sel %0, %1, %2"
          : "=&r"(larger)
          : "r"(load(levels + i)), "r"(load(best + i))
          : "cc");
      store(larger, best + i);
    }
  }

  static void add(const Sum& shared, int32_t count, const int8_t* first, const int8_t* second, int8_t* out) {
    const Sum sum = shared;
#pragma GCC unroll 2
    for (int32_t i = 0; i < count; ++i)
      out[i] = static_cast<int8_t>(
          saturate((first[i] * sum.first_factor + sum.start + second[i] * sum.second_factor) >> sum.shift));
    narrow(sum.levels, out, count);
  }

 private:
  // Keeps a loop from becoming a call of the C library, whose small versions go byte by byte, and keeps an
  // unrolled one in its order, in which it fits the registers.
  [[gnu::always_inline]] static int32_t opaque(int32_t word) {
    asm volatile("" : "+r"(word));
    return word;
  }
  [[gnu::always_inline]] static int32_t load(const int8_t* from) {
    int32_t word = 0;
    __builtin_memcpy(&word, from, sizeof(word));
    return word;
  }
  [[gnu::always_inline]] static void store(int32_t word, int8_t* to) {
    __builtin_memcpy(to, &word, sizeof(word));
  }
  [[gnu::always_inline]] static int32_t even(int32_t word) { return __sxtb16(word); }
  [[gnu::always_inline]] static int32_t odd(int32_t word) {
    asm("sxtb16 %0, %1, ror #8" : "=r"(word) : "r"(word));
    return word;
  }
  [[gnu::always_inline]] static void add_apart(int32_t& low, int32_t& high, int32_t a, int32_t b) {
    asm("smlabb %0, %2, %3, %0\n smlatt %1, %2, %3, %1" : "+&r"(low), "+r"(high) : "r"(a), "r"(b));
  }
  [[gnu::always_inline]] static int32_t saturate(int32_t level) {
    asm("ssat %0, #8, %1" : "=r"(level) : "r"(level));
    return level;
  }

  // `start` is twice the zero point, and 1 for the rounding.
  [[gnu::always_inline]] static int8_t saturated(int32_t sum, Scale scale, int32_t start) {
    asm("smmul %0, %0, %1\n asr %0, %0, %2\n add %0, %3\n ssat %0, #8, %0, asr #1"
        : "+&r"(sum)
        : "r"(scale), "r"(~scale), "r"(start));
    return static_cast<int8_t>(sum);
  }

  template <bool kIsSplit>
  [[gnu::always_inline]] static void finish(const Filter& filter, const int32_t (&sums)[kColumns],
                                            int32_t first, int8_t* out) {
    const Scale* scales = filter.scales() + (kIsSplit ? split_place(first) : first);
    const int32_t start = 2 * filter.levels.zero_point + 1;
    const int32_t count = filter.out.channels - first;
#pragma GCC unroll 4
    for (int32_t j = 0; j < kColumns; ++j) {
      if (j == 0 || count >= kColumns || j < count)
        out[first + j] = saturated(sums[j], scales[kIsSplit ? split_place(j) : j], start);
    }
  }

  // A ReLU's limits are usually those of int8, which the results have already.
  [[gnu::always_inline]] static void narrow(Levels levels, int8_t* out, int32_t count) {
    if (levels.high - levels.low == UINT8_MAX) return;
    for (int32_t i = 0; i < count; ++i)
      out[i] = static_cast<int8_t>(std::clamp<int32_t>(out[i], levels.low, levels.high));
  }
};

}  // namespace wick::micro
