#include <cstdlib>
#include <cstring>
#include <string>

#include "api/attempt.h"
#include "api/c/model.h"
#include "api/c/values.h"
#include "api/session/turn.h"

namespace wick::c {
namespace {

// What the results of one method's calls point to.
struct Results {
  const DescribedModel::Signature* signature = nullptr;
  std::vector<wick_value> outputs;
  std::vector<ValueView> state_views;
  std::vector<wick_value> state;
};

class OpenSession {
 public:
  OpenSession(ModelHandle model, Session started) : session(std::move(started)), model_(std::move(model)) {}

  const ModelHandle& model() const { return model_; }

  Result<void> run(const char* method, Span<const wick_value> inputs, Span<const wick_value>& outputs) {
    const Result<Results*> results = results_of(method);
    if (!results) return results.error();
    Result<void> read = attempt([&](Diagnostic& diag) { return read_inputs(method, inputs, diag); });
    if (!read) return read;
    const Result<Session::Outputs> values = session.run_by_name(method, inputs_);
    if (!values) return values.error();
    const std::vector<wick_value_info>& infos = (*results)->signature->outputs.infos;
    for (size_t i = 0; i < infos.size(); ++i)
      (*results)->outputs[i] = value_of((*values)[i], infos[i].declared.name);
    outputs = (*results)->outputs;
    return {};
  }

  Result<void> list_state(const char* method, Span<const wick_value>& buffers) {
    const Result<Results*> found = results_of(method);
    if (!found) return found.error();
    Results& results = **found;
    if (results.state.empty()) {
      const Result<std::vector<StateBuffer>> state = session.state(method);
      if (!state) return state.error();
      results.state_views.reserve(state->size());
      results.state.reserve(state->size());
      for (const auto& [name, tensor] : *state)
        results.state.push_back(
            value_of(results.state_views.emplace_back(tensor), name.empty() ? "" : name.data()));
    }
    buffers = results.state;
    return {};
  }

  Session session;
  std::atomic<bool> busy{false};  // The session's own flag does not cover the members below.

 private:
  Result<Results*> results_of(const char* method) {
    if (method == nullptr) return null_argument("method");
    if (const auto known = results_.find(method); known != results_.end()) return &known->second;
    const Result<const DescribedModel::Signature*> signature = model_->signature(method);
    if (!signature) return signature.error();
    Results results{*signature, std::vector<wick_value>((*signature)->outputs.infos.size()), {}, {}};
    return &results_.emplace(method, std::move(results)).first->second;
  }

  Status read_inputs(const char* method, Span<const wick_value> inputs, Diagnostic& diag) {
    inputs_.clear();
    for (size_t i = 0; i < inputs.size(); ++i) {
      NamedInput& input = inputs_.emplace_back();
      if (inputs[i].name != nullptr) input.name = inputs[i].name;
      WICK_TRY_AT(diag, read_value(inputs[i], input.value, diag), "input {} of '{}' ", i, method);
    }
    return Status::Ok;
  }

  ModelHandle model_;
  std::vector<NamedInput> inputs_;
  std::map<std::string, Results, std::less<>> results_;
};

using SessionHandle = std::unique_ptr<OpenSession>;
const HandleType kSessionType{"wick_session", destroy<SessionHandle>};

// Calls `Result<void> step(OpenSession&)`, unless another thread is in such a call.
template <class Step>
wick_status in_turn(wick_session* handle, Step step) {
  return with_object<SessionHandle>(kSessionType, handle, [&](const SessionHandle& open) -> Result<void> {
    const Turn turn(open->busy);
    Result<void> granted = attempt([&](Diagnostic& diag) { return turn.check(diag); });
    return granted ? step(*open) : granted;
  });
}

template <class Step>
wick_status with_method(wick_session* handle, const char* method, Step step) {
  return in_turn(handle, [&](OpenSession& open) -> Result<void> {
    if (method == nullptr) return null_argument("method");
    return step(open.session);
  });
}

Result<void> give_session(const ModelHandle& model, Result<Session> session, wick_session** handle) {
  if (!session) return session.error();
  return give_handle(kSessionType, std::make_unique<OpenSession>(model, *std::move(session)), handle);
}

// A failure leaves an empty list. `Result<void> step(OpenSession&, Span<const wick_value>&)` makes it.
template <class Step>
wick_status give_list(wick_session* handle, const wick_value** values, size_t* count, Step step) {
  Span<const wick_value> list;
  const wick_status status = in_turn(handle, [&](OpenSession& open) { return step(open, list); });
  if (values != nullptr) *values = list.data();
  if (count != nullptr) *count = list.size();
  return status;
}

}  // namespace
}  // namespace wick::c

