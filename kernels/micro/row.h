// The compiler's flags choose the row, as an image runs on one core.
#pragma once

#if defined(__ARM_FEATURE_MVE)
#include "kernels/micro/rows/helium.h"
#define WICK_MICRO_ROW Helium
#elif defined(__ARM_FEATURE_SIMD32) && __ARM_ARCH_PROFILE == 'M' && defined(__ARM_FEATURE_UNALIGNED)
#include "kernels/micro/rows/dsp.h"
#define WICK_MICRO_ROW Dsp
#else
#include "kernels/micro/rows/portable.h"
#define WICK_MICRO_ROW Portable<>
#endif

namespace wick::micro {

using Row = WICK_MICRO_ROW;

/// The taps of a window along one axis that lie inside the image.
struct Reach {
  [[gnu::always_inline]] Reach(const Axis& axis, int32_t place, int32_t size)
      : start(place * axis.stride - axis.pad_before), end(axis.taps) {
    if (start < 0) begin = std::min(end, (axis.dilation - 1 - start) / axis.dilation);
    if (start + (end - 1) * axis.dilation >= size)
      end = std::max(begin, (size - start + axis.dilation - 1) / axis.dilation);
  }

  bool is_whole(const Axis& axis) const { return end - begin == axis.taps; }

  int32_t start;  ///< Where tap 0 would be.
  int32_t begin = 0, end;
};

/// Calls `visit(corner, rows, columns, out)` for each pixel of the result, in order. `corner` is the place of
/// the window's first tap, and may be outside the image.
template <class Visit>
[[gnu::always_inline]] inline void for_each_window(const Window& w, uint8_t* arena, const Visit& visit) {
  int8_t* out = levels_at(arena, w.out.at);
  for (int32_t image = 0; image < w.count; ++image) {
    for (int32_t y = 0; y < w.out.height; ++y) {
      const Reach rows(w.y, y, w.in.height);
      const int32_t line = w.in.at + (image * w.in.height + rows.start) * w.in.width * w.in.pixel;
      for (int32_t x = 0; x < w.out.width; ++x, out += w.out.pixel) {
        const Reach columns(w.x, x, w.in.width);
        visit(line + columns.start * w.in.pixel, rows, columns, out);
      }
    }
  }
}

}  // namespace wick::micro
