#include <wick/model.h>

#include "api/attempt.h"
#include "api/model/names.h"
#include "api/model/shared_model.h"
#include "runtime/message.h"

namespace wick {
namespace {

// `Status open(ModelFiles&, Diagnostic&)` says where the program comes from.
template <class Open>
Result<void> create(const ModelOptions& options, std::shared_ptr<SharedModel>& shared, Open open) {
  return attempt([&](Diagnostic& diag) {
    shared = std::make_shared<SharedModel>(options);
    WICK_TRY(open(shared->files, diag));
    return shared->set_up(diag);
  });
}

Status open_data(const ModelOptions& options, ModelFiles& files, Diagnostic& diag) {
  for (const std::string& path : options.data_paths) WICK_TRY(files.open_data(path, diag));
  for (size_t i = 0; i < options.data_buffers.size(); ++i) {
    WICK_TRY_AT(diag, files.borrow_data(options.data_buffers[i], diag), "data buffer {}: ", i);
  }
  for (size_t i = 0; i < options.data_regions.size(); ++i) {
    WICK_TRY_AT(diag, files.open_data(options.data_regions[i], diag), "data region {}: ", i);
  }
  return Status::Ok;
}

Status find_shared_state(const Program& program, bool is_required, opt::SharedLayout& layout,
                         Diagnostic& diag) {
  Diagnostic ignored;
  const Status status = opt::find_shared_state(program, layout, is_required ? diag : ignored);
  if (status == Status::Ok || !is_required) return Status::Ok;
  WICK_MESSAGE(
      Append, diag,
      ".\nExport the model with MemoryPlanningPass(share_mutable_buffers=True), or do not set share_state.");
  return status;
}

Result<const Names*> find_names(SharedModel* shared, const Result<MethodInfo>& method,
                                Names SharedModel::MethodNames::*which) {
  if (!method) return method.error();
  const Names* names = nullptr;
  const Result<void> read = attempt([&](Diagnostic& /*diag*/) {
    names = &(shared->names(*method).*which);
    return Status::Ok;
  });
  if (!read) return read.error();
  return names;
}

}  // namespace

const SharedModel::MethodNames& SharedModel::names(MethodInfo method) {
  const std::scoped_lock lock(names_mutex_);
  if (const auto known = names_.find(method.name()); known != names_.end()) return known->second;
  return names_.emplace(method.name(), MethodNames{input_names_of(method), output_names_of(method)})
      .first->second;
}

Status SharedModel::set_up(Diagnostic& diag) {
  WICK_TRY(tables.create(options.operators, options.backends, diag));
  // The optimizer would work around a replacement, or give it payloads that no exporter wrote.
  options.optimize &= !tables.replace_any();
  files.set_custom_operators(options.operators);
  WICK_TRY(open_data(options, files, diag));
  return find_shared_state(files.program(), options.share_state, shared_state, diag);
}

Result<Model> Model::load(const std::string& path, const ModelOptions& options) {
  std::shared_ptr<SharedModel> shared;
  const Result<void> created = create(
      options, shared, [&](ModelFiles& files, Diagnostic& diag) { return files.open_program(path, diag); });
  if (!created) return created.error();
  return Model(std::move(shared));
}

Result<Model> Model::load(const FileRegion& region, const ModelOptions& options) {
  std::shared_ptr<SharedModel> shared;
  const Result<void> created = create(
      options, shared, [&](ModelFiles& files, Diagnostic& diag) { return files.open_program(region, diag); });
  if (!created) return created.error();
  return Model(std::move(shared));
}

Result<Model> Model::from_buffer(Bytes file, const ModelOptions& options) {
  std::shared_ptr<SharedModel> shared;
  const Result<void> created = create(
      options, shared, [&](ModelFiles& files, Diagnostic& diag) { return files.borrow_program(file, diag); });
  if (!created) return created.error();
  return Model(std::move(shared));
}

std::vector<std::string_view> Model::method_names() const {
  std::vector<std::string_view> names;
  for (size_t i = 0; shared_ != nullptr && i < shared_->files.program().method_count(); ++i)
    names.push_back(shared_->files.program().method(i).name());
  return names;
}

Result<MethodInfo> Model::method_info(std::string_view method) const {
  MethodInfo info;
  const Result<void> found = attempt([&](Diagnostic& diag) {
    WICK_CHECK(diag, shared_ != nullptr, InvalidArgument, "this object has been moved from");
    return shared_->files.program().find_method(method, info, diag);
  });
  if (!found) return found.error();
  return info;
}

Result<const Names*> Model::input_names(std::string_view method) const {
  return find_names(shared_.get(), method_info(method), &SharedModel::MethodNames::inputs);
}

Result<const Names*> Model::output_names(std::string_view method) const {
  return find_names(shared_.get(), method_info(method), &SharedModel::MethodNames::outputs);
}

}  // namespace wick
