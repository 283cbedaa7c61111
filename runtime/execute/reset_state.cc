// A file does not say which planned tensors are state, so all that could be are reset.
#include "runtime/execute/reset_state.h"

#include <algorithm>

namespace wick {
namespace {

// State has a static shape.
bool may_be_state(const fb::Tensor* tensor) {
  return tensor != nullptr && tensor->placement() != nullptr && tensor->dynamism() == fb::Dynamism::Static;
}

bool is_stored(const fb::Tensor& tensor) { return tensor.data_index() > 0 || is_external(tensor); }

// Calls `visit(declared, memory)` for each tensor that may be state, until that fails.
template <class Visit>
Status for_each_buffer(const MethodState& state, const Visit& visit) {
  const Tensor* tensor = state.tensors.data();
  for (const fb::Value& value : tables_of(state.plan->values())) {
    const fb::Tensor* declared = value.body_as_Tensor();
    if (declared == nullptr) continue;
    const Storage storage = (tensor++)->storage();
    // A damaged program can make any tensor a view of a constant.
    if (may_be_state(declared) && !storage.read_only)
      WICK_TRY(visit(*declared, Span<uint8_t>(static_cast<uint8_t*>(storage.data), storage.bytes)));
  }
  return Status::Ok;
}

Status restore(const MethodState& state, const fb::Tensor& declared, Span<uint8_t> memory, Diagnostic& diag) {
  NamedData named_data(state.program, state.config.data_files);
  Blob stored;
  WICK_TRY(is_external(declared) ? find_external(named_data, declared, stored, diag)
                                 : ProgramInternals::stored_data(state.program, declared, stored, diag));
  std::copy_n(stored.bytes.data(), std::min(stored.bytes.size(), memory.size()), memory.data());
  return Status::Ok;
}

// A shared buffer's first contents may be stored with any one of its methods.
Status restore_shared(const MethodState& state, const fb::Method& method, Diagnostic& diag) {
  const Span<uint8_t> arena = state.second_arena;
  for (const fb::Value& value : tables_of(method.values())) {
    const fb::Tensor* tensor = value.body_as_Tensor();
    if (!may_be_state(tensor) || tensor->placement()->arena() - 1 != kSharedStateArena || !is_stored(*tensor))
      continue;
    const uint64_t offset = offset_of(*tensor->placement());
    WICK_CHECK(diag, offset + nbytes_of(*tensor) <= arena.size(), InvalidArgument,
               "'{}' has state up to byte {} of the shared arena, of which '{}' has {}.\n"
               "Set keeps_shared_state only for a model that was exported with share_mutable_buffers.",
               text_of(method.name()), offset + nbytes_of(*tensor), state.name(), arena.size());
    const auto start = static_cast<size_t>(offset);
    WICK_TRY(restore(state, *tensor, arena.subspan(start, arena.size() - start), diag));
  }
  return Status::Ok;
}

}  // namespace

Status reset_arenas(const MethodState& state, Diagnostic& diag) {
  // All are cleared first, as a view of a buffer is another tensor at its place.
  WICK_TRY(for_each_buffer(state, [](const fb::Tensor& /*declared*/, Span<uint8_t> memory) {
    std::fill(memory.begin(), memory.end(), 0);
    return Status::Ok;
  }));
  std::fill(state.second_arena.begin(), state.second_arena.end(), 0);
  if (state.config.keeps_shared_state && !state.second_arena.empty()) {
    for (const fb::Method& method : tables_of(ProgramInternals::root(state.program).methods()))
      WICK_TRY(restore_shared(state, method, diag));
  }
  return for_each_buffer(state, [&](const fb::Tensor& declared, Span<uint8_t> memory) {
    return is_stored(declared) && !memory.empty() ? restore(state, declared, memory, diag) : Status::Ok;
  });
}

}  // namespace wick
