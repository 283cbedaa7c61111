// The geometry of a layer on channels-last images.
#pragma once

#include <algorithm>
#include <cstddef>

#include "kernels/core/blocks.h"
#include "runtime/slide.h"

namespace wick::dot {

struct ImageSize {
  size_t count, channels, height, width;

  /// The rows of a matrix, as one line of pixels.
  static ImageSize of_rows(size_t rows, size_t columns) { return {1, columns, 1, rows}; }

  size_t pixels() const { return height * width; }
  size_t line() const { return width * channels; }
  size_t elements() const { return height * line(); }
};

/// How a window moves along one axis. The sizes of the input and the result imply the padding at the end.
struct Axis {
  size_t taps = 1, stride = 1, dilation = 1;
  ptrdiff_t pad_before = 0;

  static Axis of(const Slide& rule) {
    return {static_cast<size_t>(rule.taps), static_cast<size_t>(rule.stride),
            static_cast<size_t>(rule.dilation), static_cast<ptrdiff_t>(rule.pad_before)};
  }

  /// The padded input that some neighbouring results read.
  size_t extent(size_t results) const { return (results - 1) * stride + (taps - 1) * dilation + 1; }
  /// Where the first tap for a result falls.
  ptrdiff_t start(size_t result) const { return as_offset(result * stride) - pad_before; }
  bool is_identity() const { return taps == 1 && stride == 1 && pad_before == 0; }
};

struct Window {
  Axis y, x;
};

/// Some pixels of a result.
struct Area {
  size_t y, height, x, width;
};

/// How `count` positions from `start` on fall on a line of `size`.
struct Overlap {
  Overlap(ptrdiff_t start, size_t count, size_t size)
      : before(static_cast<size_t>(std::clamp<ptrdiff_t>(-start, 0, as_offset(count)))),
        first(static_cast<size_t>(std::clamp<ptrdiff_t>(start, 0, as_offset(size)))),
        inside(std::min(count - before, size - first)),
        after(count - before - inside) {}

  size_t before, first, inside, after;
};

/// A transposed convolution gives each result some of its taps: those at one phase of the stride.
struct PhaseTaps {
  PhaseTaps(size_t taps, size_t phases, size_t phase)
      : count(taps / phases + (phase < taps % phases ? 1 : 0)),
        before(phase * (taps / phases) + std::min(phase, taps % phases)) {}

  size_t count;
  size_t before;  ///< Those of the earlier phases.
};

}  // namespace wick::dot
