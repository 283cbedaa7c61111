#pragma once

#include <cstddef>

#include "runtime/context.h"

namespace wick {

/// Less work than this, counted in simple operations on one element, is not worth a hand-off.
inline constexpr size_t kWorkPerTask = 32768;

using RangeTask = void (*)(const void* body, size_t begin, size_t end, size_t thread);
void parallel_ranges(const Context& ctx, size_t count, size_t work_per_item, RangeTask task,
                     const void* body);

/// Calls `body(begin, end, thread)` on ranges that cover [0, count), on several threads if there is
/// enough work. `thread` is below ctx.thread_count(), and picks per-thread scratch. The body must not
/// write a message or call parallel_for().
template <class Body>
void parallel_for(const Context& ctx, size_t count, size_t work_per_item, const Body& body) {
  const RangeTask task = [](const void* erased, size_t begin, size_t end, size_t thread) {
    (*static_cast<const Body*>(erased))(begin, end, thread);
  };
  parallel_ranges(ctx, count, work_per_item, task, &body);
}

}  // namespace wick
