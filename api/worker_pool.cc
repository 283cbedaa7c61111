#include "api/worker_pool.h"

#include <cpuinfo.h>
#include <pthread.h>
#include <pthreadpool.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <mutex>
#include <utility>

namespace wick {
namespace {

// Work is split evenly, so one of these would keep the faster cores waiting.
bool is_efficiency_core(const cpuinfo_core& core) {
  switch (core.uarch) {
    case cpuinfo_uarch_cortex_a5:
    case cpuinfo_uarch_cortex_a7:
    case cpuinfo_uarch_cortex_a32:
    case cpuinfo_uarch_cortex_a35:
    case cpuinfo_uarch_cortex_a53:
    case cpuinfo_uarch_cortex_a55r0:
    case cpuinfo_uarch_cortex_a55:
    case cpuinfo_uarch_cortex_a510:
    case cpuinfo_uarch_cortex_a520:
    case cpuinfo_uarch_mistral:
    case cpuinfo_uarch_tempest:
    case cpuinfo_uarch_thunder:
    case cpuinfo_uarch_icestorm:
    case cpuinfo_uarch_blizzard:
    case cpuinfo_uarch_sawtooth:
    case cpuinfo_uarch_tupai_sawtooth:
    case cpuinfo_uarch_tahiti_sawtooth:
    case cpuinfo_uarch_coll_sawtooth: return true;
    default: return false;
  }
}

size_t performance_cores() {
  if (!cpuinfo_initialize()) return static_cast<size_t>(std::max(sysconf(_SC_NPROCESSORS_ONLN), 1L));
  const cpuinfo_core* cores = cpuinfo_get_cores();
  const size_t all = cpuinfo_get_cores_count();
  const auto slow = static_cast<size_t>(std::count_if(cores, cores + all, is_efficiency_core));
  return slow < all ? all - slow : all;
}

size_t allowed_cpus() {
#ifdef __linux__
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof(mask), &mask) == 0) return static_cast<size_t>(CPU_COUNT(&mask));
#endif
  return kMaxThreads;
}

// pthreadpool_create() waits for ever for a thread that failed to start, so a rehearsal comes first.
bool can_start_threads(size_t count) {
  const auto wait_at_gate = [](void* gate) -> void* {
    const std::scoped_lock lock(*static_cast<std::mutex*>(gate));
    return nullptr;
  };
  pthread_t threads[kMaxThreads];
  size_t started = 0;
  std::mutex gate;
  gate.lock();
  while (started < std::min(count, kMaxThreads) &&
         pthread_create(&threads[started], nullptr, wait_at_gate, &gate) == 0) {
    ++started;
  }
  gate.unlock();
  for (size_t i = 0; i < started; ++i) pthread_join(threads[i], nullptr);
  return started == count;
}

}  // namespace

size_t default_thread_count() {
  return std::clamp<size_t>(std::min(performance_cores(), allowed_cpus()), 1, kMaxThreads);
}

WorkerPool::~WorkerPool() { pthreadpool_destroy(pool_); }

pthreadpool* WorkerPool::handle() {
  if (!std::exchange(started_, true) && size_ > 1 && can_start_threads(size_ - 1)) {
    pool_ = pthreadpool_create(size_);
  }
  spinning_ = pool_ != nullptr;
  return pool_;
}

void WorkerPool::run(Task task, void* context, size_t count) {
  // No PTHREADPOOL_FLAG_DISABLE_DENORMALS: PyTorch keeps them. XNNPACK's use of it ends with its jobs.
  pthreadpool_parallelize_1d_with_thread(count > 1 ? handle() : nullptr, task, context, count, 0);
}

void WorkerPool::rest() {
  if (!std::exchange(spinning_, false)) return;
  // Workers sleep after a job with this flag. It has to be large enough to reach them.
  const auto do_nothing = [](void* /*context*/, size_t /*index*/) {};
  pthreadpool_parallelize_1d(pool_, do_nothing, nullptr, size_, PTHREADPOOL_FLAG_YIELD_WORKERS);
}

}  // namespace wick
