#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <unordered_map>

#include "bindings/python/src/interrupt.h"
#include "bindings/python/src/model.h"
#include "bindings/python/src/values.h"

namespace wick::python {
namespace {

using Clock = std::chrono::steady_clock;
using Buffer = nb::ndarray<uint8_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

// Watching for Ctrl-C takes longer than the rest of a call's overhead, and a run this short needs none.
constexpr std::chrono::milliseconds kShortRun{1};

// wick.Session makes its callers take turns, so only cancel() overlaps another call.
class HeldSession {
 public:
  HeldSession(HeldModel model, Session session) : model_(std::move(model)), session_(std::move(session)) {}

  /// Gives None, and does not run, if an input has to be converted first.
  nb::object run_plain(const nb::bytes& name, const nb::tuple& objects) {
    Method& method = find(name);
    const std::optional<HeldInputs> inputs = HeldInputs::of_plain(method.info, objects);
    if (!inputs) return nb::none();
    return run(method, *inputs);
  }

  nb::list run_converted(const nb::bytes& name, const nb::tuple& objects) {
    Method& method = find(name);
    return run(method, HeldInputs::of_converted(method.info, objects));
  }

  void bind_output(const nb::bytes& name, size_t index, const Buffer& buffer) {
    Method& method = find(name);
    const Span<uint8_t> memory(buffer.data(), buffer.size());
    // Made first, so that nothing can fail once the session has the memory.
    std::map<size_t, Buffer> bound = method.bound;
    bound.erase(index);
    if (!memory.empty()) bound.emplace(index, buffer);
    take(without_gil([&] { return session_->bind_output(method.info.name(), index, memory); }));
    method.bound.swap(bound);
  }

  /// Calls `step(Session&, method_name)` without the GIL.
  template <class Step>
  auto with_method(const nb::bytes& method, Step step) {
    const std::string_view name = view_of(method);
    return take(without_gil([&] { return std::invoke(step, *session_, name); }));
  }

  /// Calls `step(Session&)` without the GIL.
  template <class Step>
  auto with_session(Step step) {
    return take(without_gil([&] { return std::invoke(step, *session_); }));
  }

  nb::list state_infos(const nb::bytes& method) {
    nb::list infos;
    for (const StateBuffer& buffer : with_method(method, &Session::state))
      infos.append(describe(buffer.name, {buffer.tensor}));
    return infos;
  }

  nb::list state(const nb::bytes& method) {
    nb::list copies;
    for (const StateBuffer& buffer : with_method(method, &Session::state))
      copies.append(copy_to_python(buffer.tensor));
    return copies;
  }

  void set_state(const nb::bytes& method, size_t index, nb::handle object) {
    HeldTensor value;
    if (!value.hold(object, with_method(method, &Session::state).at(index).tensor.shape()))
      fail_unreadable("the value for state buffer " + std::to_string(index));
    with_method(method, [&](Session& session, std::string_view name) {
      return session.set_state(name, index, value.view());
    });
  }

  HeldSession clone() { return {model_, with_session(&Session::clone)}; }
  bool cancel() { return session_->cancel(); }
  size_t thread_count() const { return session_->thread_count(); }

 private:
  struct Method {
    MethodInfo info;
    std::map<size_t, Buffer> bound;
    /// The size of the last run's inputs, if that run was short.
    std::optional<size_t> short_run_elements;
  };

  Method& find(const nb::bytes& name) {
    if (const auto known = methods_.find(view_of(name)); known != methods_.end()) return known->second;
    const MethodInfo info = take(session_->method_info(view_of(name)));
    return methods_[info.name()] = {info, {}, {}};
  }

  // A bound output is given as its shape.
  nb::list run(Method& method, const HeldInputs& inputs) {
    nb::list results;
    const Session::Outputs outputs = execute(method, inputs);
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (method.bound.count(i) != 0) {
        results.append(tuple_of(outputs[i].tensor().shape()));
      } else {
        results.append(copy_to_python(outputs[i]));
      }
    }
    return results;
  }

  Session::Outputs execute(Method& method, const HeldInputs& inputs) {
    const size_t elements = inputs.element_count();
    std::optional<CancelOnInterrupt> interruptible;
    if (!method.short_run_elements || elements > *method.short_run_elements) interruptible.emplace(*session_);
    const Result<Session::Outputs> outputs = without_gil([&] {
      const Clock::time_point start = Clock::now();
      Result<Session::Outputs> ran = session_->run(method.info.name(), inputs.values());
      method.short_run_elements.reset();
      if (ran && Clock::now() - start < kShortRun) method.short_run_elements = elements;
      return ran;
    });
    interruptible.reset();
    return take(outputs);
  }

  HeldModel model_;
  std::unordered_map<std::string_view, Method> methods_;
  WithThreads<Session> session_;  // Last, as it borrows from the rest.
};

HeldSession start(const HeldModel& model, size_t threads) {
  SessionOptions options;
  options.threads = threads;
  return {model, take(model.model.session(options))};
}

void restore(HeldSession& self, const nb::bytes& saved) {
  self.with_session([bytes = bytes_of(saved)](Session& session) { return session.restore(bytes); });
}

}  // namespace

void define_session(nb::module_& module) {
  using Name = const nb::bytes&;
  nb::class_<HeldSession>(module, "Session")
      .def_static("start", start)
      .def("run_plain", &HeldSession::run_plain)
      .def("run_converted", &HeldSession::run_converted)
      .def("bind_output", &HeldSession::bind_output, nb::arg(), nb::arg(), nb::arg().noconvert())
      .def("cancel", &HeldSession::cancel)
      .def("thread_count", &HeldSession::thread_count)
      .def("load_method", [](HeldSession& self, Name name) { self.with_method(name, &Session::load_method); })
      .def("not_optimized_because",
           [](HeldSession& self, Name name) {
             return str_of(self.with_method(name, &Session::not_optimized_because));
           })
      .def("state_infos", &HeldSession::state_infos)
      .def("state", &HeldSession::state)
      .def("set_state", &HeldSession::set_state)
      .def("reset_state", [](HeldSession& self, Name name) { self.with_method(name, &Session::reset_state); })
      .def("reset", [](HeldSession& self) { self.with_session(&Session::reset); })
      .def("clone", &HeldSession::clone)
      .def("save", [](HeldSession& self) { return copy_to_bytes(self.with_session(&Session::save)); })
      .def("restore", restore)
      .def("release_memory", [](HeldSession& self) { self.with_session(&Session::release_memory); });
}

}  // namespace wick::python
