#pragma once

#include <cstddef>
#include <cstdint>
#include <new>
#include <type_traits>

#include <wick/memory.h>
#include <wick/thread_pool.h>

#include "runtime/message.h"
#include "runtime/tensor.h"

namespace wick {

class Context;
class PackStore;
struct FastLoops;

/// What a prepare step leaves for the runs that follow it: a closure, and its need for scratch.
struct Plan {
  static constexpr size_t kCapacity = 32 + 16 * sizeof(void*);

  Status (*run)(const void* closure, Context& ctx) = nullptr;
  size_t scratch_bytes = 0;
  alignas(8) unsigned char closure[kCapacity];
};

/// What an operator or a delegate can ask of the method that calls it.
///
/// An operator is a function that does the prepare step. It checks its arguments without reading
/// tensor data, resizes its outputs, and ends with `return ctx.then(run_step)`. It is called again
/// only after one of its arguments has changed in shape, storage or value.
class Context {
 public:
  Context(Diagnostic& diag, Scratch* scratch, ThreadPool* threads, const FastLoops* fast_loops)
      : diag_(&diag), scratch_source_(scratch), threads_(threads), fast_loops_(fast_loops) {}

  /// Sets the shape of an output. Only an operator with kDataDependent may do so in its run step.
  Status resize(Tensor& out, const Shape& shape);

  /// Prepare step: asks for `count` more elements of scratch, and returns their handle. The
  /// contents do not last from one run to the next.
  template <class T>
  struct ScratchArray {
    size_t offset = 0;
  };
  template <class T>
  ScratchArray<T> reserve(size_t count, size_t copies = 1) {
    static_assert(alignof(T) <= kAlignment);
    return {reserve_bytes(count, copies, sizeof(T))};
  }
  /// Run step: the memory behind a handle.
  template <class T>
  T* operator[](ScratchArray<T> array) const {
    return reinterpret_cast<T*>(scratch_ + array.offset);
  }

  /// Ends the prepare step. `run` is called as `run(Context&)` on every run, and may return a Status.
  /// Capture tensors by reference and all else by value: the prepare step's locals are gone by then.
  template <class Run>
  Status then(const Run& run) {
    static_assert(sizeof(Run) <= Plan::kCapacity && alignof(Run) <= 8, "capture less, or in narrower types");
    static_assert(std::is_trivially_destructible_v<Run>);
    new (plan_->closure) Run(run);
    plan_->run = [](const void* closure, Context& ctx) {
      if constexpr (std::is_void_v<std::invoke_result_t<const Run&, Context&>>) {
        (*static_cast<const Run*>(closure))(ctx);
        return Status::Ok;
      } else {
        return (*static_cast<const Run*>(closure))(ctx);
      }
    };
    return Status::Ok;
  }

  /// The same in both steps, so it can size per-thread scratch.
  size_t thread_count() const { return threads_ != nullptr ? threads_->size() : 1; }
  ThreadPool* threads() const { return threads_; }
  /// Null if the caller passed none.
  const FastLoops* fast_loops() const { return fast_loops_; }

  /// Null if weights cannot be packed, as on firmware.
  PackStore* packs() const { return packs_; }
  void set_packs(PackStore* packs) { packs_ = packs; }

  /// For random operators: a number that differs on every call, for as long as the method lives.
  uint64_t next_seed() { return random_state_ != nullptr ? ++*random_state_ : 0; }
  void set_random_state(uint64_t* state) { random_state_ = state; }

  /// For the next run step, if it is enough.
  void lend_scratch(Span<uint8_t> memory) { lent_scratch_ = memory; }

  friend Diagnostic& diagnostic_of(Context& ctx) { return *ctx.diag_; }

 private:
  friend class Call;

  size_t reserve_bytes(size_t count, size_t copies, size_t element_bytes);

  Diagnostic* diag_;
  Scratch* scratch_source_;
  Span<uint8_t> lent_scratch_;
  ThreadPool* threads_;
  const FastLoops* fast_loops_;
  PackStore* packs_ = nullptr;
  uint64_t* random_state_ = nullptr;
  Plan* plan_ = nullptr;  // Null during a run step.
  uint8_t* scratch_ = nullptr;
};

}  // namespace wick
