#include "api/state.h"

#include <algorithm>
#include <cstring>

#include "optimizer/decode.h"
#include "optimizer/lift.h"
#include "optimizer/state.h"
#include "optimizer/uses.h"
#include "runtime/dim_order.h"
#include "runtime/inputs.h"
#include "runtime/limit_checks.h"

namespace wick {
namespace {

// As a file numbers them, from 1.
constexpr uint32_t kSharedArena = 2;
constexpr char kHowToShare[] =
    "Export the model with MemoryPlanningPass(share_mutable_buffers=True), or do not set share_state.";

Bytes first_contents(const opt::Var& buffer) {
  const Bytes stored = buffer.data.blob.bytes;
  return stored.empty() ? stored : stored.subspan(0, static_cast<size_t>(buffer.type.nbytes()));
}

// What is zero already is not written, so the unused part of a long cache still takes no RAM.
void clear(Span<uint8_t> memory) {
  static constexpr uint8_t kZeros[1024] = {};
  for (size_t done = 0; done < memory.size(); done += sizeof(kZeros)) {
    const size_t count = std::min(sizeof(kZeros), memory.size() - done);
    if (std::memcmp(&memory[done], kZeros, count) != 0) std::memset(&memory[done], 0, count);
  }
}

Status lift_method(const ModelFiles& files, MethodInfo method, opt::Graph& graph, Diagnostic& diag) {
  WICK_TRY(opt::decode(files.program(), method, files.data_files(), files.custom_operators(), graph, diag));
  WICK_TRY_AT(diag, opt::lift(graph, diag), "cannot tell which tensors of '{}' are state: ", method.name());
  return Status::Ok;
}

bool shares_only_state(const opt::Graph& graph) {
  const opt::Uses uses(graph);
  bool result = true;
  const auto check = [&](opt::VarId id) {
    const opt::Var& root = graph.vars[uses.root(id)];
    result = result && (root.place.arena != kSharedArena || root.role == opt::Role::State);
  };
  for (const opt::Argument& input : graph.inputs) {
    if (input.kind == Kind::Tensor) check(input.var);
  }
  for (const opt::Node& node : graph.nodes) opt::for_each_write(node, check);
  return result;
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

void State::reset() {
  for (const opt::Var& buffer : buffers_) {
    const Bytes stored = first_contents(buffer);
    if (stored.empty()) clear(memory_of(buffer));
    std::copy(stored.begin(), stored.end(), memory_of(buffer).begin());
  }
}

Status find_state(const ModelFiles& files, MethodInfo method, std::vector<opt::Var>& buffers,
                  Diagnostic& diag) {
  opt::Graph graph;
  WICK_TRY(lift_method(files, method, graph, diag));
  buffers = opt::state_of(graph);
  return Status::Ok;
}

Status SharedState::create(const ModelFiles& files, Diagnostic& diag) {
  uint64_t bytes = 0;
  for (size_t i = 0; i < files.program().method_count(); ++i) {
    const MethodInfo method = files.program().method(i);
    if (method.arena_count() < kSharedArena || method.arena_bytes(kSharedArena - 1) == 0) continue;
    WICK_TRY(check_arena_limit(method, 0, files.limits(), diag));
    bytes = std::max(bytes, method.arena_bytes(kSharedArena - 1));
    WICK_TRY(add_method(files, method, diag));
  }
  WICK_CHECK(diag, !buffers_.empty(), InvalidArgument,
             "the model has no state that its methods can share.\n{}", kHowToShare);
  WICK_TRY_AT(diag, memory_.reserve(bytes, diag), "the shared state ");
  arenas_[kSharedArena - 1] = memory_.bytes();
  State(buffers_, arenas_).reset();
  return Status::Ok;
}

Status SharedState::add_method(const ModelFiles& files, MethodInfo method, Diagnostic& diag) {
  opt::Graph graph;
  WICK_TRY(lift_method(files, method, graph, diag));
  WICK_CHECK(diag, shares_only_state(graph), InvalidArgument,
             "'{}' cannot share its state, as the arena for that holds other tensors too.\n{}", method.name(),
             kHowToShare);
  for (const opt::Var& buffer : opt::state_of(graph)) {
    if (buffer.place.arena != kSharedArena || buffer.type.nbytes() == 0) continue;
    WICK_TRY_AT(diag, add_buffer(buffer, diag), "'{}' cannot share its state: ", method.name());
  }
  return Status::Ok;
}

Status SharedState::add_buffer(const opt::Var& buffer, Diagnostic& diag) {
  const uint64_t offset = buffer.place.offset;
  const uint64_t end = offset + buffer.type.nbytes();
  const auto next = index_by_end_.upper_bound(offset);
  if (next == index_by_end_.end() || buffers_[next->second].place.offset >= end) {
    index_by_end_.emplace_hint(next, end, buffers_.size());
    buffers_.push_back(buffer);
    return Status::Ok;
  }
  opt::Var& known = buffers_[next->second];
  const std::string_view name = opt::name_of_state(buffer);
  WICK_CHECK(diag,
             offset == known.place.offset && buffer.type == known.type && name == opt::name_of_state(known),
             InvalidArgument, "its {} '{}' lies where another method has a {} '{}'.\n{}",
             buffer.type.describe(), name, known.type.describe(), opt::name_of_state(known), kHowToShare);
  if (first_contents(known).empty()) known = buffer;
  return Status::Ok;
}

std::vector<uint8_t> SharedState::save() const {
  std::vector<uint8_t> kept;
  for (const opt::Var& buffer : buffers_) {
    const uint8_t* from = memory_.bytes().data() + buffer.place.offset;
    kept.insert(kept.end(), from, from + first_contents(buffer).size());
  }
  return kept;
}

void SharedState::restore(Bytes kept) {
  const uint8_t* from = kept.data();
  for (const opt::Var& buffer : buffers_) {
    const size_t count = first_contents(buffer).size();
    std::copy_n(from, count, memory_.bytes().data() + buffer.place.offset);
    from += count;
  }
}

}  // namespace wick
