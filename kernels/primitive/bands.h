#pragma once

#include <algorithm>
#include <cstdint>

namespace wick {

/// One size as a function of another: (size * factor + offset) / divisor, rounded down and clamped. Nothing
/// overflows if the size and each field fit an int32.
struct Scaling {
  int64_t factor = 1, offset = 0, divisor = 1;
  int64_t low = 0, high = INT32_MAX;

  int64_t of(int64_t size) const {
    const int64_t scaled = size * factor + offset;
    return std::clamp(scaled / divisor - (scaled % divisor < 0 ? 1 : 0), low, high);
  }
};

}  // namespace wick
