#pragma once

#include <cstdint>
#include <numeric>
#include <string>
#include <vector>

#include <executorch/runtime/core/evalue.h>
#include <executorch/runtime/core/result.h>
#include <executorch/runtime/core/span.h>
#include <wick/program.h>

namespace executorch::runtime {
namespace detail {

// Holds, for as long as the Module lives, the arrays that a TensorInfo hands out.
struct DeclaredValue {
  DeclaredValue(const wick::ValueInfo& value, bool in_c_order)
      : info(value),
        sizes(value.declared.tensor().shape().begin(), value.declared.tensor().shape().end()),
        dim_order(value.declared.tensor().dim_order().begin(), value.declared.tensor().dim_order().end()) {
    if (!in_c_order && !dim_order.empty()) return;
    dim_order.resize(sizes.size());
    std::iota(dim_order.begin(), dim_order.end(), uint8_t{0});
  }

  wick::ValueInfo info;
  std::vector<int32_t> sizes;
  std::vector<uint8_t> dim_order;
};

struct DeclaredMethod {
  explicit DeclaredMethod(wick::MethodInfo method) : info(method), name(method.name()) {
    for (size_t i = 0; i < info.input_count(); ++i) inputs.emplace_back(info.input(i), false);
    // A run gives them in C order, whatever the file declares.
    for (size_t i = 0; i < info.output_count(); ++i) outputs.emplace_back(info.output(i), true);
  }

  wick::MethodInfo info;
  std::string name;
  std::vector<DeclaredValue> inputs;
  std::vector<DeclaredValue> outputs;
};

}  // namespace detail

/// The sizes of a dynamic tensor are its bounds.
class TensorInfo {
 public:
  explicit TensorInfo(const detail::DeclaredValue& value) : value_(&value) {}

  Span<const int32_t> sizes() const { return value_->sizes; }
  Span<const uint8_t> dim_order() const { return value_->dim_order; }
  aten::ScalarType scalar_type() const { return static_cast<aten::ScalarType>(tensor().dtype()); }
  size_t nbytes() const { return tensor().nbytes(); }
  bool is_memory_planned() const { return !value_->info.unplanned; }

 private:
  const wick::TensorView& tensor() const { return value_->info.declared.tensor(); }

  const detail::DeclaredValue* value_;
};

/// It borrows from its Module, as a TensorInfo does.
class MethodMeta {
 public:
  explicit MethodMeta(const detail::DeclaredMethod& method) : method_(&method) {}

  const char* name() const { return method_->name.c_str(); }
  size_t num_inputs() const { return method_->inputs.size(); }
  size_t num_outputs() const { return method_->outputs.size(); }
  Result<Tag> input_tag(size_t index) const { return tag_of(method_->inputs, index); }
  Result<Tag> output_tag(size_t index) const { return tag_of(method_->outputs, index); }
  Result<TensorInfo> input_tensor_meta(size_t index) const { return tensor_of(method_->inputs, index); }
  Result<TensorInfo> output_tensor_meta(size_t index) const { return tensor_of(method_->outputs, index); }

  size_t num_memory_planned_buffers() const { return method_->info.arena_count(); }
  Result<int64_t> memory_planned_buffer_size(size_t index) const {
    ET_CHECK_OR_RETURN_ERROR(index < num_memory_planned_buffers(), InvalidArgument,
                             "there is no buffer %zu: the method has %zu", index,
                             num_memory_planned_buffers());
    return static_cast<int64_t>(method_->info.arena_bytes(index));
  }

 private:
  using Values = std::vector<detail::DeclaredValue>;

  static Result<Tag> tag_of(const Values& values, size_t index) {
    ET_CHECK_OR_RETURN_ERROR(index < values.size(), InvalidArgument,
                             "there is no value %zu: the method has %zu", index, values.size());
    switch (values[index].info.declared.kind()) {
      case wick::Kind::Tensor: return Tag::Tensor;
      case wick::Kind::String: return Tag::String;
      case wick::Kind::Double: return Tag::Double;
      case wick::Kind::Int: return Tag::Int;
      case wick::Kind::Bool: return Tag::Bool;
      default: return Tag::None;
    }
  }

  static Result<TensorInfo> tensor_of(const Values& values, size_t index) {
    const Result<Tag> tag = tag_of(values, index);
    if (!tag.ok()) return tag.error();
    ET_CHECK_OR_RETURN_ERROR(*tag == Tag::Tensor, InvalidArgument, "value %zu is not a tensor", index);
    return TensorInfo(values[index]);
  }

  const detail::DeclaredMethod* method_;
};

}  // namespace executorch::runtime
