#include "api/session/loaded_method.h"

#include <algorithm>
#include <cstring>
#include <functional>

#include "api/session/signature.h"
#include "runtime/dim_order.h"
#include "runtime/execute/inputs.h"
#include "runtime/limit_checks.h"

namespace wick {
namespace {

// Unlike TensorView::nbytes(), it is right for a bound that is too large for a 32-bit size_t.
uint64_t bytes_of(const TensorView& tensor) {
  return static_cast<uint64_t>(tensor.shape().numel()) * element_size(tensor.dtype());
}

uint64_t unplanned_output_bytes(MethodInfo method) {
  uint64_t total = 0;
  for (size_t i = 0; i < method.output_count(); ++i) {
    const ValueInfo info = method.output(i);
    if (info.unplanned) total += std::min(bytes_of(info.declared.tensor()), UINT64_MAX - total);
  }
  return total;
}

}  // namespace

Status LoadedMethod::load(const Program& program, std::string_view name, MethodConfig config,
                          Diagnostic& diag) {
  MethodInfo info;
  WICK_TRY(program.find_method(name, info, diag));
  WICK_TRY(check_arena_limit(info, unplanned_output_bytes(info), config.limits, diag));
  WICK_TRY(reserve_arenas(info, config.arenas, diag));
  config.tables = &tables_;
  config.arenas = arenas_;
  config.arenas_are_zeroed = true;
  config.scratch = &scratch_;
  config.packs = &packs_;
  WICK_TRY(method_.load(program, name, config, diag));
  packs_.finish_load();

  inputs_.resize(info.input_count());
  for (size_t i = 0; i < inputs_.size(); ++i) inputs_[i].info = info.input(i);
  overwritten_.reserve(arena_memory_.size() + inputs_.size());
  outputs_.resize(info.output_count());
  return reserve_outputs(diag);
}

Status LoadedMethod::reserve_arenas(const MethodInfo& info, Span<const Span<uint8_t>> given,
                                    Diagnostic& diag) {
  for (size_t i = 0; i < info.arena_count(); ++i) {
    if (i < given.size() && !given[i].empty()) {
      arenas_.push_back(given[i]);
      continue;
    }
    ReservedMemory& memory = arena_memory_.emplace_back();
    WICK_TRY_AT(diag, memory.reserve(info.arena_bytes(i), diag), "arena {} of '{}' ", i, info.name());
    arenas_.push_back(memory.bytes());
  }
  return Status::Ok;
}

Status LoadedMethod::reserve_outputs(Diagnostic& diag) {
  output_memory_.resize(outputs_.size());
  for (size_t i = 0; i < outputs_.size(); ++i) {
    const ValueInfo info = method_.info().output(i);
    if (!info.unplanned) continue;
    ReservedMemory& memory = output_memory_[i].unplanned;
    WICK_TRY_AT(diag, memory.reserve(bytes_of(info.declared.tensor()), diag), "output {} of '{}' ", i,
                name());
    WICK_TRY(method_.set_output_buffer(i, memory.bytes(), diag));
  }
  return Status::Ok;
}

Status LoadedMethod::find_state(const ModelFiles& files, State*& state, Diagnostic& diag) {
  if (state_.has_value()) {
    state = &*state_;
    return Status::Ok;
  }
  std::vector<opt::Var> buffers;
  WICK_TRY(wick::find_state(files, name(), buffers, diag));
  state = &state_.emplace(std::move(buffers), arenas_);
  return Status::Ok;
}

Status LoadedMethod::run(Span<const ValueView> inputs, Diagnostic& diag) {
  WICK_TRY(accept_inputs(inputs, diag));
  WICK_TRY(set_inputs(diag));
  WICK_TRY(method_.execute(diag));
  return collect_outputs(diag);
}

// An output of the last run may lie where an input is about to be copied, so it is first moved aside.
Status LoadedMethod::accept_inputs(Span<const ValueView> inputs, Diagnostic& diag) {
  WICK_TRY(check_input_count(method_.info(), inputs.size(), diag));
  uint64_t total = 0;
  for (size_t i = 0; i < inputs.size(); ++i) {
    WICK_TRY_AT(diag, check_input(inputs[i], inputs_[i].info, diag), "input {} of '{}' ", i, name());
    total += std::min(bytes_of(inputs[i].tensor()), UINT64_MAX - total);
  }
  // Reserved even if nothing is moved, so that the first run that does move something allocates nothing.
  WICK_TRY_AT(diag, rescued_inputs_.reserve(total, diag), "a copy of the inputs of '{}' ", name());

  list_overwritten_memory();
  uint8_t* next = rescued_inputs_.bytes().data();
  for (size_t i = 0; i < inputs.size(); ++i) {
    const TensorView& tensor = inputs[i].tensor();
    inputs_[i].value = inputs[i];
    if (!inputs_may_overwrite(tensor.data())) continue;
    std::memcpy(next, tensor.data(), tensor.nbytes());
    inputs_[i].value = TensorView(tensor.dtype(), next, tensor.shape(), tensor.dim_order());
    next += tensor.nbytes();
  }
  return Status::Ok;
}

void LoadedMethod::list_overwritten_memory() {
  overwritten_.clear();
  for (const ReservedMemory& arena : arena_memory_) overwritten_.emplace_back(arena.bytes());
  for (const Input& input : inputs_) {
    if (input.info.unplanned) overwritten_.emplace_back(input.unplanned.bytes());
  }
  std::sort(overwritten_.begin(), overwritten_.end(),
            [](Bytes a, Bytes b) { return std::less<>()(a.data(), b.data()); });
}

bool LoadedMethod::inputs_may_overwrite(const void* address) const {
  const auto ends_before = [&](Bytes memory) {
    return std::less_equal<const void*>()(memory.end(), address);
  };
  const auto memory = std::partition_point(overwritten_.begin(), overwritten_.end(), ends_before);
  return memory != overwritten_.end() && std::less_equal<const void*>()(memory->data(), address);
}

Status LoadedMethod::set_inputs(Diagnostic& diag) {
  for (size_t i = 0; i < inputs_.size(); ++i) {
    Input& input = inputs_[i];
    if (input.info.unplanned) {
      // By the shape given, as nothing keeps the bound of an unplanned input within reason.
      WICK_TRY_AT(diag, input.unplanned.reserve(bytes_of(input.value.tensor()), diag), "input {} of '{}' ", i,
                  name());
      WICK_TRY(method_.set_input_buffer(i, input.unplanned.bytes(), diag));
    }
    WICK_TRY(method_.set_input(i, input.value, diag));
  }
  return Status::Ok;
}

Status LoadedMethod::collect_outputs(Diagnostic& diag) {
  for (size_t i = 0; i < outputs_.size(); ++i) {
    outputs_[i] = method_.output(i);
    if (outputs_[i].kind() != Kind::Tensor) continue;
    const TensorView& tensor = outputs_[i].tensor();
    const void* data = tensor.data();
    if (!tensor.dim_order().empty() && !same_layout(tensor.shape(), tensor.dim_order().data(), kCOrder)) {
      ReservedMemory& memory = output_memory_[i].reordered;
      WICK_TRY_AT(diag, memory.reserve(bytes_of(tensor), diag), "output {} of '{}' ", i, name());
      copy_reordered(tensor.shape(), element_size(tensor.dtype()), data, tensor.dim_order().data(),
                     memory.bytes().data(), kCOrder);
      data = memory.bytes().data();
    }
    outputs_[i] = TensorView(tensor.dtype(), data, tensor.shape());
  }
  return Status::Ok;
}

}  // namespace wick
