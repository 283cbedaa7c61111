#include "runtime/load/value_loader.h"

#include <cstring>

#include "runtime/limit_checks.h"

namespace wick {
namespace {

template <class T>
Value list_of(Kind kind, const flatbuffers::Vector<T>* items) {
  return Value::of_items(kind, span_of(items).data(), span_of(items).size());
}

bool is_kept(const MethodConfig& config, size_t arena) {
  return config.keeps_shared_state && arena == kSharedStateArena;
}

Status prepare_arenas(MethodState& state, Diagnostic& diag) {
  const MethodInfo info = ProgramInternals::info(*state.plan);
  WICK_TRY(check_arena_limit(info, 0, state.config.limits, diag));
  for (size_t i = 0; i < info.arena_count(); ++i) {
    const Span<uint8_t> arena = i < state.config.arenas.size() ? state.config.arenas[i] : Span<uint8_t>();
    const uint64_t bytes = info.arena_bytes(i);
    WICK_CHECK(diag, arena.size() >= bytes, OutOfMemory, "arena {} has {} bytes, but needs {}", i,
               arena.size(), bytes);
    WICK_CHECK(diag, is_aligned(arena.data(), kAlignment), InvalidArgument,
               "arena {} is not aligned to {} bytes", i, kAlignment);
    if (i == kSharedStateArena) state.second_arena = arena.subspan(0, static_cast<size_t>(bytes));
    if (!state.config.arenas_are_zeroed && !arena.empty() && !is_kept(state.config, i)) {
      std::memset(arena.data(), 0, static_cast<size_t>(bytes));
    }
  }
  return Status::Ok;
}

Status copy_to_tables(const MethodState& state, Blob& stored, uint64_t& copied, Diagnostic& diag) {
  const size_t bytes = stored.bytes.size();
  copied += bytes;
  WICK_CHECK_LIMIT(diag, state.config.limits, arena_bytes, copied,
                   "copies of constants take at least {} bytes");
  void* copy = nullptr;
  WICK_TRY(allocate_table(state.config.tables, bytes, 1, kAlignment, copy, diag));
  std::memcpy(copy, stored.bytes.data(), bytes);
  stored = {{static_cast<const uint8_t*>(copy), bytes}};
  return Status::Ok;
}

Status find_storage(const MethodState& state, const Program& program, NamedData& named_data,
                    const fb::Tensor& tensor, Storage& storage, uint64_t& copied, Diagnostic& diag) {
  WICK_TRY(check_supported(tensor, diag));
  Blob stored;
  if (is_external(tensor)) {
    WICK_TRY(find_external(named_data, tensor, stored, diag));
  } else if (tensor.data_index() > 0) {
    WICK_TRY(ProgramInternals::stored_data(program, tensor, stored, diag));
  }

  if (tensor.placement() == nullptr) {
    const bool is_copied = needs_aligned_copy(tensor, stored);
    if (is_copied) WICK_TRY(copy_to_tables(state, stored, copied, diag));
    // The flag, not the type, keeps a constant from being written.
    storage = {const_cast<uint8_t*>(stored.bytes.data()), stored.bytes.size(), !is_unplanned(tensor),
               stored.padded, !is_unplanned(tensor) && !is_copied};
    return Status::Ok;
  }
  const auto bytes = static_cast<size_t>(nbytes_of(tensor));
  if (bytes == 0) return Status::Ok;
  const Span<uint8_t> arena = state.config.arenas[tensor.placement()->arena() - 1];
  const auto offset = static_cast<size_t>(offset_of(*tensor.placement()));
  storage = {arena.data() + offset, bytes, false, arena.size() - offset - bytes >= kOverreadBytes};
  if (stored.bytes.empty() || is_kept(state.config, tensor.placement()->arena() - 1)) return Status::Ok;
  copied += bytes;  // Tensors may overlap, so the arenas' sizes do not bound this.
  WICK_CHECK_LIMIT(diag, state.config.limits, arena_bytes, copied, "the initial state has at least {} bytes");
  std::memcpy(storage.data, stored.bytes.data(), bytes);
  return Status::Ok;
}

size_t dynamic_rank(const fb::Tensor& tensor) {
  return tensor.dynamism() == fb::Dynamism::Static ? 0 : span_of(tensor.sizes()).size();
}

}  // namespace

Value literal_of(const fb::Value& value) {
  switch (value.body_type()) {
    case fb::ValueBody::Int: return Value::of_int(value.body_as_Int()->value());
    case fb::ValueBody::Bool: return Value::of_bool(value.body_as_Bool()->value());
    case fb::ValueBody::Double: return Value::of_double(value.body_as_Double()->value());
    case fb::ValueBody::String: return list_of<char>(Kind::String, value.body_as_String()->value());
    case fb::ValueBody::IntList: return list_of(Kind::IntList, value.body_as_IntList()->slots());
    case fb::ValueBody::DoubleList: return list_of(Kind::DoubleList, value.body_as_DoubleList()->items());
    case fb::ValueBody::BoolList: return list_of(Kind::BoolList, value.body_as_BoolList()->items());
    case fb::ValueBody::TensorList: return list_of(Kind::TensorList, value.body_as_TensorList()->slots());
    case fb::ValueBody::OptionalTensorList:
      return list_of(Kind::OptionalTensorList, value.body_as_OptionalTensorList()->slots());
    default: return {};
  }
}

Status check_supported(const fb::Tensor& tensor, Diagnostic& diag) {
  WICK_CHECK(diag, tensor.dynamism() != fb::Dynamism::Unbounded, Unsupported,
             "it has a dynamic shape without an upper bound.\nExport again with a max for every Dim.");
  WICK_CHECK(diag, tensor.extras() == nullptr || tensor.extras()->device_type() == 0, Unsupported,
             "it is placed on a GPU, but wick runs on the CPU.\nExport the model again for the CPU.");
  return Status::Ok;
}

Status load_values(MethodState& state, const Program& program, NamedData& named_data, Diagnostic& diag) {
  WICK_TRY(prepare_arenas(state, diag));
  const Tables<fb::Value> values(state.plan->values());
  size_t tensor_count = 0;
  size_t size_count = 0;
  for (const fb::Value& value : values) {
    if (const fb::Tensor* tensor = value.body_as_Tensor()) {
      ++tensor_count;
      size_count += dynamic_rank(*tensor);
    }
  }
  Span<int32_t> sizes;
  WICK_TRY(allocate_table(state.config.tables, values.size(), state.slots, diag));
  WICK_TRY(allocate_table(state.config.tables, tensor_count, state.tensors, diag));
  WICK_TRY(allocate_table(state.config.tables, size_count, sizes, diag));

  uint64_t copied = 0;
  Tensor* next_tensor = state.tensors.data();
  int32_t* next_sizes = sizes.data();
  for (size_t i = 0; i < values.size(); ++i) {
    Value& slot = *new (&state.slots[i]) Value(literal_of(values[i]));
    const fb::Tensor* declared = values[i].body_as_Tensor();
    if (declared == nullptr) continue;
    Storage storage;
    WICK_TRY_AT(diag, find_storage(state, program, named_data, *declared, storage, copied, diag),
                "value {} of '{}': ", i, state.name());
    const size_t rank = dynamic_rank(*declared);
    Tensor& tensor = *new (next_tensor++) Tensor(dtype_of(*declared), span_of(declared->sizes()),
                                                 dim_order_of(*declared), rank > 0 ? next_sizes : nullptr);
    next_sizes += rank;
    tensor.set_storage(storage);
    slot = Value::of_tensor(tensor);
    if (rank > 0 || is_unplanned(*declared)) slot.mark_varying();
  }
  return Status::Ok;
}

void restore_slots(MethodState& state) {
  const Tables<fb::Value> values(state.plan->values());
  Tensor* next_tensor = state.tensors.data();
  for (size_t i = 0; i < values.size(); ++i) {
    Tensor* tensor = values[i].body_type() == fb::ValueBody::Tensor ? next_tensor++ : nullptr;
    Value& slot = state.slots[i];
    if (!slot.varies() || !slot.is_assignable()) continue;
    slot.assign(tensor != nullptr ? Value::of_tensor(*tensor) : literal_of(values[i]));
  }
}

}  // namespace wick
