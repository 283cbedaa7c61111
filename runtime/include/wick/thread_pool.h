#pragma once

#include <cstddef>

#include <wick/export.h>

struct pthreadpool;

namespace wick {

/// The threads that kernels and delegates share.
class WICK_API ThreadPool {
 public:
  using Task = void (*)(void* context, size_t thread, size_t index);

  /// The number of threads, the caller's included.
  virtual size_t size() const = 0;
  /// Calls `task` once for each index below `count`, and returns when all calls have. Two calls that
  /// overlap never have the same `thread`, which is below size().
  virtual void run(Task task, void* context, size_t count) = 0;
  /// The same threads as a pthreadpool, or null. A delegate asks in every run in which it uses them.
  virtual pthreadpool* handle() { return nullptr; }
  /// Called when a run ends, so that idle threads can stop spinning.
  virtual void rest() {}

 protected:
  ~ThreadPool() = default;
};

}  // namespace wick
