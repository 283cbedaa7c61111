#include "api/c/model.h"

#include <algorithm>
#include <cstring>

#include "api/c/values.h"

namespace wick::c {
namespace {

template <class InfoAt>
DescribedModel::Values describe(const Names& names, InfoAt info_at) {
  DescribedModel::Values values;
  values.views.reserve(names.size());
  for (size_t i = 0; i < names.size(); ++i) {
    const ValueInfo info = info_at(i);
    values.infos.push_back(
        {value_of(values.views.emplace_back(info.declared), names[i].c_str()), info.dynamic});
  }
  return values;
}

Result<ModelOptions> read_options(const wick_model_options* given) {
  ModelOptions options;
  if (given == nullptr) return options;
  // A later version of the struct is longer. Its new members must then be zeros, which ask for nothing.
  constexpr size_t kLargestSize = 4096;
  const auto* bytes = reinterpret_cast<const uint8_t*>(given);
  if (given->size < sizeof(*given) || given->size > kLargestSize) {
    return Error(Status::InvalidArgument, "the options have the size " + std::to_string(given->size) +
                                              ".\nSet it to sizeof(wick_model_options).");
  }
  if (std::any_of(bytes + sizeof(*given), bytes + given->size, [](uint8_t byte) { return byte != 0; }))
    return Error(Status::Unsupported, "an option is set that this version of wick lacks.\nLink a later one.");
  for (size_t i = 0; i < given->data_path_count; ++i) {
    if (given->data_paths == nullptr || given->data_paths[i] == nullptr) return null_argument("data_paths");
    options.data_paths.emplace_back(given->data_paths[i]);
  }
  options.memory_limit = given->memory_limit;
  options.optimize = given->as_is == 0;
  options.share_state = given->share_state != 0;
  return options;
}

// `Result<Model> open(const ModelOptions&)` says where the program comes from.
template <class Open>
wick_status load(const wick_model_options* given, wick_model** handle, Open open) {
  return guarded([&]() -> Result<void> {
    if (handle == nullptr) return null_argument("model");
    *handle = nullptr;
    const Result<ModelOptions> options = read_options(given);
    if (!options) return options.error();
    Result<Model> model = open(*options);
    if (!model) return model.error();
    return give_handle(kModelType, std::make_shared<DescribedModel>(*std::move(model)), handle);
  });
}

wick_status list_values(const wick_model* handle, const char* method,
                        DescribedModel::Values DescribedModel::Signature::*which,
                        const wick_value_info** infos, size_t* count) {
  return with_object<ModelHandle>(kModelType, handle, [&](const ModelHandle& model) -> Result<void> {
    if (infos == nullptr || count == nullptr) return null_argument(count == nullptr ? "count" : "values");
    const Result<const DescribedModel::Signature*> signature = model->signature(method);
    if (!signature) return signature.error();
    *infos = ((*signature)->*which).infos.data();
    *count = ((*signature)->*which).infos.size();
    return {};
  });
}

}  // namespace

const HandleType kModelType{"wick_model", destroy<ModelHandle>};

DescribedModel::DescribedModel(Model model) : model_(std::move(model)) {
  for (const std::string_view name : model_.method_names())
    method_names_.push_back(name.empty() ? "" : name.data());
}

Result<const DescribedModel::Signature*> DescribedModel::signature(const char* method) {
  if (method == nullptr) return null_argument("method");
  const std::scoped_lock lock(mutex_);
  if (const auto known = signatures_.find(method); known != signatures_.end()) return &known->second;
  const Result<MethodInfo> info = model_.method_info(method);
  if (!info) return info.error();
  const Result<const Names*> inputs = model_.input_names(method);
  const Result<const Names*> outputs = model_.output_names(method);
  if (!inputs || !outputs) return inputs ? outputs.error() : inputs.error();
  Signature signature{describe(**inputs, [&](size_t i) { return info->input(i); }),
                      describe(**outputs, [&](size_t i) { return info->output(i); })};
  return &signatures_.emplace(info->name(), std::move(signature)).first->second;
}

Result<Model> model_of(const wick_model* model) {
  const Pin pin(kModelType, model);
  if (pin.object() == nullptr) return pin.error();
  return (*static_cast<ModelHandle*>(pin.object()))->model();
}

}  // namespace wick::c

using namespace wick;
using namespace wick::c;

wick_status wick_model_load(const char* path, const wick_model_options* options, wick_model** model) {
  return load(options, model, [&](const ModelOptions& read) -> Result<Model> {
    if (path == nullptr) return null_argument("path");
    return Model::load(path, read);
  });
}

wick_status wick_model_load_region(int descriptor, int64_t offset, int64_t length,
                                   const wick_model_options* options, wick_model** model) {
  return load(options, model, [&](const ModelOptions& read) {
    return Model::load(FileRegion{descriptor, offset, length}, read);
  });
}

wick_status wick_model_load_buffer(const void* data, size_t bytes, const wick_model_options* options,
                                   wick_model** model) {
  return load(options, model, [&](const ModelOptions& read) -> Result<Model> {
    if (data == nullptr && bytes > 0) return null_argument("data");
    return Model::from_buffer({static_cast<const uint8_t*>(data), bytes}, read);
  });
}

wick_status wick_model_free(wick_model* model) {
  return guarded([&] { return close_handle(kModelType, model); });
}

wick_status wick_model_methods(const wick_model* model, const char* const** names, size_t* count) {
  return with_object<ModelHandle>(kModelType, model, [&](const ModelHandle& described) -> Result<void> {
    if (names == nullptr || count == nullptr) return null_argument(count == nullptr ? "count" : "names");
    *names = described->method_names().data();
    *count = described->method_names().size();
    return {};
  });
}

wick_status wick_model_inputs(const wick_model* model, const char* method, const wick_value_info** inputs,
                              size_t* count) {
  return list_values(model, method, &DescribedModel::Signature::inputs, inputs, count);
}

wick_status wick_model_outputs(const wick_model* model, const char* method, const wick_value_info** outputs,
                               size_t* count) {
  return list_values(model, method, &DescribedModel::Signature::outputs, outputs, count);
}
