// The engine that interprets a program's instructions.
#include <memory>

#include <wick/method.h>

#include "runtime/execute/inputs.h"
#include "runtime/execute/interpreter.h"
#include "runtime/execute/method_state.h"
#include "runtime/execute/reset_state.h"
#include "runtime/execute/tracing.h"
#include "runtime/load/linker.h"
#include "runtime/load/value_loader.h"

namespace wick {
namespace {

Status build(MethodState& state, const Program& program, Diagnostic& diag) {
  WICK_TRY(allocate_table(state.config.tables, span_of(state.plan->inputs()).size(), state.inputs, diag));
  std::uninitialized_fill(state.inputs.begin(), state.inputs.end(), InputState());
  NamedData named_data(program, state.config.data_files);
  WICK_TRY(load_values(state, program, named_data, diag));
  return link_instructions(state, program, named_data, diag);
}

Value& input_slot(const MethodState& state, size_t index) {
  return state.slots[static_cast<size_t>(span_of(state.plan->inputs())[index])];
}

Value& output_slot(const MethodState& state, size_t index) {
  return state.slots[static_cast<size_t>(span_of(state.plan->outputs())[index])];
}

bool lacks_storage(const Value& value) {
  return value.kind() == Kind::Tensor &&
         value.as_tensor().numel() > value.as_tensor().storage().bytes / value.as_tensor().element_bytes();
}

Status run(MethodState& state, Diagnostic& diag) {
  WICK_TRY(interpret(state, diag));
  for (size_t i = 0; i < span_of(state.plan->outputs()).size(); ++i) {
    WICK_CHECK(diag, !lacks_storage(output_slot(state, i)), InvalidProgram,
               "output {} of '{}' has no storage", i, state.name());
  }
  return Status::Ok;
}

MethodState& own(void* state) { return *static_cast<MethodState*>(state); }
const MethodState& own(const void* state) { return *static_cast<const MethodState*>(state); }

MethodInfo info_of(const void* state) { return ProgramInternals::info(*own(state).plan); }

Status set_input(void* state, size_t index, const ValueView& value, Diagnostic& diag) {
  InputState& input = own(state).inputs[index];
  input.is_set = false;
  WICK_TRY(bind_input(value, info_of(state).input(index), input.buffer, input_slot(own(state), index), diag));
  input.is_set = true;
  return Status::Ok;
}

void set_buffer(void* opaque, bool is_input, size_t index, Span<uint8_t> buffer) {
  MethodState& state = own(opaque);
  if (is_input) {
    state.inputs[index] = {buffer, false};
    return;
  }
  // After a run, the slot may share another slot's tensor.
  if (state.has_outputs) restore_slots(state);
  output_slot(state, index).as_tensor().set_storage({buffer.data(), buffer.size()});
  state.has_outputs = false;
}

Status execute(void* opaque, Diagnostic& diag) {
  MethodState& state = own(opaque);
  state.has_outputs = false;
  for (size_t i = 0; i < state.inputs.size(); ++i) {
    if (!state.inputs[i].is_set && input_slot(state, i).kind() == Kind::Tensor)
      return input_is_not_set(i, state.name(), diag);
  }
  for (InputState& input : state.inputs) input.is_set = false;

  const uint64_t start_ns = is_traced(state.config) ? state.config.tracer->now() : 0;
  const Status status = run(state, diag);
  if (state.config.threads != nullptr) state.config.threads->rest();
  state.has_outputs = status == Status::Ok;
  if (status != Status::Ok) restore_slots(state);
  if (is_traced(state.config)) trace_run(state, start_ns);
  return status;
}

Status reset_state(void* opaque, Diagnostic& diag) {
  MethodState& state = own(opaque);
  state.has_outputs = false;
  for (InputState& input : state.inputs) input.is_set = false;
  restore_slots(state);
  return reset_arenas(state, diag);
}

ValueView output(const void* state, size_t index) {
  return own(state).has_outputs ? output_slot(own(state), index).view() : ValueView();
}

void close(void* state) {
  for (BackendSession* session : own(state).sessions) {
    if (session != nullptr) session->close();
  }
}

constexpr MethodEngine kInterpreter{info_of, set_input, set_buffer, execute, reset_state, output, close};

}  // namespace

Status Method::load(const Program& program, std::string_view name, const MethodConfig& config,
                    Diagnostic& diag) {
  unload();
  WICK_TRY(check_tracer(config, diag));
  const uint64_t start_ns = is_traced(config) ? config.tracer->now() : 0;
  MethodInfo found;
  WICK_TRY(program.find_method(name, found, diag));
  Span<MethodState> memory;
  WICK_TRY(allocate_table(config.tables, 1, memory, diag));
  MethodState& state = *new (memory.data()) MethodState(program, ProgramInternals::root(found), config);
  MethodInternals::adopt(*this, kInterpreter, &state);
  const Status status = build(state, program, diag);
  if (status != Status::Ok) unload();
  if (status == Status::Ok && is_traced(config)) trace_load(state, start_ns);
  return status;
}

}  // namespace wick
