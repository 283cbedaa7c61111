// What a Session does with state: listing, setting, resetting, cloning and saving it.
#include <cstring>

#include "api/session/session_impl.h"
#include "runtime/file/flatbuffer.h"

namespace wick {

Status Session::Impl::find_own_buffers(std::string_view name, std::vector<Span<uint8_t>>& buffers,
                                       Diagnostic& diag) {
  LoadedMethod* method = nullptr;
  State* state = nullptr;
  WICK_TRY(find_or_load(name, method, diag));
  WICK_TRY(method->find_state(state, diag));
  buffers = state->memory_outside(shared_state_.memory());
  return Status::Ok;
}

Status Session::Impl::find_state_memory(StateMemory& memory, Diagnostic& diag) {
  for (const auto& [name, method] : methods_) {
    std::vector<Span<uint8_t>> buffers;
    WICK_TRY(find_own_buffers(name, buffers, diag));
    if (!buffers.empty()) memory.methods.push_back({name, std::move(buffers)});
  }
  memory.shared = shared_state_.memory();
  return Status::Ok;
}

Status Session::Impl::reset(Diagnostic& diag) {
  // Nothing changes until nothing can fail.
  std::vector<State*> states;
  for (const auto& [name, method] : methods_) WICK_TRY(method->find_state(states.emplace_back(), diag));
  for (State* state : states) state->reset(shared_state_);
  shared_state_.reset();
  return Status::Ok;
}

Status Session::Impl::clone(std::unique_ptr<Impl>& twin, Diagnostic& diag) {
  StateMemory memory;
  WICK_TRY(find_state_memory(memory, diag));
  SessionOptions options;
  options.threads = thread_count();
  options.thread_pool = own_threads_.has_value() ? nullptr : threads_;
  twin = std::make_unique<Impl>(model_);
  WICK_TRY(twin->set_up(options, diag));
  if (!memory.shared.empty()) {
    WICK_TRY(twin->shared_state_.start(diag));
    copy_sparsely(memory.shared, twin->shared_state_.memory());
  }
  for (const StateMemory::OfMethod& method : memory.methods) {
    std::vector<Span<uint8_t>> buffers;
    WICK_TRY(twin->find_own_buffers(method.name, buffers, diag));
    for (size_t i = 0; i < buffers.size(); ++i) copy_sparsely(method.buffers[i], buffers[i]);
  }
  return Status::Ok;
}

Status Session::Impl::restore(const fb::SavedSession& saved, Diagnostic& diag) {
  constexpr char kDamaged[] = "the saved session is damaged: ";
  std::vector<std::pair<const fb::SavedBuffer*, Span<uint8_t>>> writes;
  if (saved.shared() != nullptr) {
    WICK_TRY(shared_state_.start(diag));
    writes.emplace_back(saved.shared(), shared_state_.memory());
  }
  const Tables<fb::SavedMethod> methods(saved.methods());
  WICK_CHECK(diag, methods.size() <= model_->files.program().method_count(), InvalidArgument,
             "{}it has {} methods", kDamaged, methods.size());
  for (const fb::SavedMethod& method : methods) {
    std::vector<Span<uint8_t>> buffers;
    WICK_TRY(find_own_buffers(text_of(method.name()), buffers, diag));
    const Tables<fb::SavedBuffer> contents(method.buffers());
    WICK_CHECK(diag, contents.size() == buffers.size(), InvalidArgument, "{}'{}' has {} buffers, and not {}",
               kDamaged, text_of(method.name()), contents.size(), buffers.size());
    for (size_t i = 0; i < buffers.size(); ++i) writes.emplace_back(&contents[i], buffers[i]);
  }
  for (const auto& [contents, memory] : writes)
    WICK_TRY_AT(diag, check_fit(*contents, memory, diag), "{}", kDamaged);
  WICK_TRY(reset(diag));
  for (const auto& [contents, memory] : writes) restore_buffer(*contents, memory);
  return Status::Ok;
}

Result<std::vector<StateBuffer>> Session::state(std::string_view method) {
  std::vector<StateBuffer> buffers;
  const Result<void> listed = Impl::with_state(impl_.get(), method, [&](State& state, Diagnostic& /*diag*/) {
    buffers = state.list();
    return Status::Ok;
  });
  if (!listed) return listed.error();
  return buffers;
}

Result<void> Session::set_state(std::string_view method, size_t index, const TensorView& value) {
  return Impl::with_state(impl_.get(), method, [&](State& state, Diagnostic& diag) {
    WICK_TRY_AT(diag, state.write(index, value, diag), "state buffer {} of '{}' ", index, method);
    return Status::Ok;
  });
}

Result<void> Session::reset_state(std::string_view method) {
  return Impl::with_state(impl_.get(), method, [&](State& state, Diagnostic& /*diag*/) {
    state.reset(impl_->shared_state());
    return Status::Ok;
  });
}

Result<void> Session::reset() {
  return Impl::in_turn(impl_.get(), [](Impl& impl, Diagnostic& diag) { return impl.reset(diag); });
}

Result<Session> Session::clone() {
  std::unique_ptr<Impl> twin;
  const Result<void> cloned =
      Impl::in_turn(impl_.get(), [&](Impl& impl, Diagnostic& diag) { return impl.clone(twin, diag); });
  if (!cloned) return cloned.error();
  return Session(std::move(twin));
}

Result<std::vector<uint8_t>> Session::save() {
  std::vector<uint8_t> saved;
  const Result<void> written = Impl::in_turn(impl_.get(), [&](Impl& impl, Diagnostic& diag) {
    StateMemory memory;
    WICK_TRY(impl.find_state_memory(memory, diag));
    return save_state(memory, impl.model()->files.fingerprint(), saved, diag);
  });
  if (!written) return written.error();
  return saved;
}

Result<void> Session::restore(Bytes saved) {
  return Impl::in_turn(impl_.get(), [&](Impl& impl, Diagnostic& diag) {
    std::vector<uint8_t> aligned;
    if (!is_aligned(saved.data(), 8)) saved = aligned = {saved.begin(), saved.end()};
    const fb::SavedSession* root = nullptr;
    WICK_TRY(open_saved_state(saved, impl.model()->files.fingerprint(), root, diag));
    return impl.restore(*root, diag);
  });
}

}  // namespace wick
