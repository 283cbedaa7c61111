#include <utility>

#include "api/session/session_impl.h"
#include "api/threads/cores.h"
#include "runtime/file/program_internals.h"

namespace wick {
namespace {

// The time in which a run can be cancelled. The flag is set at all other times, so that a late cancel finds
// nothing to change, and one exchange decides between a cancel and the end of the run.
class Cancellable {
 public:
  explicit Cancellable(std::atomic<bool>& stopped) : stopped_(stopped) { stopped_ = false; }
  Cancellable(const Cancellable&) = delete;
  Cancellable& operator=(const Cancellable&) = delete;
  ~Cancellable() { stopped_ = true; }

  Status finish(std::string_view method, Diagnostic& diag) {
    WICK_CHECK(diag, !stopped_.exchange(true), Cancelled, "the run of '{}' was cancelled at its end", method);
    return Status::Ok;
  }

 private:
  std::atomic<bool>& stopped_;
};

// A constant method has none.
bool has_instructions(MethodInfo method) {
  const Tables<fb::Chain> chains = tables_of(ProgramInternals::root(method).chains());
  return chains.size() > 0 && tables_of(chains[0].instructions()).size() > 0;
}

}  // namespace

Status Session::Impl::set_up(const SessionOptions& options, Diagnostic& diag) {
  tracer_ = options.tracer;
  if (const Session* other = options.share_state_with) {
    WICK_CHECK(diag, other->impl_ != nullptr, InvalidArgument, "share_state_with has been moved from");
    WICK_TRY(shared_state_.join(other->impl_->shared_state_, diag));
  }
  threads_ = options.thread_pool;
  if (threads_ != nullptr) return Status::Ok;
  WICK_CHECK(diag, options.threads <= kMaxThreads, InvalidArgument,
             "{} threads were asked for, but the limit is {}.\nAsk for no more than the CPU has cores.",
             options.threads, kMaxThreads);
  const size_t count = options.threads > 0 ? options.threads : default_thread_count();
  if (count > 1) threads_ = &own_threads_.emplace(count);
  return Status::Ok;
}

template <class Step>
Result<Session::Outputs> Session::Impl::run(Impl* self, std::string_view name, Step step) {
  Outputs outputs;
  const Result<void> ran = in_turn(self, [&](Impl& impl, Diagnostic& diag) {
    Cancellable cancellable(impl.stopped_);
    LoadedMethod* method = nullptr;
    WICK_TRY(impl.find_or_load(name, method, diag));
    WICK_TRY(step(*method, diag));
    outputs = method->outputs();
    return cancellable.finish(name, diag);
  });
  if (!ran) return ran.error();
  return outputs;
}

Status Session::Impl::find_or_load(std::string_view name, LoadedMethod*& found, Diagnostic& diag) {
  if (const auto loaded = methods_.find(name); loaded != methods_.end()) {
    found = loaded->second.get();
    return Status::Ok;
  }
  MethodInfo info;
  WICK_TRY(model_->files.program().find_method(name, info, diag));
  MethodConfig config;
  config.threads = threads_;
  config.cancelled = &stopped_;
  config.tracer = tracer_;
  WICK_TRY(shared_state_.lend(info, config, diag));
  if (own_threads_.has_value() && has_instructions(info)) own_threads_->start();
  std::unique_ptr<LoadedMethod> method;
  const Status status = wick::load_method(*model_, info, config, method, diag);
  if (threads_ != nullptr) threads_->rest();
  WICK_TRY(status);
  found = method.get();
  methods_.emplace(info.name(), std::move(method));
  return Status::Ok;
}

void Session::Impl::release_memory() {
  for (const auto& [name, method] : methods_) method->release_memory();
}

Result<Session> Model::session(const SessionOptions& options) const {
  std::unique_ptr<Session::Impl> impl;
  const Result<void> created = attempt([&](Diagnostic& diag) {
    WICK_CHECK(diag, shared_ != nullptr, InvalidArgument, "this object has been moved from");
    impl = std::make_unique<Session::Impl>(shared_);
    return impl->set_up(options, diag);
  });
  if (!created) return created.error();
  return Session(std::move(impl));
}

Session::Session(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Session::Session(Session&& other) noexcept = default;
Session& Session::operator=(Session&& other) noexcept = default;
Session::~Session() = default;

Result<Session::Outputs> Session::run(std::string_view method, Span<const ValueView> inputs) {
  return Impl::run(impl_.get(), method,
                   [&](LoadedMethod& loaded, Diagnostic& diag) { return loaded.run(inputs, diag); });
}

Result<Session::Outputs> Session::run_by_name(std::string_view method, Span<const NamedInput> inputs) {
  return Impl::run(impl_.get(), method,
                   [&](LoadedMethod& loaded, Diagnostic& diag) { return loaded.run_by_name(inputs, diag); });
}

Result<void> Session::bind_output(std::string_view method, size_t index, Span<uint8_t> buffer) {
  return Impl::with_method(impl_.get(), method, [&](LoadedMethod& loaded, Diagnostic& diag) {
    WICK_TRY_AT(diag, loaded.bind_output(index, buffer, diag), "output {} of '{}' ", index, method);
    return Status::Ok;
  });
}

Result<void> Session::release_memory() {
  return Impl::in_turn(impl_.get(), [](Impl& impl, Diagnostic& /*diag*/) {
    impl.release_memory();
    return Status::Ok;
  });
}

bool Session::cancel() { return impl_ != nullptr && impl_->cancel(); }

Result<void> Session::load_method(std::string_view method) {
  return Impl::with_method(impl_.get(), method,
                           [](LoadedMethod& /*loaded*/, Diagnostic& /*diag*/) { return Status::Ok; });
}

Result<std::string> Session::not_optimized_because(std::string_view method) {
  std::string reason;
  const Result<void> found =
      Impl::with_method(impl_.get(), method, [&](LoadedMethod& loaded, Diagnostic& /*diag*/) {
        reason = loaded.not_optimized_because;
        return Status::Ok;
      });
  if (!found) return found.error();
  return reason;
}

Model Session::model() const { return Model(impl_ != nullptr ? impl_->model() : nullptr); }

size_t Session::thread_count() const { return impl_ != nullptr ? impl_->thread_count() : 0; }

}  // namespace wick
