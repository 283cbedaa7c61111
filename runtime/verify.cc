#include "runtime/verify.h"

#include <algorithm>

#include "runtime/dim_order.h"
#include "runtime/limit_checks.h"
#include "runtime/program_internals.h"

namespace wick {
namespace {

// What a program has, so far. Tables and lists may be shared, so the size of the file says little of that.
struct Totals {
  uint64_t values = 0;
  uint64_t instructions = 0;
  uint64_t operators = 0;
  uint64_t delegates = 0;
  uint64_t list_items = 0;
};

Status check_totals(const Totals& totals, const Limits& limits, Diagnostic& diag) {
  WICK_CHECK_LIMIT(diag, limits, values, totals.values, "the program has at least {} values");
  WICK_CHECK_LIMIT(diag, limits, instructions, totals.instructions,
                   "the program has at least {} instructions");
  WICK_CHECK_LIMIT(diag, limits, operators, totals.operators, "the program lists at least {} operators");
  WICK_CHECK_LIMIT(diag, limits, delegates, totals.delegates, "the program has at least {} delegates");
  WICK_CHECK_LIMIT(diag, limits, list_items, totals.list_items,
                   "the program uses at least {} arguments, list members and bytes of strings");
  return Status::Ok;
}

// The length of a string or a list, and 0 for any other value.
size_t length_of(const fb::Value& value) {
  // Each of those is a table of one vector, and the length of a vector does not depend on its type.
  const auto* list = static_cast<const fb::BoolList*>(value.body());
  return value.body_type() > fb::ValueBody::Tensor ? span_of(list->items()).size() : 0;
}

class MethodVerifier {
 public:
  MethodVerifier(const Program& program, const fb::Method& method, const Limits& limits, Totals& totals,
                 Diagnostic& diag)
      : program_(program),
        method_(method),
        values_(method.values()),
        limits_(limits),
        totals_(totals),
        diag_(diag) {}

  Status verify() const {
    count_tables();
    const Span<const int64_t> arenas = span_of(method_.arena_sizes());
    WICK_TRY(count_list(arenas.size()));
    WICK_TRY(check_wide_items(arenas.data()));
    for (size_t i = 1; i < arenas.size(); ++i) {
      WICK_CHECK(diag_, arenas[i] >= 0, InvalidProgram, "arena {} has size {}", i, arenas[i]);
    }
    for (size_t i = 0; i < values_.size(); ++i) WICK_TRY_AT(diag_, verify_value(values_[i]), "value {}: ", i);
    WICK_TRY_AT(diag_, check_arguments(method_.inputs()), "inputs: ");
    WICK_TRY_AT(diag_, check_arguments(method_.outputs()), "outputs: ");

    const Tables<fb::Delegate> delegates(method_.delegates());
    for (size_t i = 0; i < delegates.size(); ++i) {
      Blob payload;
      WICK_TRY_AT(diag_, ProgramInternals::payload(program_, delegates[i], payload, diag_),
                  "delegate {}: ", i);
    }

    WICK_CHECK(diag_, tables_of(method_.chains()).size() > 0, InvalidProgram,
               "it has no chain of instructions");
    for (const fb::Chain& chain : tables_of(method_.chains())) {
      const Tables<fb::Instruction> instructions(chain.instructions());
      for (size_t i = 0; i < instructions.size(); ++i) {
        WICK_TRY_AT(diag_, verify_instruction(instructions[i], instructions.size()), "instruction {}: ", i);
      }
    }
    return Status::Ok;
  }

 private:
  void count_tables() const {
    totals_.values += values_.size();
    count_text(method_.name());
    if (const fb::Nesting* nesting = method_.nesting()) {
      count_text(nesting->inputs());
      count_text(nesting->outputs());
    }
    for (const fb::Chain& chain : tables_of(method_.chains()))
      totals_.instructions += tables_of(chain.instructions()).size();
    for (const fb::Operator& op : tables_of(method_.operators())) {
      ++totals_.operators;
      count_text(op.name());
      count_text(op.overload());
    }
    for (const fb::Delegate& delegate : tables_of(method_.delegates())) {
      ++totals_.delegates;
      count_text(delegate.backend());
      for (const fb::CompileSpec& spec : tables_of(delegate.compile_specs())) {
        count_text(spec.key());
        totals_.list_items += span_of(spec.value()).size();
      }
    }
  }

  void count_text(const flatbuffers::String* text) const { totals_.list_items += text_of(text).size(); }

  Status count_items(size_t count) const {
    totals_.list_items += count;
    return check_totals(totals_, limits_, diag_);
  }

  Status count_list(size_t length) const {
    WICK_CHECK_LIMIT(diag_, limits_, list_length, length, "a list has {} items");
    return count_items(length);
  }

