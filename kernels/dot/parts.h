// How products are cut up for the caches and the threads.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/core/parallel.h"
#include "kernels/dot/kernel.h"

namespace wick::dot {

/// For parallel_for(): that of a product of some rows with some weights.
size_t cost_of(uint64_t rows, uint64_t weights);

/// Each part is some lines by some columns of one product.
class Parts {
 public:
  struct Work {
    size_t count;                        ///< Of products, which are all alike.
    size_t lines, rows, columns, terms;  ///< `rows` are those of one line.
  };
  struct Part {
    size_t index, line, lines, column, columns;
  };

  /// For weights that are packed already. A part's lines fit the cache, and are a multiple of `unit`.
  static Parts by_input(const Context& ctx, const Kernel& kernel, const Work& work, size_t bytes_per_line,
                        size_t unit);
  /// For weights that each thread packs as it goes, `block` columns at a time, in panels of `unit`.
  static Parts by_weights(const Context& ctx, const Work& work, size_t block, size_t unit);

  size_t most_lines() const { return lines_; }

  /// Calls `body(part, follows, thread)` on the context's threads. `follows` says that the thread's last part
  /// had the same lines.
  template <class Body>
  void run(const Context& ctx, const Body& body) const {
    const size_t across = divide_up(work_.columns, columns_);
    const size_t down = divide_up(work_.lines, lines_);
    const size_t cost = cost_of(uint64_t{lines_} * work_.rows, uint64_t{columns_} * (work_.terms + 1));
    parallel_for(ctx, work_.count * down * across, cost, [&](size_t begin, size_t end, size_t thread) {
      for (size_t i = begin; i < end; ++i) {
        const size_t line = i % down * lines_;
        const size_t column = i / down % across * columns_;
        body(Part{i / across / down, line, std::min(lines_, work_.lines - line), column,
                  std::min(columns_, work_.columns - column)},
             i > begin && column > 0 && down == 1, thread);
      }
    });
  }

 private:
  Parts(const Work& work, size_t lines, size_t columns) : work_(work), lines_(lines), columns_(columns) {}

  Work work_;
  size_t lines_, columns_;
};

/// Scratch for each thread, on cache lines of its own.
class ThreadScratch {
 public:
  ThreadScratch() = default;
  ThreadScratch(Context& ctx, uint64_t bytes, uint64_t shared_bytes = 0);
  /// `bytes` is the same as at first. The shared bytes follow those of the last thread.
  uint8_t* of(const Context& ctx, size_t thread, uint64_t bytes) const;

 private:
  Context::ScratchArray<uint8_t> bytes_;
};

/// Far more than any scratch can be, and a few such counts add up without wrapping.
constexpr uint64_t capped_product(uint64_t count, uint64_t times) {
  return times == 0 ? 0 : std::min(count, (uint64_t{1} << 59) / times) * times;
}

}  // namespace wick::dot