using namespace wick;
using namespace wick::c;

wick_status wick_session_create(const wick_model* model, size_t threads, wick_session** session) {
  if (session != nullptr) *session = nullptr;
  return with_object<ModelHandle>(kModelType, model, [&](const ModelHandle& described) -> Result<void> {
    if (session == nullptr) return null_argument("session");
    SessionOptions options;
    options.threads = threads;
    return give_session(described, described->model().session(options), session);
  });
}

wick_status wick_session_clone(wick_session* session, wick_session** clone) {
  if (clone != nullptr) *clone = nullptr;
  return in_turn(session, [&](OpenSession& open) -> Result<void> {
    if (clone == nullptr) return null_argument("clone");
    return give_session(open.model(), open.session.clone(), clone);
  });
}

wick_status wick_session_free(wick_session* session) {
  return guarded([&] { return close_handle(kSessionType, session); });
}

wick_status wick_session_load_method(wick_session* session, const char* method) {
  return with_method(session, method, [&](Session& own) { return own.load_method(method); });
}

wick_status wick_session_run(wick_session* session, const char* method, const wick_value* inputs,
                             size_t input_count, const wick_value** outputs, size_t* output_count) {
  return give_list(session, outputs, output_count, [&](OpenSession& open, auto& list) -> Result<void> {
    if (inputs == nullptr && input_count > 0) return null_argument("inputs");
    return open.run(method, {inputs, input_count}, list);
  });
}

wick_status wick_session_bind_output(wick_session* session, const char* method, size_t index, void* data,
                                     size_t bytes) {
  return with_method(session, method, [&](Session& own) {
    return own.bind_output(method, index, {static_cast<uint8_t*>(data), data != nullptr ? bytes : 0});
  });
}

wick_status wick_session_cancel(wick_session* session, int32_t* stopped) {
  if (stopped != nullptr) *stopped = 0;
  return with_object<SessionHandle>(kSessionType, session, [&](const SessionHandle& open) -> Result<void> {
    if (open->session.cancel() && stopped != nullptr) *stopped = 1;
    return {};
  });
}

wick_status wick_session_state(wick_session* session, const char* method, const wick_value** buffers,
                               size_t* count) {
  return give_list(session, buffers, count,
                   [&](OpenSession& open, auto& list) { return open.list_state(method, list); });
}

wick_status wick_session_set_state(wick_session* session, const char* method, size_t index,
                                   const wick_tensor* tensor) {
  return with_method(session, method, [&](Session& own) -> Result<void> {
    if (tensor == nullptr) return null_argument("tensor");
    TensorView view;
    Result<void> read = attempt([&](Diagnostic& diag) {
      WICK_TRY_AT(diag, read_tensor(*tensor, view, diag), "the tensor ");
      return Status::Ok;
    });
    return read ? own.set_state(method, index, view) : read;
  });
}

wick_status wick_session_reset(wick_session* session, const char* method) {
  return in_turn(session, [&](OpenSession& open) {
    return method != nullptr ? open.session.reset_state(method) : open.session.reset();
  });
}

wick_status wick_session_save(wick_session* session, void** data, size_t* bytes) {
  if (data != nullptr) *data = nullptr;
  return in_turn(session, [&](OpenSession& open) -> Result<void> {
    if (data == nullptr || bytes == nullptr) return null_argument(data == nullptr ? "data" : "bytes");
    const Result<std::vector<uint8_t>> saved = open.session.save();
    if (!saved) return saved.error();
    *data = std::malloc(saved->size());
    if (*data == nullptr) return Error(Status::OutOfMemory, "no memory");
    std::memcpy(*data, saved->data(), saved->size());
    *bytes = saved->size();
    return {};
  });
}

wick_status wick_session_restore(wick_session* session, const void* data, size_t bytes) {
  return in_turn(session, [&](OpenSession& open) -> Result<void> {
    if (data == nullptr && bytes > 0) return null_argument("data");
    return open.session.restore({static_cast<const uint8_t*>(data), bytes});
  });
}

wick_status wick_session_release_memory(wick_session* session) {
  return in_turn(session, [](OpenSession& open) { return open.session.release_memory(); });
}
