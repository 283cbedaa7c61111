// The inner loops of pooling.
#pragma once

#include <cstddef>
#include <cstdint>

namespace wick {

/// Numbers the elements of several windows of one shape, called lanes.
struct Lattice {
  ptrdiff_t first;
  ptrdiff_t lane_step;
  ptrdiff_t steps[3];  ///< In depth, height and width.
};

/// Windows that are pooled side by side, for neighbouring columns or channels. Their results are dense.
struct Windows {
  size_t lanes;
  ptrdiff_t taps[3];  ///< The shape of each, without any padding.
  Lattice offsets;    ///< Where the elements are in the input.
  Lattice indices;    ///< What max pooling calls them.

  /// Calls `visit(offset, index)` for each element of one window.
  template <class Visit>
  [[gnu::always_inline]] void for_each_tap(size_t lane, const Visit& visit) const {
    const ptrdiff_t offset = offsets.first + static_cast<ptrdiff_t>(lane) * offsets.lane_step;
    const ptrdiff_t index = first_index(lane);
    for (ptrdiff_t d = 0; d < taps[0]; ++d) {
      for (ptrdiff_t h = 0; h < taps[1]; ++h) {
        for (ptrdiff_t w = 0; w < taps[2]; ++w) {
          visit(offset + d * offsets.steps[0] + h * offsets.steps[1] + w * offsets.steps[2],
                index + d * indices.steps[0] + h * indices.steps[1] + w * indices.steps[2]);
        }
      }
    }
  }
  ptrdiff_t first_index(size_t lane) const {
    return indices.first + static_cast<ptrdiff_t>(lane) * indices.lane_step;
  }
};

/// Finds each window's first largest element, or its last NaN. An empty window gives `lowest`. `indices` may
/// be null.
template <class T>
void max_windows(const T* in, const Windows& windows, T lowest, T* out, int64_t* indices) {
  for (size_t lane = 0; lane < windows.lanes; ++lane) {
    T best = lowest;
    ptrdiff_t best_index = windows.first_index(lane);
    windows.for_each_tap(lane, [&](ptrdiff_t offset, ptrdiff_t index) {
      const bool wins = in[offset] > best || in[offset] != in[offset];
      best = wins ? in[offset] : best;
      best_index = wins ? index : best_index;
    });
    out[lane] = best;
    if (indices != nullptr) indices[lane] = best_index;
  }
}

template <class T>
void average_windows(const T* in, const Windows& windows, T divisor, T* out) {
  for (size_t lane = 0; lane < windows.lanes; ++lane) {
    T sum = 0;
    windows.for_each_tap(lane, [&](ptrdiff_t offset, ptrdiff_t /*index*/) { sum += in[offset]; });
    out[lane] = sum / divisor;
  }
}

/// Vector versions of the loops above, for inputs whose offsets fit an int32.
struct FastWindows {
  decltype(&max_windows<float>) max;
  decltype(&average_windows<float>) average;
};

}  // namespace wick
