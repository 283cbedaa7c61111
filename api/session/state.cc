#include "api/session/state.h"

#include <algorithm>

#include "api/session/saved_state.h"
#include "optimizer/import/decode.h"
#include "optimizer/import/lift.h"
#include "optimizer/ir/state.h"
#include "runtime/dim_order.h"
#include "runtime/execute/inputs.h"
#include "runtime/message.h"

namespace wick {
namespace {

Bytes first_contents(const opt::Var& buffer) {
  const Bytes stored = buffer.data.blob.bytes;
  return stored.empty() ? stored : stored.subspan(0, static_cast<size_t>(buffer.type.nbytes()));
}

}  // namespace

Span<uint8_t> State::memory_of(const opt::Var& buffer) const {
  return arenas_[buffer.place.arena - 1].subspan(static_cast<size_t>(buffer.place.offset),
                                                 static_cast<size_t>(buffer.type.nbytes()));
}

std::vector<StateBuffer> State::list() const {
  std::vector<StateBuffer> result;
  result.reserve(buffers_.size());
  for (const opt::Var& buffer : buffers_) {
    const opt::TensorType& type = buffer.type;
    result.push_back(
        {opt::name_of_state(buffer), {type.dtype, memory_of(buffer).data(), type.shape(), type.dim_order}});
  }
  return result;
}

std::vector<Span<uint8_t>> State::memory_outside(Bytes shared) const {
  std::vector<Span<uint8_t>> memory;
  for (const opt::Var& buffer : buffers_) {
    if (shared.empty() || arenas_[buffer.place.arena - 1].data() != shared.data())
      memory.push_back(memory_of(buffer));
  }
  return memory;
}

Status State::write(size_t index, const TensorView& value, Diagnostic& diag) {
  WICK_CHECK(diag, index < buffers_.size(), InvalidArgument, "does not exist: the method has {}",
             buffers_.size());
  const opt::TensorType& type = buffers_[index].type;
  WICK_CHECK(diag, value.dtype() == type.dtype && value.shape() == type.shape(), InvalidArgument,
             "is {} {}, but was given {} {}", type.dtype, type.shape(), value.dtype(), value.shape());
  WICK_TRY(check_input(value, {TensorView(type.dtype, nullptr, type.shape())}, diag));
  copy_reordered(value.shape(), element_size(type.dtype), value.data(),
                 value.dim_order().empty() ? kCOrder : value.dim_order().data(),
                 memory_of(buffers_[index]).data(), type.dim_order.data());
  return Status::Ok;
}

void State::reset(const SharedState& shared) {
  for (const opt::Var& buffer : buffers_) {
    Bytes stored = first_contents(buffer);
    if (stored.empty() && buffer.place.arena - 1 == kSharedStateArena)
      stored = shared.first_value_at(buffer.place.offset);
    if (stored.empty()) clear_sparsely(memory_of(buffer));
    std::copy_n(stored.begin(), std::min(stored.size(), memory_of(buffer).size()), memory_of(buffer).begin());
  }
}

Status find_state(const ModelFiles& files, std::string_view name, std::vector<opt::Var>& buffers,
                  Diagnostic& diag) {
  MethodInfo method;
  WICK_TRY(files.program().find_method(name, method, diag));
  opt::Graph graph;
  WICK_TRY(opt::decode(files.program(), method, files.data_files(), files.custom_operators(), graph, diag));
  WICK_TRY_AT(diag, opt::lift(graph, diag), "cannot tell which tensors of '{}' are state: ", method.name());
  buffers = opt::state_of(graph);
  return Status::Ok;
}

}  // namespace wick
