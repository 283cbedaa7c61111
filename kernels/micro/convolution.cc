// A pixel is written only after its whole window has been read, so a result can lie over the start of its
// input.
#include "kernels/micro/row.h"

namespace wick::micro {
namespace {

[[gnu::always_inline]] inline void gather(const Filter& f, uint8_t* arena, int32_t corner, const Reach& rows,
                                          const Reach& columns, int8_t* patch) {
  const int32_t channels = f.in.channels;
  const int32_t tap_step = f.x.dilation * f.in.pixel;
  const int32_t line_step = f.y.dilation * f.in.width * f.in.pixel;
  const int32_t line_terms = f.x.taps * channels;
  if (!rows.is_whole(f.y) || !columns.is_whole(f.x)) Row::fill(f.in_zero_point, f.y.taps * line_terms, patch);
  if (columns.begin == columns.end) return;
  corner += rows.begin * line_step + columns.begin * tap_step;
  patch += rows.begin * line_terms + columns.begin * channels;
  const int32_t taps = columns.end - columns.begin;
  for (int32_t left = rows.end - rows.begin; left > 0; --left, corner += line_step, patch += line_terms) {
    if (tap_step == channels) {
      Row::copy(levels_at(arena, corner), taps * channels, patch);
      continue;
    }
    for (int32_t tap = 0; tap < taps; ++tap)
      Row::copy(levels_at(arena, corner + tap * tap_step), channels, patch + tap * channels);
  }
}

// Has `make(to)` compute the results of some pixels, and adds their residual if there is one.
template <bool kAdds, class Make>
[[gnu::always_inline]] inline void write_pixels(const Filter& f, uint8_t* arena, int32_t pixels, int8_t* out,
                                                const Make& make) {
  if constexpr (kAdds) {
    const Sum& sum = static_cast<const FilterAndSum&>(f).sum;
    int8_t* own = levels_at(arena, sum.first);
    make(own);
    Row::add(sum, pixels * f.out.channels, own, out + (sum.second - f.out.at), out);
  } else {
    make(out);
  }
}

template <class Loops, bool kAdds = false>
void convolve_with(const Filter& f, uint8_t* arena) {
  const bool has_one_tap = f.y.taps * f.x.taps == 1;
  [[maybe_unused]] int32_t waiting = 0;
  [[maybe_unused]] int32_t in_fours =
      f.patches < 0 ? 0 : f.count * f.out.height * f.out.width / kPatches * kPatches;
  for_each_window(
      f, arena,
      [&](int32_t corner, const Reach& rows, const Reach& columns, int8_t* out)
          __attribute__((always_inline)) {
            const bool lies_whole = has_one_tap && rows.is_whole(f.y) && columns.is_whole(f.x);
            int8_t* patch = levels_at(arena, lies_whole ? corner : f.scratch);
            if (!lies_whole) gather(f, arena, corner, rows, columns, patch);
            if constexpr (Loops::kWidens) {
              if (in_fours-- > 0) {
                auto* patches = reinterpret_cast<int32_t*>(arena + f.patches);
                Loops::widen(patch, f.terms, waiting, patches);
                if (++waiting < kPatches) return;
                waiting = 0;
                return write_pixels<kAdds>(f, arena, kPatches, out - (kPatches - 1) * f.out.pixel,
                                           [&](int8_t* to) { Loops::multiply_patches(f, patches, to); });
              }
            }
            write_pixels<kAdds>(f, arena, 1, out, [&](int8_t* to) { Loops::multiply(f, patch, to); });
          });
}

// The scratch has an int32 offset for each tap, and then a pixel of padding.
template <class Loops, bool kAdds = false>
void depthwise_with(const Filter& f, uint8_t* arena) {
  auto* offsets = reinterpret_cast<int32_t*>(arena + f.scratch);
  const int32_t padding = f.scratch + 4 * f.terms;
  Row::fill(f.in_zero_point, f.in.channels, levels_at(arena, padding));
  bool was_whole = false;
  for_each_window(
      f, arena,
      [&](int32_t corner, const Reach& rows, const Reach& columns,
          int8_t* out) __attribute__((always_inline)) {
        const bool is_whole = rows.is_whole(f.y) && columns.is_whole(f.x);
        for (int32_t y = 0; y < f.y.taps && !(is_whole && was_whole); ++y) {
          for (int32_t x = 0; x < f.x.taps; ++x) {
            const bool is_inside = y >= rows.begin && y < rows.end && x >= columns.begin && x < columns.end;
            offsets[y * f.x.taps + x] = is_inside
                                            ? (y * f.y.dilation * f.in.width + x * f.x.dilation) * f.in.pixel
                                            : padding - corner;
          }
        }
        was_whole = is_whole;
        const Taps taps{reinterpret_cast<uintptr_t>(arena) + static_cast<uintptr_t>(corner), offsets};
        write_pixels<kAdds>(f, arena, 1, out, [&](int8_t* to) { Loops::filter_pixel(f, taps, to); });
      });
}

}  // namespace

void convolve(const uint8_t* constants, uint8_t* arena) {
  convolve_with<Row>(step_at<Filter>(constants), arena);
}
void convolve_any_scale(const uint8_t* constants, uint8_t* arena) {
  convolve_with<Portable<true>>(step_at<Filter>(constants), arena);
}
void convolve_and_add(const uint8_t* constants, uint8_t* arena) {
  convolve_with<Row, true>(step_at<FilterAndSum>(constants), arena);
}
void depthwise(const uint8_t* constants, uint8_t* arena) {
  depthwise_with<Row>(step_at<Filter>(constants), arena);
}
void depthwise_any_scale(const uint8_t* constants, uint8_t* arena) {
  depthwise_with<Portable<true>>(step_at<Filter>(constants), arena);
}
void depthwise_and_add(const uint8_t* constants, uint8_t* arena) {
  depthwise_with<Row, true>(step_at<FilterAndSum>(constants), arena);
}

}  // namespace wick::micro
