#include "kernels/dot/parts.h"

#include <algorithm>

namespace wick::dot {

size_t cost_of(uint64_t rows, uint64_t weights) {
  // Multiply-adds go several to the cycle, but a few rows wait for memory.
  const uint64_t cost =
      std::clamp<uint64_t>(rows, 8, 8 * kWorkPerTask) * std::min<uint64_t>(weights, kWorkPerTask) / 8;
  return static_cast<size_t>(std::min<uint64_t>(cost, kWorkPerTask));
}

Parts Parts::by_input(const Context& ctx, const Kernel& kernel, const Work& work, size_t bytes_per_line,
                      size_t unit) {
  // A block of the input stays in the second-level cache while the panels pass by it.
  constexpr size_t kBlockBytes = 196608;
  const size_t threads = ctx.thread_count();
  const size_t strip = kernel.tile.columns;
  // Each panel writes a little of every row. If the weights are few, it pays to keep those in the cache too.
  const bool has_few_weights = uint64_t{work.columns} * work.terms < kBlockBytes / sizeof(float);
  const uint64_t per_line = bytes_per_line + (has_few_weights ? uint64_t{work.rows} * work.columns * 4 : 0);
  size_t line_parts = divide_up(work.lines, std::max(static_cast<size_t>(kBlockBytes / per_line), unit));
  size_t column_parts = 1;
  if (threads > 1) {
    // The threads divide the larger operand, and each reads all of the other.
    const bool by_lines = (work.lines >= threads && uint64_t{work.lines} * work.rows > work.columns) ||
                          work.columns < threads * strip;
    line_parts = by_lines ? round_up(line_parts, threads) : line_parts;
    column_parts = by_lines ? 1 : 4 * threads;
  }
  return {work, round_up(divide_up(work.lines, line_parts), unit),
          round_up(divide_up(work.columns, column_parts), strip)};
}

Parts Parts::by_weights(const Context& ctx, const Work& work, size_t block, size_t unit) {
  const size_t threads = ctx.thread_count();
  size_t column_parts = divide_up(work.columns, block);
  size_t line_parts = 1;
  const size_t parts = work.count * column_parts;
  if (parts < 4 * threads && parts % threads != 0) {
    // Cutting the lines makes each thread pack all weights, and cutting the columns read all of the input.
    if (work.lines > work.columns) {
      line_parts = threads;
    } else {
      column_parts = round_up(column_parts, threads);
    }
  }
  return {work, round_up(divide_up(work.lines, line_parts), 2),
          round_up(divide_up(work.columns, column_parts), unit)};
}

ThreadScratch::ThreadScratch(Context& ctx, uint64_t bytes, uint64_t shared_bytes) {
  if (bytes + shared_bytes == 0) return;
  // Too large a request saturates, and so fails.
  const auto padded = [](uint64_t count) {
    return static_cast<size_t>(std::min<uint64_t>(count, SIZE_MAX / 2)) + kCacheLine;
  };
  bytes_ = ctx.reserve<uint8_t>(padded(bytes), ctx.thread_count());
  ctx.reserve<uint8_t>(padded(shared_bytes));
}

uint8_t* ThreadScratch::of(const Context& ctx, size_t thread, uint64_t bytes) const {
  uint8_t* start = ctx[bytes_];
  return start + (kCacheLine - reinterpret_cast<uintptr_t>(start) % kCacheLine) % kCacheLine +
         thread * round_up(static_cast<size_t>(bytes), kCacheLine);
}

}  // namespace wick::dot
