// What a wick_model stands for.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include <wick/c_handles.h>

namespace wick::c {

/// A model, and its descriptions in C's form. Its handle and its sessions share it.
class DescribedModel {
 public:
  struct Values {
    std::vector<ValueView> views;  // What `infos` borrows from.
    std::vector<wick_value_info> infos;
  };
  struct Signature {
    Values inputs, outputs;
  };

  explicit DescribedModel(Model model);

  const Model& model() const { return model_; }
  const std::vector<const char*>& method_names() const { return method_names_; }
  Result<const Signature*> signature(const char* method);

 private:
  Model model_;
  std::vector<const char*> method_names_;
  std::mutex mutex_;
  std::map<std::string_view, Signature> signatures_;
};

using ModelHandle = std::shared_ptr<DescribedModel>;
extern const HandleType kModelType;

/// Sets `*handle`, which is not null, to a new one for `object`.
template <class Handle, class T>
Result<void> give_handle(const HandleType& type, T object, Handle** handle) {
  const Result<void*> opened = open_handle(type, new T(std::move(object)));
  if (!opened) return opened.error();
  *handle = static_cast<Handle*>(*opened);
  return {};
}

}  // namespace wick::c
