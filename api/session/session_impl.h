#pragma once

#include <atomic>
#include <map>
#include <optional>

#include <wick/model.h>

#include "api/attempt.h"
#include "api/session/method_loader.h"
#include "api/session/saved_state.h"
#include "api/session/shared_state.h"
#include "api/session/turn.h"
#include "api/threads/worker_pool.h"

namespace wick {

// It would otherwise be exported with its Session.
class __attribute__((visibility("hidden"))) Session::Impl {
 public:
  explicit Impl(std::shared_ptr<SharedModel> model)
      : model_(std::move(model)), shared_state_(model_->files, model_->shared_state) {}

  Status set_up(const SessionOptions& options, Diagnostic& diag);

  /// Calls `Status step(Impl&, Diagnostic&)` in a turn of its own.
  template <class Step>
  static Result<void> in_turn(Impl* self, Step step) {
    return attempt([&](Diagnostic& diag) {
      WICK_CHECK(diag, self != nullptr, InvalidArgument, "this object has been moved from");
      const Turn turn(self->busy_);
      WICK_TRY(turn.check(diag));
      return step(*self, diag);
    });
  }

  /// Calls `Status step(LoadedMethod&, Diagnostic&)`.
  template <class Step>
  static Result<void> with_method(Impl* self, std::string_view name, Step step) {
    return in_turn(self, [&](Impl& impl, Diagnostic& diag) {
      LoadedMethod* method = nullptr;
      WICK_TRY(impl.find_or_load(name, method, diag));
      return step(*method, diag);
    });
  }

  /// The same as a run that can be cancelled.
  template <class Step>
  static Result<Outputs> run(Impl* self, std::string_view name, Step step);

  /// Calls `Status step(State&, Diagnostic&)`.
  template <class Step>
  static Result<void> with_state(Impl* self, std::string_view name, Step step) {
    return with_method(self, name, [&](LoadedMethod& method, Diagnostic& diag) {
      State* state = nullptr;
      WICK_TRY(method.find_state(state, diag));
      return step(*state, diag);
    });
  }

  const std::shared_ptr<SharedModel>& model() const { return model_; }
  const SharedState& shared_state() const { return shared_state_; }
  size_t thread_count() const { return threads_ != nullptr ? threads_->size() : 1; }
  bool cancel() { return !stopped_.exchange(true); }

  Status reset(Diagnostic& diag);
  Status clone(std::unique_ptr<Impl>& twin, Diagnostic& diag);
  Status find_state_memory(StateMemory& memory, Diagnostic& diag);
  Status restore(const fb::SavedSession& saved, Diagnostic& diag);
  void release_memory();

 private:
  Status find_or_load(std::string_view name, LoadedMethod*& found, Diagnostic& diag);
  /// Loads the method, and gives those of its buffers that no other method has.
  Status find_own_buffers(std::string_view name, std::vector<Span<uint8_t>>& buffers, Diagnostic& diag);

  std::shared_ptr<SharedModel> model_;
  SharedState shared_state_;
  std::optional<WorkerPool> own_threads_;
  ThreadPool* threads_ = nullptr;
  Tracer* tracer_ = nullptr;
  std::atomic<bool> busy_{false};
  std::atomic<bool> stopped_{true};
  // Last, as they borrow from the rest.
  std::map<std::string_view, std::unique_ptr<LoadedMethod>> methods_;
};

}  // namespace wick
