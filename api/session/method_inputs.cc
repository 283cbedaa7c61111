#include "api/session/method_inputs.h"

#include <algorithm>
#include <cstring>

#include "api/session/signature.h"
#include "runtime/dim_order.h"
#include "runtime/execute/inputs.h"
#include "runtime/file/flatbuffer.h"
#include "runtime/message.h"

namespace wick {

void MethodInputs::start(Method& method, Span<const Span<uint8_t>> arenas) {
  method_ = &method;
  arenas_ = arenas;
  inputs_.resize(method.info().input_count());
  for (size_t i = 0; i < inputs_.size(); ++i) inputs_[i].info = method.info().input(i);
  overwritten_.reserve(arenas.size() + inputs_.size());
}

void MethodInputs::set_movables(std::vector<Movable> movables) {
  for (size_t i = 0; i < inputs_.size(); ++i) inputs_[i].movable = std::move(movables[i]);
}

Status MethodInputs::set(Span<const ValueView> values, const MethodOutputs& outputs, Diagnostic& diag) {
  WICK_TRY(accept(values, diag));
  for (size_t i = 0; i < inputs_.size(); ++i) WICK_TRY(set_one(i, outputs, diag));
  return Status::Ok;
}

// An output of the last run may lie where an input is about to be copied, so it is first moved aside.
Status MethodInputs::accept(Span<const ValueView> values, Diagnostic& diag) {
  const MethodInfo method = method_->info();
  WICK_TRY(check_input_count(method, values.size(), diag));
  uint64_t total = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    WICK_TRY_AT(diag, check_input(values[i], inputs_[i].info, diag), "input {} of '{}' ", i, method.name());
    total += std::min(bytes_of(values[i].tensor()), UINT64_MAX - total);
  }
  // Reserved even if nothing is moved, so that the first run that does move something allocates nothing.
  WICK_TRY_AT(diag, rescued_.reserve(total, diag), "a copy of the inputs of '{}' ", method.name());

  list_overwritten_memory();
  uint8_t* next = rescued_.bytes().data();
  for (size_t i = 0; i < values.size(); ++i) {
    const TensorView& tensor = values[i].tensor();
    inputs_[i].value = values[i];
    if (!may_overwrite(tensor.data())) continue;
    std::memcpy(next, tensor.data(), tensor.nbytes());
    inputs_[i].value = TensorView(tensor.dtype(), next, tensor.shape(), tensor.dim_order());
    next += tensor.nbytes();
  }
  return Status::Ok;
}

void MethodInputs::list_overwritten_memory() {
  overwritten_.clear();
  overwritten_.insert(overwritten_.end(), arenas_.begin(), arenas_.end());
  for (const Input& input : inputs_) {
    if (input.info.unplanned) overwritten_.emplace_back(input.unplanned.bytes());
  }
  std::sort(overwritten_.begin(), overwritten_.end(),
            [](Bytes a, Bytes b) { return std::less<>()(a.data(), b.data()); });
}

bool MethodInputs::may_overwrite(const void* address) const {
  const auto ends_before = [&](Bytes memory) {
    return std::less_equal<const void*>()(memory.end(), address);
  };
  const auto memory = std::partition_point(overwritten_.begin(), overwritten_.end(), ends_before);
  return memory != overwritten_.end() && std::less_equal<const void*>()(memory->data(), address);
}

Status MethodInputs::set_one(size_t index, const MethodOutputs& outputs, Diagnostic& diag) {
  Input& input = inputs_[index];
  const TensorView& tensor = input.value.tensor();
  if (input.info.unplanned) {
    // By the shape given, as nothing keeps the bound of an unplanned input within reason.
    WICK_TRY_AT(diag, input.unplanned.reserve(bytes_of(tensor), diag), "input {} of '{}' ", index,
                method_->info().name());
    WICK_TRY(method_->set_input_buffer(index, input.unplanned.bytes(), diag));
  } else if (input.movable.exists()) {
    const Bytes bytes(static_cast<const uint8_t*>(tensor.data()), tensor.nbytes());
    const bool stays = bytes.size() >= kSmallestInputInPlace && is_in_c_order(tensor) &&
                       is_aligned(bytes.data(), element_size(tensor.dtype())) &&
                       !outputs.may_overwrite(bytes);
    // Setting it then copies nothing, as it is in its place already.
    WICK_TRY(stays ? input.movable.move_to({const_cast<uint8_t*>(bytes.data()), bytes.size()}, diag)
                   : input.movable.move_home(diag));
  }
  return method_->set_input(index, input.value, diag);
}

void MethodInputs::release_memory() {
  discard_pages(rescued_.bytes());
  for (const Input& input : inputs_) discard_pages(input.unplanned.bytes());
}

}  // namespace wick