  // Whoever reads an argument that is a list goes through its members, so they count for each use.
  Status check_arguments(const flatbuffers::Vector<int32_t>* slots) const {
    for (const int32_t slot : span_of(slots)) {
      WICK_TRY(check_slot(slot));
      totals_.list_items += length_of(values_[static_cast<size_t>(slot)]);
    }
    return count_list(span_of(slots).size());
  }

  Status check_slot(int64_t slot) const { return check_index("value", slot, values_.size(), diag_); }

  template <class Number>
  Status check_slots(Span<const Number> slots, bool none_allowed = false) const {
    for (const Number slot : slots) {
      if (slot != -1 || !none_allowed) WICK_TRY(check_slot(slot));
    }
    return Status::Ok;
  }

  Status check_assignable(int32_t slot) const {
    WICK_TRY(check_slot(slot));
    WICK_CHECK(diag_, values_[static_cast<size_t>(slot)].body_type() <= fb::ValueBody::Tensor, InvalidProgram,
               "it moves value {}, which is a string or a list", slot);
    return Status::Ok;
  }

  Status check_wide_items(const void* items) const {
    WICK_CHECK(diag_, is_aligned(items, 8), InvalidProgram, "a list of 8-byte numbers is misaligned");
    return Status::Ok;
  }

  Status verify_value(const fb::Value& value) const {
    const fb::ValueBody kind = value.body_type();
    const bool known = kind >= fb::ValueBody::Null && kind <= fb::ValueBody::OptionalTensorList;
    WICK_CHECK(diag_, known && (value.body() != nullptr || kind == fb::ValueBody::Null), InvalidProgram,
               "its kind, {}, is unknown or has no contents", static_cast<int>(kind));
    WICK_TRY(kind == fb::ValueBody::String ? count_items(length_of(value)) : count_list(length_of(value)));
    switch (kind) {
      case fb::ValueBody::Tensor: return verify_tensor(*value.body_as_Tensor());
      case fb::ValueBody::IntList:
        WICK_TRY(check_wide_items(span_of(value.body_as_IntList()->slots()).data()));
        return check_slots(span_of(value.body_as_IntList()->slots()));
      case fb::ValueBody::DoubleList:
        return check_wide_items(span_of(value.body_as_DoubleList()->items()).data());
      case fb::ValueBody::TensorList: return check_slots(span_of(value.body_as_TensorList()->slots()));
      case fb::ValueBody::OptionalTensorList:
        return check_slots(span_of(value.body_as_OptionalTensorList()->slots()), true);
      default: return Status::Ok;
    }
  }

  Status verify_layout(const fb::Tensor& tensor) const {
    const size_t element_bytes = element_size(dtype_of(tensor));
    WICK_CHECK(diag_, element_bytes > 0, InvalidProgram, "it has the unknown dtype {}", tensor.dtype());
    const size_t rank = span_of(tensor.sizes()).size();
    WICK_CHECK(diag_, rank <= kMaxRank, InvalidProgram, "it has rank {}, but the limit is {}", rank,
               kMaxRank);
    WICK_CHECK_LIMIT(diag_, limits_, rank, rank, "it has rank {}");
    int64_t bytes = shape_of(tensor).numel();
    WICK_CHECK(diag_, bytes >= 0 && !__builtin_mul_overflow(bytes, element_bytes, &bytes), InvalidProgram,
               "it has the impossible shape {}", shape_of(tensor));
    const Bytes order = span_of(tensor.dim_order());
    WICK_CHECK(diag_, (order.size() == rank && is_permutation(order)) || (order.empty() && bytes == 0),
               InvalidProgram, "its dim order does not list each of its {} dimensions once", rank);
    WICK_CHECK(diag_, tensor.storage_offset() == 0, InvalidProgram,
               "it has storage offset {}, but only 0 is allowed", tensor.storage_offset());
    const auto dynamism = static_cast<uint8_t>(tensor.dynamism());
    WICK_CHECK(diag_, dynamism <= static_cast<uint8_t>(fb::Dynamism::Unbounded), InvalidProgram,
               "it has the unknown dynamism {}", dynamism);
    return Status::Ok;
  }

