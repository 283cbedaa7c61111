// The three transforms of Winograd's F(4 x 4, 3 x 3), at the points 0, +-5/8, +-3/2 and infinity. These lose
// about a third of the precision that the usual +-1 and +-2 do. The divisors of Lagrange's formula are
// applied to the sums, and not to the filters, which are transformed far more often.
#include "kernels/simd/layer_loops.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/winograd.cc"
#include <hwy/foreach_target.h>  // Must come before highway.h.

#include <hwy/highway.h>

#include "kernels/simd/panel-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wick::simd::HWY_NAMESPACE::panel {
namespace {

using layers::WinogradLoops;
constexpr size_t kTile = WinogradLoops::kTile;
constexpr size_t kPatch = WinogradLoops::kPatch;

constexpr float kNear = 0.625F;
constexpr float kFar = 1.5F;
constexpr float kNear2 = kNear * kNear;
constexpr float kFar2 = kFar * kFar;

/// base + factor * x
HWY_INLINE Vector plus(Vector base, float factor, Vector x) {
  return hn::MulAdd(hn::Set(d, factor), x, base);
}
HWY_INLINE Vector minus(Vector base, float factor, Vector x) {
  return hn::NegMulAdd(hn::Set(d, factor), x, base);
}
HWY_INLINE Vector times(float factor, Vector x) { return hn::Mul(hn::Set(d, factor), x); }

// Each takes `in(i)` along one axis, and calls `out(i, result)`.

template <class In, class Out>
HWY_INLINE void transform_pixels(const In& in, const Out& out) {
  const Vector x[] = {in(0), in(1), in(2), in(3), in(4), in(5)};
  out(0, plus(minus(x[4], kNear2 + kFar2, x[2]), kNear2 * kFar2, x[0]));
  out(5, plus(minus(x[5], kNear2 + kFar2, x[3]), kNear2 * kFar2, x[1]));
  const auto pair = [&](size_t place, float point, float other_squared) HWY_ATTR {
    const Vector even = minus(x[4], other_squared, x[2]);
    const Vector odd = minus(x[3], other_squared, x[1]);
    out(place, plus(even, point, odd));
    out(place + 1, minus(even, point, odd));
  };
  pair(1, kNear, kFar2);
  pair(3, kFar, kNear2);
}

template <class In, class Out>
HWY_INLINE void transform_taps(const In& in, const Out& out) {
  const Vector taps[] = {in(0), in(1), in(2)};
  const Vector near = plus(taps[0], kNear2, taps[2]);
  const Vector far = plus(taps[0], kFar2, taps[2]);
  out(0, taps[0]);
  out(1, plus(near, kNear, taps[1]));
  out(2, minus(near, kNear, taps[1]));
  out(3, plus(far, kFar, taps[1]));
  out(4, minus(far, kFar, taps[1]));
  out(5, taps[2]);
}

template <class In, class Out>
HWY_INLINE void transform_sums(const In& in, const Out& out) {
  constexpr float kByNear = 1 / (2 * kNear2 * (kNear2 - kFar2));
  constexpr float kByFar = 1 / (2 * kFar2 * (kFar2 - kNear2));
  const Vector near_even = times(kByNear, hn::Add(in(1), in(2)));
  const Vector near_odd = times(kByNear * kNear, hn::Sub(in(1), in(2)));
  const Vector far_even = times(kByFar, hn::Add(in(3), in(4)));
  const Vector far_odd = times(kByFar * kFar, hn::Sub(in(3), in(4)));
  out(0, plus(hn::Add(near_even, far_even), 1 / (kNear2 * kFar2), in(0)));
  out(1, hn::Add(near_odd, far_odd));
  out(2, plus(times(kNear2, near_even), kFar2, far_even));
  out(3, plus(plus(in(5), kNear2, near_odd), kFar2, far_odd));
}

bool has_exact_filter(const float* weights, size_t terms) {
  for (size_t lane = 0; lane < kPanel; lane += kLanes) {
    auto is_exact = hn::FirstN(d, kLanes);
    Vector largest = hn::Zero(d);
    // Trained filters end this at the first term.
    for (size_t term = 0; term < terms && !hn::AllFalse(d, is_exact); ++term) {
      const Vector steps = times(256, hn::Abs(hn::LoadU(d, weights + term * kPanel + lane)));
      is_exact = hn::And(is_exact, hn::Eq(steps, hn::Round(steps)));
      largest = hn::Max(largest, steps);
    }
    if (!hn::AllFalse(d, hn::And(is_exact, hn::Gt(largest, hn::Zero(d))))) return true;
  }
  return false;
}

// Without its sign, a float is ordered as its bits are, with NaN at the top.
uint64_t find_large_pixels(const float* const* pixels, size_t channels) {
  constexpr int32_t kNearBits = 4 << 23;  // A factor of 16.
  const hn::RebindToSigned<Floats> di;
  using Bits = hn::Vec<decltype(di)>;
  Bits sizes[WinogradLoops::kPlaces];
  Bits top = hn::Zero(di);
  for (size_t first = 0; first < WinogradLoops::kPlaces; first += kPatch) {
    Bits line[kPatch];
#pragma GCC unroll 6
    for (size_t x = 0; x < kPatch; ++x) line[x] = hn::Zero(di);
    for (size_t channel = 0; channel < channels; channel += kLanes) {
#pragma GCC unroll 6
      for (size_t x = 0; x < kPatch; ++x)
        line[x] = hn::Max(line[x], hn::BitCast(di, hn::Abs(hn::LoadU(d, pixels[first + x] + channel))));
    }
#pragma GCC unroll 6
    for (size_t x = 0; x < kPatch; ++x) top = hn::Max(top, sizes[first + x] = line[x]);
  }
  const int32_t largest = hn::ReduceMax(di, top);
  if (largest == 0) return UINT64_MAX;
  const Bits floor = hn::Set(di, HWY_MAX(largest - kNearBits, 0));
  uint64_t large = 0;
  for (size_t i = WinogradLoops::kPlaces; i-- > 0;)
    large = 2 * large + (hn::AllFalse(di, hn::Gt(sizes[i], floor)) ? 0 : 1);
  return large;
}

void transform_patch(const float* const* pixels, size_t first, size_t count, float* places, size_t stride) {
  for (size_t channel = 0; channel < count; channel += kLanes) {
    Vector half[kPatch][kPatch];
    for (size_t y = 0; y < kPatch; ++y) {
      transform_pixels([&](size_t x)
                           HWY_ATTR { return hn::LoadU(d, pixels[y * kPatch + x] + first + channel); },
                       [&](size_t x, Vector result) HWY_ATTR { half[y][x] = result; });
    }
    for (size_t x = 0; x < kPatch; ++x) {
      float* column = places + x * stride + channel;
      transform_pixels([&](size_t y) HWY_ATTR { return half[y][x]; },
                       [&](size_t y, Vector result)
                           HWY_ATTR { hn::StoreU(result, d, column + y * kPatch * stride); });
    }
  }
}

// The compiler drops what the row does not need.
template <size_t kRow>
void transform_filter_row(const float* taps, size_t tap_stride, size_t count, float* places, size_t stride) {
  for (size_t i = 0; i < count * kPanel; i += kLanes) {
    const auto column = [&](size_t x) HWY_ATTR __attribute__((always_inline)) {
      Vector wanted = hn::Zero(d);
      transform_taps([&](size_t y) HWY_ATTR { return hn::LoadU(d, taps + (3 * y + x) * tap_stride + i); },
                     [&](size_t y, Vector result) HWY_ATTR { wanted = y == kRow ? result : wanted; });
      return wanted;
    };
    transform_taps(column,
                   [&](size_t x, Vector result) HWY_ATTR { hn::StoreU(result, d, places + x * stride + i); });
  }
}

void transform_filters(size_t row, const float* taps, size_t tap_stride, size_t count, float* places,
                       size_t stride) {
  static constexpr decltype(&transform_filter_row<0>) kRows[] = {
      transform_filter_row<0>, transform_filter_row<1>, transform_filter_row<2>,
      transform_filter_row<3>, transform_filter_row<4>, transform_filter_row<5>};
  kRows[row](taps, tap_stride, count, places, stride);
}

// `size` is the sum of the places' magnitudes, of which a sum's error is about 2^-26. Beside a bias that
// makes that error harmless, it remains to find the sums that are nothing but error.
HWY_INLINE Vector limit_of_doubt(Vector size, Vector bias) {
  const Vector raised = times(0x1p8F, size);  // Overflows before any sum does.
  const Vector limit = times(0x1p-22F, raised);
  return hn::IfThenElse(hn::Gt(hn::Abs(bias), times(4, limit)), times(0x1p-28F, raised), limit);
}

bool finish_tile(const WinogradLoops::Tile& shared, const dot::Epilogue& epilogue,
                 WinogradLoops::Doubts& doubts) {
  const WinogradLoops::Tile tile = shared;  // A copy, which no store can change, stays in registers.
  const Vector low = hn::Set(d, epilogue.activation.min);
  const Vector high = hn::Set(d, epilogue.activation.max);
  bool has_doubts = false;
  for (size_t channel = 0; channel < tile.channels; channel += kLanes) {
    Vector half[kTile][kPatch];
    Vector size = hn::Zero(d);
    for (size_t x = 0; x < kPatch; ++x) {
      const float* column = tile.sums + x * tile.place_stride + channel;
      const auto place = [&](size_t y)
                             HWY_ATTR { return hn::LoadU(d, column + y * kPatch * tile.place_stride); };
      const auto pair = [&](size_t y) HWY_ATTR { return hn::Add(hn::Abs(place(y)), hn::Abs(place(y + 1))); };
      size = hn::Add(size, hn::Add(hn::Add(pair(0), pair(2)), pair(4)));
      transform_sums(place, [&](size_t y, Vector result) HWY_ATTR { half[y][x] = result; });
    }
    const size_t count = tile.channels - channel;
    const Vector bias = epilogue.bias != nullptr
                            ? load(static_cast<const float*>(epilogue.bias) + channel, count)
                            : hn::Zero(d);
    Vector smallest = size;
    for (size_t y = 0; y < tile.height; ++y) {
      const auto write = [&](size_t x, Vector sum) HWY_ATTR __attribute__((always_inline)) {
        if (x >= tile.width) return;
        float* to = tile.out.at(y, x) + channel;
        smallest = hn::Min(smallest, hn::Abs(sum));
        hn::StoreU(hn::Abs(sum), d, doubts.sums[y][x] + channel);
        sum = hn::Add(sum, bias);
        if (tile.addend != nullptr) sum = hn::Add(sum, load(tile.addend + (to - tile.out.data), count));
        store(clamp(sum, low, high), to, count);
      };
      transform_sums([&](size_t x) HWY_ATTR { return half[y][x]; }, write);
    }
    const Vector limit = limit_of_doubt(size, bias);
    hn::StoreU(limit, d, doubts.limits + channel);
    hn::StoreU(smallest, d, doubts.smallest + channel);
    has_doubts |= !hn::AllTrue(d, hn::Or(hn::Gt(smallest, limit), hn::Eq(limit, hn::Zero(d))));
  }
  for (size_t y = 0; y < tile.height; ++y)
    epilogue.apply_curve(tile.out.at(y, 0), tile.width, tile.out.stride, 0, tile.channels);
  return has_doubts;
}

const WinogradLoops* winograd_loops() {
  static constexpr WinogradLoops kLoops{has_exact_filter, find_large_pixels, transform_patch,
                                        transform_filters, finish_tile};
  return &kLoops;
}

}  // namespace
}  // namespace wick::simd::HWY_NAMESPACE::panel
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wick::simd {

HWY_EXPORT_T(kWinogradLoops, panel::winograd_loops);
const layers::WinogradLoops* best_winograd() { return HWY_DYNAMIC_DISPATCH_T(kWinogradLoops)(); }

}  // namespace wick::simd
#endif
