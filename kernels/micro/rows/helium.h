// The row for Helium, the vectors of the Cortex-M55 and M85.
#pragma once

#include <arm_mve.h>

#include "kernels/micro/rows/portable.h"

namespace wick::micro {

struct Helium : Portable<> {
  [[gnu::always_inline]] static void copy(const int8_t* from, int32_t count, int8_t* to) {
    for (; count > 16; count -= 16, from += 16, to += 16) vstrbq_s8(to, vldrbq_s8(from));
    const mve_pred16_t rest =
        vctp8q(static_cast<uint32_t>(count));  // The caller's own input has nothing after it.
    vstrbq_p_s8(to, vldrbq_z_s8(from, rest), rest);
  }

  [[gnu::always_inline]] static void fill(int32_t level, int32_t count, int8_t* to) {
    for (; count > 0; count -= 16, to += 16)
      vstrbq_p_s8(to, vdupq_n_s8(static_cast<int8_t>(level)), vctp8q(static_cast<uint32_t>(count)));
  }

  static void multiply(const Filter& filter, const int8_t* patch, int8_t* out) {
    const Limits limits(filter.levels);
    const int8_t* weights = filter.weights();
    const int32_t* biases = filter.biases();
    const Scale* scales = filter.scales();
    const int32_t steps = filter.terms / kTerms;
    for (int32_t left = filter.out.channels; left > 0;
         left -= kColumns, biases += kColumns, scales += kColumns, out += kColumns) {
      const int8_t* at = patch;
      int32x4_t sums;
      int8x16_t levels;
      // The sums have to be in even registers. Loads and products alternate, so that they overlap.
      asm(R"(
           ldrd r0, r2, [%[biases]]
           ldrd r4, r6, [%[biases], #8]
           dls lr, %[steps]
        1: vldrb.8 %q[levels], [%[at]], #16
           .irp sum, r0, r2, r4, r6
           vldrb.8 %q[sums], [%[weights]], #16
           vmladava.s8 \sum, %q[levels], %q[sums]
           .endr
           le lr, 1b
           vmov %q[sums][2], %q[sums][0], r0, r4
           vmov %q[sums][3], %q[sums][1], r2, r6)"
          : [sums] "=&w"(sums), [levels] "=&w"(levels), [at] "+r"(at), [weights] "+r"(weights)
          : [biases] "r"(biases), [steps] "r"(steps)
          : "r0", "r2", "r4", "r6", "lr", "memory");
      vstrbq_p_s32(out, limits.levels_of(sums, vldrwq_s32(scales)), vctp32q(static_cast<uint32_t>(left)));
    }
  }

  static void filter_pixel(const Filter& filter, Taps taps, int8_t* out) {
    const Limits limits(filter.levels);
    const int8_t* weights = filter.weights();
    const int32_t* biases = filter.biases();
    const Scale* scales = filter.scales();
    const int32_t count = filter.terms;
    const int32_t channels = filter.out.channels;
    for (int32_t first = 0; first < channels; first += kStrip) {
      int32x4_t even = vldrwq_s32(biases + first);
      int32x4_t odd = vldrwq_s32(biases + first + 4);
      for (int32_t tap = 0; tap < count; ++tap, weights += kStrip) {
        const int16x8_t levels = vldrbq_s16(taps.at(tap, first));
        const int16x8_t own = vldrbq_s16(weights);
        even = vaddq_s32(even, vmullbq_int_s16(levels, own));
        odd = vaddq_s32(odd, vmulltq_int_s16(levels, own));
      }
      even = limits.levels_of(even, vldrwq_s32(scales + first));
      odd = limits.levels_of(odd, vldrwq_s32(scales + first + 4));
      vstrbq_p_s16(out + first, vmovntq_s32(vreinterpretq_s16_s32(even), odd),
                   vctp16q(static_cast<uint32_t>(channels - first)));
    }
  }

  static void accumulate(const int8_t* levels, int32_t count, int32_t* sums) {
    for (; count > 0; count -= 4, levels += 4, sums += 4)
      vstrwq_s32(sums, vaddq_s32(vldrwq_s32(sums), vldrbq_s32(levels)));
  }

  static void keep_largest(const int8_t* levels, int32_t count, int8_t* best) {
    for (; count > 0; count -= 16, levels += 16, best += 16)
      vstrbq_s8(best, vmaxq_s8(vldrbq_s8(best), vldrbq_s8(levels)));
  }

  static void add(const Sum& shared, int32_t count, const int8_t* first, const int8_t* second, int8_t* out) {
    const Sum sum = shared;
    const Limits limits(sum.levels);
    for (int32_t left = count; left > 0; left -= 4, first += 4, second += 4, out += 4) {
      const int32x4_t total =
          vmlaq_n_s32(vmlaq_n_s32(vdupq_n_s32(sum.start), vldrbq_s32(first), sum.first_factor),
                      vldrbq_s32(second), sum.second_factor);
      vstrbq_p_s32(out, limits.clamp(vshlq_r_s32(total, -sum.shift)), vctp32q(static_cast<uint32_t>(left)));
    }
  }

 private:
  struct Limits {
    [[gnu::always_inline]] explicit Limits(const Levels& levels)
        : low(vdupq_n_s32(levels.low)), high(vdupq_n_s32(levels.high)), zero_point(levels.zero_point) {}

    [[gnu::always_inline]] int32x4_t clamp(int32x4_t levels) const {
      return vminq_s32(vmaxq_s32(levels, low), high);
    }
    [[gnu::always_inline]] int32x4_t levels_of(int32x4_t sums, int32x4_t scales) const {
      return clamp(vaddq_n_s32(vrshlq_s32(vmulhq_s32(sums, scales), scales), zero_point));
    }

    int32x4_t low, high;
    int32_t zero_point;
  };
};

}  // namespace wick::micro
