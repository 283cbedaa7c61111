#pragma once

#include <cstddef>

#include <wick/thread_pool.h>

namespace wick {

inline constexpr size_t kMaxThreads = 256;

/// The performance cores, or the CPUs in the calling thread's affinity mask if those are fewer.
size_t default_thread_count();

/// A ThreadPool on pthreadpool. Its threads start when they are first needed; if the system has none to
/// give, the caller does all the work.
class WorkerPool final : public ThreadPool {
 public:
  explicit WorkerPool(size_t size) : size_(size) {}
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;
  ~WorkerPool();

  size_t size() const override { return size_; }
  void run(Task task, void* context, size_t count) override;
  pthreadpool* handle() override;
  void rest() override;

 private:
  size_t size_;
  pthreadpool* pool_ = nullptr;
  bool started_ = false;
  bool spinning_ = false;
};

}  // namespace wick
