#include "kernels/integer/fixed_point.h"
#include "kernels/micro/row.h"

namespace wick::micro {
namespace {

template <class Visit>
void for_each_tap(const Window& w, uint8_t* arena, int32_t corner, const Reach& rows, const Reach& columns,
                  const Visit& visit) {
  for (int32_t y = rows.begin; y < rows.end; ++y) {
    for (int32_t x = columns.begin; x < columns.end; ++x)
      visit(levels_at(arena, corner + (y * w.y.dilation * w.in.width + x * w.x.dilation) * w.in.pixel));
  }
}

}  // namespace

// An average of 2, 4 or 8 levels is often an exact tie, so that goes to even, as in PyTorch.
void average_pool(const uint8_t* constants, uint8_t* arena) {
  const auto& pool = step_at<Average>(constants);
  auto* sums = reinterpret_cast<int32_t*>(arena + pool.scratch);
  const int32_t channels = pool.in.channels;
  for_each_window(pool, arena, [&](int32_t corner, const Reach& rows, const Reach& columns, int8_t* out) {
    const int32_t taps = (rows.end - rows.begin) * (columns.end - columns.begin);
    std::fill_n(sums, padded(channels, kStrip), -taps * pool.in_zero_point);
    for_each_tap(pool, arena, corner, rows, columns,
                 [&](const int8_t* levels) { Row::accumulate(levels, channels, sums); });
    const int32_t divisor = pool.pad_below < 0
                                ? std::max<int32_t>(taps, 1)
                                : std::min(pool.y.taps, pool.in.height + pool.pad_below - rows.start) *
                                      std::min(pool.x.taps, pool.in.width + pool.pad_right - columns.start);
    const int32_t factor = (pool.scale & -256) / divisor;
    for (int32_t i = 0; i < channels; ++i) {
      const int64_t steps =
          integer::shift_and_round(int64_t{sums[i]} * factor, 32 - static_cast<int8_t>(pool.scale));
      out[i] = static_cast<int8_t>(
          std::clamp<int64_t>(steps + pool.levels.zero_point, pool.levels.low, pool.levels.high));
    }
  });
}

void max_pool(const uint8_t* constants, uint8_t* arena) {
  const auto& pool = step_at<Window>(constants);
  int8_t* best = levels_at(arena, pool.scratch);
  const int32_t channels = pool.in.channels;
  for_each_window(pool, arena, [&](int32_t corner, const Reach& rows, const Reach& columns, int8_t* out) {
    Row::fill(INT8_MIN, channels, best);
    for_each_tap(pool, arena, corner, rows, columns,
                 [&](const int8_t* levels) { Row::keep_largest(levels, channels, best); });
    Row::copy(best, channels, out);
  });
}

}  // namespace wick::micro
