// The tables of a loaded method. All lie in the memory that MethodConfig::tables gave.
#pragma once

#include <cstdint>
#include <new>

#include <wick/method.h>

#include "runtime/execute/call.h"
#include "runtime/execute/engine.h"
#include "runtime/file/program_internals.h"
#include "runtime/message.h"

namespace wick {

/// An instruction, decoded. The chains are laid end to end.
struct Step {
  fb::InstructionBody kind;
  uint32_t operand;  ///< An index into the calls; the slot to move, test or free.
  uint32_t target;   ///< The slot to move to, or the step to jump to.
  /// The tensor that a move's target was declared as.
  Tensor* declared = nullptr;
};

struct InputState {
  Span<uint8_t> buffer;  ///< From set_input_buffer().
  bool is_set = false;
};

struct MethodState {
  MethodState(const Program& source, const fb::Method& method, const MethodConfig& given)
      : plan(&method), program(source), config(given) {}

  const fb::Method* plan;
  Program program;  ///< A copy, as only its bytes have to outlive the method.
  MethodConfig config;

  /// Where shared state lies, if there is any. The list in `config` need not outlive load().
  Span<uint8_t> second_arena;
  Span<Value> slots;
  Span<Tensor> tensors;  ///< In the order of the slots that declare them.
  Span<Step> steps;
  Span<Call> calls;
  Span<InputState> inputs;
  Span<BackendSession*> sessions;  ///< One for each of config.backends; null if unused.
  /// Null, or for each call the bytes of an arena that it can use as scratch.
  const Span<uint8_t>* scratch_places = nullptr;

  uint64_t random_state = 0;
  bool has_outputs = false;

  std::string_view name() const { return text_of(plan->name()); }
  Context context(Diagnostic& diag) {
    Context ctx(diag, config.scratch, config.threads, config.fast_loops);
    ctx.set_random_state(&random_state);
    ctx.set_packs(config.packs);
    return ctx;
  }
};

Status allocate_table(Allocator* tables, size_t count, size_t item_bytes, size_t alignment, void*& table,
                      Diagnostic& diag);

/// Room for `count` objects, which the caller then constructs.
template <class T>
Status allocate_table(Allocator* tables, size_t count, Span<T>& table, Diagnostic& diag) {
  void* memory = nullptr;
  WICK_TRY(allocate_table(tables, count, sizeof(T), alignof(T), memory,
                          diag));  // NOLINT(bugprone-sizeof-expression)
  table = {static_cast<T*>(memory), count};
  return Status::Ok;
}

/// Puts the step's number and operator in front of the message, and returns `status`.
[[gnu::cold]] Status fail_at_step(const MethodState& state, size_t step, Status status, Diagnostic& diag);

}  // namespace wick
