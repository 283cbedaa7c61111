#include "kernels/core/parallel.h"

#include <algorithm>

namespace wick {

void parallel_ranges(const Context& ctx, size_t count, size_t work_per_item, RangeTask task,
                     const void* body) {
  if (count == 0) return;
  // A few tasks for each thread, so that one that starts late or runs on a slow core holds nobody up.
  constexpr size_t kTasksPerThread = 4;
  const size_t threads = ctx.thread_count();
  const size_t items_per_task = std::max<size_t>(kWorkPerTask / std::max<size_t>(work_per_item, 1), 1);
  size_t tasks = threads > 1 ? std::min(count / items_per_task, threads * kTasksPerThread) : 1;
  if (tasks <= 1) return task(body, 0, count, 0);
  if (tasks > threads) tasks -= tasks % threads;

  struct Split {
    RangeTask task;
    const void* body;
    size_t share, remainder;
    size_t start(size_t index) const { return index * share + std::min(index, remainder); }
  } split{task, body, count / tasks, count % tasks};
  ctx.threads()->run(
      [](void* erased, size_t thread, size_t index) {
        const auto& work = *static_cast<const Split*>(erased);
        work.task(work.body, work.start(index), work.start(index + 1), thread);
      },
      &split, tasks);
}

}  // namespace wick
