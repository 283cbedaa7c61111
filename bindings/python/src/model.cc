#include "bindings/python/src/model.h"

#include <new>
#include <vector>

#include "api/limit_names.h"
#include "bindings/python/src/interrupt.h"
#include "bindings/python/src/values.h"

namespace wick::python {
namespace {

nb::dict default_limits() {
  nb::dict limits;
  for (const NamedLimit& limit : kNamedLimits) limits[limit.name] = Limits().*limit.member;
  return limits;
}

HeldModel load(const nb::bytes& source, bool is_path, const nb::tuple& data_paths,
               const nb::tuple& data_buffers, bool optimize, uint64_t memory_limit, const nb::dict& limits) {
  ModelOptions options;
  for (const nb::handle path : data_paths)
    options.data_paths.emplace_back(view_of(nb::cast<nb::bytes>(path)));
  for (const nb::handle data : data_buffers)
    options.data_buffers.push_back(bytes_of(nb::cast<nb::bytes>(data)));
  options.optimize = optimize;
  options.memory_limit = memory_limit;
  for (const NamedLimit& limit : kNamedLimits)
    options.limits.*limit.member = nb::cast<uint64_t>(limits[limit.name]);

  const std::string path(is_path ? view_of(source) : "");
  const Bytes file = bytes_of(source);
  return {nb::make_tuple(source, data_buffers), take(without_gil([&] {
            return is_path ? Model::load(path, options) : Model::from_buffer(file, options);
          }))};
}

nb::list method_names(const HeldModel& self) {
  nb::list names;
  for (const std::string_view name : self.model.method_names()) names.append(str_of(name));
  return names;
}

nb::tuple signature(const HeldModel& self, const nb::bytes& method) {
  const MethodInfo info = take(self.model.method_info(view_of(method)));
  const Names& input_names = *take(self.model.input_names(info.name()));
  const Names& output_names = *take(self.model.output_names(info.name()));
  nb::list inputs, outputs;
  for (size_t i = 0; i < info.input_count(); ++i) inputs.append(describe(input_names[i], info.input(i)));
  for (size_t i = 0; i < info.output_count(); ++i) outputs.append(describe(output_names[i], info.output(i)));
  return nb::make_tuple(inputs, outputs);
}

// Keeps a copy of each tensor that a call makes.
class ResultRecorder final : public Tracer {
 public:
  uint64_t now() override { return 0; }

  void record(const TraceEvent& event) override {
    if (is_call(event)) guarded([&] { calls_.push_back({event.instruction, std::string(event.name), {}}); });
  }

  void record_value(const TraceEvent& event, Role role, const ValueView& value) override {
    if (!is_call(event) || role != Role::Output || value.kind() != Kind::Tensor) return;
    if (value.tensor().data() == nullptr && value.tensor().numel() > 0) return;
    guarded([&] {
      Result<OwnedTensor> copy = OwnedTensor::copy_of(value.tensor());
      if (copy) calls_.back().results.push_back(std::move(*copy));
      error_ = copy.error();
    });
  }

  /// A list of (instruction, operator, arrays). It frees each copy as it goes.
  nb::list move_to_python() {
    take(error_);
    nb::list calls;
    for (Call& call : calls_) {
      nb::list arrays;
      for (const OwnedTensor& result : call.results) arrays.append(copy_to_python(result));
      call.results.clear();
      calls.append(nb::make_tuple(call.instruction, str_of(call.name), arrays));
    }
    return calls;
  }

 private:
  struct Call {
    int32_t instruction;
    std::string name;
    std::vector<OwnedTensor> results;
  };

  static bool is_call(const TraceEvent& event) {
    return event.type == TraceEvent::Type::Kernel || event.type == TraceEvent::Type::Delegate;
  }

  // The executor, which calls this class, is built without exceptions.
  template <class Step>
  void guarded(Step step) {
    try {
      if (error_.code() == Status::Ok) step();
    } catch (const std::bad_alloc&) {
      error_ = Error(Status::OutOfMemory, "no memory");
    }
  }

  std::vector<Call> calls_;
  Error error_;
};

nb::list trace(const HeldModel& self, const nb::bytes& method, const nb::tuple& objects, size_t threads) {
  const MethodInfo info = take(self.model.method_info(view_of(method)));
  const HeldInputs inputs = HeldInputs::of_converted(info, objects);
  ResultRecorder recorder;
  SessionOptions options;
  options.threads = threads;
  options.tracer = &recorder;
  Session session = take(self.model.session(options));
  {
    const CancelOnInterrupt interruptible(session);
    take(without_gil([&] { return session.run(info.name(), inputs.values()); }));
  }
  return recorder.move_to_python();
}

}  // namespace

void define_model(nb::module_& module) {
  module.def("default_limits", default_limits);
  nb::class_<HeldModel>(module, "Model")
      .def_static("load", load)
      .def("method_names", method_names)
      .def("signature", signature)
      .def("trace", trace);
}

}  // namespace wick::python