  Status verify_tensor(const fb::Tensor& tensor) const {
    WICK_TRY(verify_layout(tensor));
    if (const fb::TensorExtras* extras = tensor.extras()) {
      count_text(extras->name());
      const bool named = is_external(tensor) && extras->name() != nullptr;
      WICK_CHECK(diag_, named || extras->location() == fb::TensorLocation::Segment, InvalidProgram,
                 "its location, {}, is unknown or comes without a name",
                 static_cast<int>(extras->location()));
    }
    if (const fb::Placement* placement = tensor.placement()) {
      const Span<const int64_t> arenas = span_of(method_.arena_sizes());
      WICK_CHECK(diag_, placement->arena() >= 1 && placement->arena() < arenas.size(), InvalidProgram,
                 "it lies in arena {}, but the arenas are numbered from 1 to {}", placement->arena(),
                 static_cast<int64_t>(arenas.size()) - 1);
      const auto arena_bytes = static_cast<uint64_t>(arenas[placement->arena()]);
      WICK_CHECK(diag_, fits_within(offset_of(*placement), nbytes_of(tensor), arena_bytes), InvalidProgram,
                 "its {} bytes at offset {} pass the end of an arena of {}", nbytes_of(tensor),
                 offset_of(*placement), arena_bytes);
      WICK_TRY(check_alignment(offset_of(*placement), dtype_of(tensor), diag_));
    }
    if (tensor.data_index() == 0 || is_external(tensor)) return Status::Ok;
    Blob data;
    WICK_TRY(ProgramInternals::stored_data(program_, tensor, data, diag_));
    // Initial state is copied, so it need not be aligned.
    if (tensor.placement() != nullptr) return Status::Ok;
    return check_alignment(reinterpret_cast<uintptr_t>(data.bytes.data()), dtype_of(tensor), diag_);
  }

  Status verify_instruction(const fb::Instruction& instruction, size_t count) const {
    if (const fb::KernelCall* call = instruction.body_as_KernelCall()) {
      WICK_TRY(check_index("operator", call->op(), tables_of(method_.operators()).size(), diag_));
      return check_arguments(call->args());
    }
    if (const fb::DelegateCall* call = instruction.body_as_DelegateCall()) {
      WICK_TRY(check_index("delegate", call->delegate(), tables_of(method_.delegates()).size(), diag_));
      return check_arguments(call->args());
    }
    if (const fb::Move* move = instruction.body_as_Move()) {
      WICK_TRY(check_assignable(move->from()));
      return check_assignable(move->to());
    }
    if (const fb::JumpIfFalse* jump = instruction.body_as_JumpIfFalse()) {
      WICK_TRY(check_index("jump target", jump->target(), count + 1, diag_));
      return check_slot(jump->condition());
    }
    if (const fb::Free* release = instruction.body_as_Free()) return check_slot(release->slot());
    return WICK_FAIL(diag_, InvalidProgram, "its kind, {}, is unknown or has no contents",
                     static_cast<int>(instruction.body_type()));
  }

  const Program& program_;
  const fb::Method& method_;
  Tables<fb::Value> values_;
  const Limits& limits_;
  Totals& totals_;
  Diagnostic& diag_;
};

}  // namespace

Status check_index(const char* what, int64_t index, size_t count, Diagnostic& diag) {
  WICK_CHECK(diag, static_cast<uint64_t>(index) < count, InvalidProgram,
             "it refers to {} {}, but there are only {}", what, index, count);
  return Status::Ok;
}

Status check_alignment(uint64_t address, DType dtype, Diagnostic& diag) {
  const bool is_complex = dtype >= DType::Complex32 && dtype <= DType::Complex128;
  const size_t alignment = element_size(dtype) / (is_complex ? 2 : 1);
  WICK_CHECK(diag, (address & (alignment - 1)) == 0, InvalidProgram,
             "its data is not aligned to {} bytes, as {} needs", alignment, dtype);
  return Status::Ok;
}

Status verify_program(const Program& program, const Limits& limits, Diagnostic& diag) {
  const fb::Program& root = ProgramInternals::root(program);
  const bool has_constant_segment =
      root.constants() != nullptr && !span_of(root.constants()->offsets()).empty();
  WICK_CHECK(diag, !has_constant_segment || tables_of(root.inline_constants()).size() == 0, InvalidProgram,
             "it has both inline constants and a segment of constants");
  WICK_CHECK_LIMIT(diag, limits, methods, tables_of(root.methods()).size(), "the program has {} methods");
  Totals totals;
  for (const fb::NamedSegment& named : tables_of(root.named_segments())) {
    ++totals.values;
    totals.list_items += text_of(named.key()).size();
    WICK_TRY_AT(diag, check_index("segment", named.segment(), tables_of(root.segments()).size(), diag),
                "named data '{}': ", text_of(named.key()));
  }
  for (const fb::Method& method : tables_of(root.methods())) {
    WICK_TRY_AT(diag, MethodVerifier(program, method, limits, totals, diag).verify(),
                "method '{}': ", text_of(method.name()));
  }
  return check_totals(totals, limits, diag);
}

}  // namespace wick
