#include "kernels/simd/families.h"
#include "kernels/window/fast_windows.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/windows.cc"
#include <hwy/foreach_target.h>  // Must come before highway.h.

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace wick::simd::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr size_t kFewestLanes = 4;
constexpr ptrdiff_t kAnyStep = 0;

// 0, step, 2 step, ...
template <class D>
HWY_INLINE auto multiples(D /*d*/, ptrdiff_t step) {
  const hn::RebindToSigned<D> di;
  return hn::Mul(hn::Iota(di, 0), hn::Set(di, static_cast<int32_t>(step)));
}

// Reads nothing beyond the last lane's element.
template <ptrdiff_t kStep, class D>
HWY_INLINE hn::Vec<D> load_lanes(D d, const float* from, [[maybe_unused]] ptrdiff_t step) {
  if constexpr (kStep == 1) {
    return hn::LoadU(d, from);
#if HWY_TARGET != HWY_SCALAR
  } else if constexpr (kStep == 2) {
    return hn::ConcatEven(d, hn::Reverse2(d, hn::LoadU(d, from + hn::Lanes(d) - 1)), hn::LoadU(d, from));
#endif
  } else {
    return hn::GatherIndex(d, from, multiples(d, step));
  }
}

struct Max {
  const float* in;
  float lowest;
  float* out;
  int64_t* indices;

  void portably(const Windows& windows) const { max_windows(in, windows, lowest, out, indices); }

  template <ptrdiff_t kStep, class D>
  HWY_INLINE void pool(D d, const Windows& windows, size_t lane) const {
    const hn::RebindToSigned<D> di;
    auto best = hn::Set(d, lowest);
    auto best_index = hn::Set(di, static_cast<int32_t>(windows.first_index(lane)));
    windows.for_each_tap(lane, [&](ptrdiff_t offset, ptrdiff_t index) HWY_ATTR {
      const auto value = load_lanes<kStep>(d, in + offset, windows.offsets.lane_step);
      const auto wins = hn::Or(hn::Gt(value, best), hn::IsNaN(value));
      best = hn::IfThenElse(wins, value, best);
      best_index =
          hn::IfThenElse(hn::RebindMask(di, wins), hn::Set(di, static_cast<int32_t>(index)), best_index);
    });
    hn::StoreU(best, d, out + lane);
    best_index = hn::Add(best_index, multiples(d, windows.indices.lane_step));
#if HWY_TARGET == HWY_SCALAR
    indices[lane] = hn::GetLane(best_index);
#else
    const hn::Repartition<int64_t, D> wide;
    hn::StoreU(hn::PromoteLowerTo(wide, best_index), wide, indices + lane);
    hn::StoreU(hn::PromoteUpperTo(wide, best_index), wide, indices + lane + hn::Lanes(wide));
#endif
  }
};

struct MaxAlone : Max {
  template <ptrdiff_t kStep, class D>
  HWY_INLINE void pool(D d, const Windows& windows, size_t lane) const {
    auto best = hn::Set(d, lowest);
    windows.for_each_tap(lane, [&](ptrdiff_t offset, ptrdiff_t /*index*/) HWY_ATTR {
      const auto value = load_lanes<kStep>(d, in + offset, windows.offsets.lane_step);
      best = hn::IfThenElse(hn::Or(hn::Gt(value, best), hn::IsNaN(value)), value, best);
    });
    hn::StoreU(best, d, out + lane);
  }
};

struct Average {
  const float* in;
  float divisor;
  float* out;

  void portably(const Windows& windows) const { average_windows(in, windows, divisor, out); }

  template <ptrdiff_t kStep, class D>
  HWY_INLINE void pool(D d, const Windows& windows, size_t lane) const {
    auto sum = hn::Zero(d);
    windows.for_each_tap(lane, [&](ptrdiff_t offset, ptrdiff_t /*index*/) HWY_ATTR {
      sum = hn::Add(sum, load_lanes<kStep>(d, in + offset, windows.offsets.lane_step));
    });
    hn::StoreU(hn::Div(sum, hn::Set(d, divisor)), d, out + lane);
  }
};

// Uses the widest vector that the lanes fill. The last one overlaps the one before, so there is no tail.
template <ptrdiff_t kStep, class D, class Pooling>
void pool_lanes(D d, const Windows& shared, Pooling pooling) {
  constexpr size_t kLanes = hn::MaxLanes(D());
  if constexpr (kLanes > kFewestLanes) {
    if (shared.lanes < kLanes) return pool_lanes<kStep>(hn::Half<D>(), shared, pooling);
  }
  const Windows windows = shared;  // A copy, which no store can change, stays in registers.
  for (size_t lane = 0; lane < windows.lanes; lane += kLanes)
    pooling.template pool<kStep>(d, windows, HWY_MIN(lane, windows.lanes - kLanes));
}

template <class Pooling>
HWY_INLINE void pool(const Windows& windows, const Pooling& pooling) {
  const hn::ScalableTag<float> d;
  if (windows.lanes < kFewestLanes) return pooling.portably(windows);
  if (windows.offsets.lane_step == 1) return pool_lanes<1>(d, windows, pooling);
  if (windows.offsets.lane_step == 2) return pool_lanes<2>(d, windows, pooling);
  pool_lanes<kAnyStep>(d, windows, pooling);
}

void max(const float* in, const Windows& windows, float lowest, float* out, int64_t* indices) {
  if (indices == nullptr) return pool(windows, MaxAlone{{in, lowest, out, nullptr}});
  pool(windows, Max{in, lowest, out, indices});
}

void average(const float* in, const Windows& windows, float divisor, float* out) {
  pool(windows, Average{in, divisor, out});
}

const FastWindows* window_loops() {
  static constexpr FastWindows kLoops{max, average};
  return &kLoops;
}

}  // namespace
}  // namespace wick::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wick::simd {

HWY_EXPORT(window_loops);
const FastWindows* best_windows() { return HWY_DYNAMIC_DISPATCH(window_loops)(); }

}  // namespace wick::simd
#endif
