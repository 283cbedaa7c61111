// The engine for the steps that `wick embed` has compiled. All but its arena and a few words stay in flash.
#include <new>

#include <wick/embedded.h>

#include "runtime/execute/engine.h"
#include "runtime/execute/inputs.h"
#include "runtime/execute/tracing.h"
#include "runtime/file/program_internals.h"

namespace wick {
namespace {

struct State {
  const CompiledSpec& spec;
  uint8_t* arena;
  const std::atomic<bool>* cancelled;
  Tracer* tracer;
  uint32_t set_inputs = 0;  // A bit for each.
  bool has_outputs = false;

  bool is_traced() const { return WICK_TRACING && tracer != nullptr; }
  uint64_t now() const { return is_traced() ? tracer->now() : 0; }
  void record(TraceEvent::Type type, std::string_view name, int32_t step, uint64_t start_ns) const {
    if (is_traced()) tracer->record({type, name, step < 0 ? -1 : 0, step, 0, start_ns, now()});
  }
};
static_assert(sizeof(State) == kCompiledTableBytes);

State& own(void* state) { return *static_cast<State*>(state); }
const State& own(const void* state) { return *static_cast<const State*>(state); }

MethodInfo declared_by(const CompiledSpec& spec) {
  return ProgramInternals::info(*reinterpret_cast<const fb::Method*>(spec.declaration));
}
MethodInfo info_of(const void* state) { return declared_by(own(state).spec); }

Status set_input(void* opaque, size_t index, const ValueView& value, Diagnostic& diag) {
  State& state = own(opaque);
  state.set_inputs &= ~(1U << index);
  WICK_TRY(check_tensor_input(value, info_of(opaque).input(index), diag));
  const TensorView& tensor = value.tensor();
  const uintptr_t place =
      reinterpret_cast<uintptr_t>(tensor.data()) - reinterpret_cast<uintptr_t>(state.arena);
  WICK_CHECK(diag, place >= info_of(opaque).arena_bytes(0), InvalidArgument,
             "lies in the method's own arena, where it would be overwritten.\nCopy an output before you make "
             "it an input.");
  const int rank = tensor.shape().rank();
  int32_t strides[4] = {};
  for (int i = rank, stride = 1; i-- > 0;) {
    const int dim = tensor.dim_order().empty() ? i : tensor.dim_order()[static_cast<size_t>(i)];
    strides[4 - rank + dim] = stride;
    stride *= static_cast<int>(tensor.shape()[dim]);
  }
  const CompiledSpec::Input& input = state.spec.inputs[index];
  input.store(state.spec.constants + input.offset, tensor.data(), strides, state.arena);
  state.set_inputs |= 1U << index;
  return Status::Ok;
}

Status run_steps(const State& state, Diagnostic& diag) {
  int32_t index = 0;
  for (const CompiledSpec::Step& step : state.spec.steps) {
    WICK_CHECK(diag, state.cancelled == nullptr || !state.cancelled->load(std::memory_order_relaxed),
               Cancelled, "'{}' was cancelled before step {}", info_of(&state).name(), index);
    const uint64_t start_ns = state.now();
    step.run(state.spec.constants + step.offset, state.arena);
    if (state.is_traced()) state.record(TraceEvent::Type::Kernel, step.name, index, start_ns);
    ++index;
  }
  return Status::Ok;
}

Status execute(void* opaque, Diagnostic& diag) {
  State& state = own(opaque);
  state.has_outputs = false;
  for (size_t i = 0; i < state.spec.inputs.size(); ++i) {
    if ((state.set_inputs >> i & 1U) == 0) return input_is_not_set(i, info_of(opaque).name(), diag);
  }
  state.set_inputs = 0;
  const uint64_t start_ns = state.now();
  const Status status = run_steps(state, diag);
  state.has_outputs = status == Status::Ok;
  if (state.is_traced()) state.record(TraceEvent::Type::Run, info_of(opaque).name(), -1, start_ns);
  return status;
}

Status reset_state(void* opaque, Diagnostic& /*diag*/) {
  State& state = own(opaque);
  state.set_inputs = 0;
  state.has_outputs = false;
  for (const CompiledSpec::Step& step : state.spec.resets)
    step.run(state.spec.constants + step.offset, state.arena);
  return Status::Ok;
}

ValueView output(const void* opaque, size_t index) {
  const State& state = own(opaque);
  if (!state.has_outputs) return {};
  const fb::Method& method = ProgramInternals::root(info_of(opaque));
  const auto slot = static_cast<size_t>(span_of(method.outputs())[index]);
  const fb::Tensor& tensor = *tables_of(method.values())[slot].body_as_Tensor();
  return TensorView(dtype_of(tensor), state.arena + state.spec.outputs[index], shape_of(tensor),
                    {dim_order_of(tensor), span_of(tensor.sizes()).size()});
}

constexpr MethodEngine kCompiled{
    info_of, set_input, nullptr, execute, reset_state, output, [](void* /*state*/) {}};

}  // namespace

Status EmbeddedMethod::load(const CompiledSpec& spec, const MethodMemory& memory, Diagnostic& diag,
                            const MethodConfig& config) {
  MethodInternals::unload(*this);
  WICK_TRY(check_tracer(config, diag));
  const Span<uint8_t> arena = memory.arenas.empty() ? Span<uint8_t>() : memory.arenas[0];
  WICK_TRY(check_buffer("table", memory.tables, kCompiledTableBytes, diag));
  WICK_TRY(check_buffer("arena", arena, static_cast<size_t>(declared_by(spec).arena_bytes(0)), diag));
  MethodInternals::adopt(*this, kCompiled,
                         new (memory.tables.data())
                             State{spec, arena.data(), config.cancelled, config.tracer});
  return reset_state(diag);
}

}  // namespace wick
