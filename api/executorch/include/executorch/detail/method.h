// One loaded method of an executorch::extension::Module.
#pragma once

#include <cstring>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <executorch/extension/tensor/tensor_ptr.h>
#include <executorch/runtime/core/evalue.h>
#include <wick/module.h>

namespace executorch::extension::detail {

/// Logs the message, as an Error has no room for it.
inline runtime::Error report(const wick::Error& error) {
  using runtime::Error;
  if (error.code() == wick::Status::Ok) return Error::Ok;
  ET_LOG(Error, "%s", error.message().c_str());
  switch (error.code()) {
    case wick::Status::InvalidProgram: return Error::InvalidProgram;
    case wick::Status::InvalidArgument: return Error::InvalidArgument;
    case wick::Status::NotFound: return Error::NotFound;
    case wick::Status::Unsupported: return Error::NotSupported;
    case wick::Status::OutOfMemory: return Error::MemoryAllocationFailed;
    case wick::Status::LimitExceeded: return Error::OutOfResources;
    case wick::Status::IoError: return Error::AccessFailed;
    default: return Error::Internal;
  }
}

/// Each has a wick::Module to itself, so that it can be unloaded and traced on its own.
class Method {
 public:
  Method(wick::Module module, std::string name, const wick::MethodInfo& info)
      : module_(std::move(module)),
        name_(std::move(name)),
        inputs_(info.input_count()),
        outputs_(info.output_count()) {}

  runtime::Error set_input(const runtime::EValue& value, size_t index) {
    ET_CHECK_OR_RETURN_ERROR(index < inputs_.size(), InvalidArgument,
                             "there is no input %zu: the method has %zu", index, inputs_.size());
    Input& input = inputs_[index];
    input.kept.reset();
    wick::ValueView view;
    ET_CHECK_OK_OR_RETURN_ERROR(view_of(value, input.dim_order, view));
    if (value.isTensor()) {
      wick::Result<wick::OwnedTensor> copy = wick::OwnedTensor::copy_of(view.tensor());
      if (!copy) return report(copy.error());
      view = input.copy.emplace(std::move(*copy));
    }
    input.kept = view;
    return runtime::Error::Ok;
  }

  runtime::Error set_output(const runtime::EValue& value, size_t index) {
    ET_CHECK_OR_RETURN_ERROR(index < outputs_.size() && value.isTensor(), InvalidArgument,
                             "output %zu must be a tensor, and one of the method's %zu", index,
                             outputs_.size());
    outputs_[index].given = make_tensor_ptr(value.toTensor());
    return runtime::Error::Ok;
  }

  /// Inputs after those in `given` are the ones that were set.
  runtime::Result<std::vector<runtime::EValue>> execute(const std::vector<runtime::EValue>& given) {
    ET_CHECK_OR_RETURN_ERROR(given.size() <= inputs_.size(), InvalidArgument,
                             "%zu inputs were given, but the method takes %zu", given.size(), inputs_.size());
    std::vector<wick::ValueView> views(inputs_.size());
    for (size_t i = 0; i < views.size(); ++i) {
      ET_CHECK_OR_RETURN_ERROR(i < given.size() || inputs_[i].kept.has_value(), InvalidArgument,
                               "input %zu was neither given nor set", i);
      views[i] = inputs_[i].kept.value_or(wick::ValueView());
      if (i < given.size()) ET_CHECK_OK_OR_RETURN_ERROR(view_of(given[i], inputs_[i].dim_order, views[i]));
    }
    const wick::Result<wick::Module::Outputs> results = module_.run(name_, views);
    if (!results) return report(results.error());
    std::vector<runtime::EValue> values(outputs_.size());
    for (size_t i = 0; i < values.size(); ++i) ET_CHECK_OK_OR_RETURN_ERROR(take((*results)[i], i, values[i]));
    return values;
  }

 private:
  struct Input {
    std::optional<wick::ValueView> kept;
    std::optional<wick::OwnedTensor> copy;
    DimOrder dim_order;
  };
  struct Output {
    TensorPtr given;
    TensorPtr latest;
    // An app may keep a Tensor from one run to the next, so its address never changes.
    aten::TensorImpl impl{aten::ScalarType::Float, 0, nullptr};
  };

  static runtime::Error view_of(const runtime::EValue& value, DimOrder& order, wick::ValueView& view) {
    wick::TensorView tensor;
    if (value.isTensor())
      ET_CHECK_OK_OR_RETURN_ERROR(aten::TensorInternals::view(value.toTensor(), order, tensor));
    view = value.isTensor()   ? wick::ValueView(tensor)
           : value.isInt()    ? wick::ValueView(value.toInt())
           : value.isBool()   ? wick::ValueView(value.toBool())
           : value.isDouble() ? wick::ValueView(value.toDouble())
           : value.isString() ? wick::ValueView(value.toString())
                              : wick::ValueView();
    return runtime::Error::Ok;
  }

  runtime::Error take(const wick::ValueView& result, size_t index, runtime::EValue& value) {
    if (result.kind() == wick::Kind::Int) value = result.as_int();
    if (result.kind() == wick::Kind::Bool) value = result.as_bool();
    if (result.kind() == wick::Kind::Double) value = result.as_double();
    if (result.kind() == wick::Kind::String) value = {result.as_string().data(), result.as_string().size()};
    if (result.kind() != wick::Kind::Tensor) return runtime::Error::Ok;

    Output& output = outputs_[index];
    const wick::TensorView& tensor = result.tensor();
    void* data = const_cast<void*>(tensor.data());
    if (output.given != nullptr) {
      ET_CHECK_OR_RETURN_ERROR(tensor.nbytes() <= output.given->nbytes(), InvalidArgument,
                               "output %zu has %zu bytes, but was set to a tensor of %zu", index,
                               tensor.nbytes(), output.given->nbytes());
      if (tensor.nbytes() > 0) data = std::memmove(output.given->mutable_data_ptr(), data, tensor.nbytes());
    }
    output.latest = make_tensor_ptr(Sizes(tensor.shape().begin(), tensor.shape().end()), data,
                                    static_cast<aten::ScalarType>(tensor.dtype()));
    output.impl = *output.latest->unsafeGetTensorImpl();
    value = aten::Tensor(&output.impl);
    return runtime::Error::Ok;
  }

  wick::Module module_;
  std::string name_;
  std::vector<Input> inputs_;
  std::vector<Output> outputs_;
};

}  // namespace executorch::extension::detail
