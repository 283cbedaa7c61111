// Where the windows of an integer convolution or pooling lie. They have a height and a width.
#pragma once

#include "kernels/window/volume.h"

namespace wick::integer {

inline constexpr int kHeight = kWidth - 1;

/// Sets the last `dims` sizes of `shape` to the number of places that the window has in `input`.
Status place_windows(Context& ctx, const Tensor& input, int dims, const Sliding& window, bool ceil_mode,
                     Shape& shape);

/// The taps of a window, along one axis, that fall inside the input. Padding adds nothing to a centred sum.
struct Reach {
  /// For a window that place_windows() has placed.
  Reach(const Sliding& window, const Volume& input, int axis, ptrdiff_t place);

  ptrdiff_t first = 0;
  ptrdiff_t count = 0;
  ptrdiff_t offset = 0;  ///< Of the first, in the input's elements.
  ptrdiff_t step = 0;
};

/// Writes `result(rows, columns, y, x)` to each place of one channel.
template <class Result>
void fill_plane(const Sliding& window, const Volume& from, const Volume& to, uint8_t* plane,
                const Result& result) {
  for (ptrdiff_t y = 0; y < to.sizes[kHeight]; ++y) {
    const Reach rows(window, from, kHeight, y);
    for (ptrdiff_t x = 0; x < to.sizes[kWidth]; ++x)
      plane[to.offset(0, 0, 0, y, x)] = result(rows, Reach(window, from, kWidth, x), y, x);
  }
}

}  // namespace wick::integer
