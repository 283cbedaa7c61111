#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "kernels/reduction/lanes.h"

namespace wick {

/// The type of a `generator` argument. A program cannot hold one, so it is None.
using Generator = std::optional<int64_t>;

inline constexpr double kHalfTurn = 3.14159265358979323846;
/// In additions, for parallel_for().
inline constexpr size_t kCostOfDraw = 32;

/// Draw number i is a function of the seed and i alone, so the number of threads changes nothing.
/// It is the SplitMix64 sequence of Steele, Lea and Flood, from a start that the seed picks.
class RandomStream {
 public:
  explicit RandomStream(uint64_t seed) : start_(mix(mix(seed) + kGolden)) {}

  uint64_t bits(uint64_t i) const { return mix(start_ + i * kGolden); }
  /// In [0, 1), with only so many binary digits.
  double fraction(uint64_t i, int digits = 53) const {
    return static_cast<double>(bits(i) >> (64 - digits) << (53 - digits)) * 0x1p-53;
  }
  /// In (0, 1), so that its logarithm is finite and not zero.
  double open_fraction(uint64_t i) const { return fraction(i, 52) + 0x1p-53; }
  double normal(uint64_t i) const {
    return std::sqrt(-2 * std::log(open_fraction(2 * i))) * std::cos(2 * kHalfTurn * fraction(2 * i + 1));
  }
  /// Below `limit`, which is not 0. Draws from the uneven end of the 64-bit range are made again.
  uint64_t below(uint64_t i, uint64_t limit) const {
    const uint64_t uneven = (0 - limit) % limit;
    uint64_t draw = bits(i);
    for (uint64_t again = draw; draw < uneven;) draw = mix(again += kGolden);
    return draw % limit;
  }

 private:
  static constexpr uint64_t kGolden = 0x9e3779b97f4a7c15;
  static uint64_t mix(uint64_t x) {
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return x ^ x >> 31;
  }

  uint64_t start_;
};

inline Status check_probability(Context& ctx, double p) {
  WICK_CHECK(ctx, p >= 0 && p <= 1, InvalidArgument, "a probability is {}, but must be from 0 to 1", p);
  return Status::Ok;
}

}  // namespace wick
