#include "runtime/execute/interpreter.h"

#include <algorithm>
#include <cstring>

#include "runtime/execute/tracing.h"

namespace wick {
namespace {

Status test_condition(const Value& condition, bool& holds, Diagnostic& diag) {
  if (condition.kind() == Kind::Bool) {
    holds = condition.as_bool();
    return Status::Ok;
  }
  WICK_CHECK(diag, condition.kind() == Kind::Tensor, InvalidProgram,
             "the condition is {}, expected Bool or Tensor", condition.kind());
  const Tensor& tensor = condition.as_tensor();
  WICK_CHECK(diag, tensor.dtype() == DType::Bool && tensor.numel() <= tensor.storage().bytes, InvalidProgram,
             "the condition is a {} tensor with {} bytes of storage, expected {} bools", tensor.dtype(),
             tensor.storage().bytes, tensor.numel());
  const Bytes elements(tensor.data<uint8_t>(), tensor.numel());
  holds = std::find(elements.begin(), elements.end(), 0) == elements.end();
  return Status::Ok;
}

// The exporter plans a move as a copy: it gives the source's place to later tensors, and may read the
// target's through a view. Only a target that has no room for the elements shares its source.
void move(const MethodState& state, const Step& step) {
  const Value& source = state.slots[step.operand];
  Value& target = state.slots[step.target];
  if (step.declared == nullptr || source.kind() != Kind::Tensor) return target.assign(source);
  const Tensor& from = source.as_tensor();
  Tensor& to = *step.declared;
  Diagnostic ignored;
  const bool fits = &from != &to && from.dtype() == to.dtype() && !to.storage().read_only &&
                    from.nbytes() <= std::min(from.storage().bytes, to.storage().bytes) &&
                    to.resize(from.shape(), ignored) == Status::Ok;
  if (!fits) return target.assign(source);
  copy_reordered(from.shape(), to.element_bytes(), from.data(), from.dim_order(), to.mutable_data(),
                 to.dim_order());
  target.assign(Value::of_tensor(to));
}

// Only a jump backwards can make a run longer than the method, so `looped` counts the steps jumped over.
Status jump_if_false(const MethodState& state, const Step& step, size_t& next, uint64_t& looped,
                     Diagnostic& diag) {
  bool holds = false;
  WICK_TRY(test_condition(state.slots[step.operand], holds, diag));
  if (holds) return Status::Ok;
  if (step.target < next) looped += next - step.target;
  WICK_CHECK_LIMIT(diag, state.config.limits, run_instructions, looped,
                   "the run's loops have repeated {} instructions");
  next = step.target;
  return Status::Ok;
}

// The file does not say which dimensions vary, so an input that is too small shows only at a layer.
[[gnu::cold]] void point_to_small_inputs(const MethodState& state, Diagnostic& diag) {
  const bool has_fix = std::strchr(diag.message(), '\n') != nullptr;
  bool found = false;
  const Span<const int32_t> inputs = span_of(state.plan->inputs());
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Value& input = state.slots[static_cast<size_t>(inputs[i])];
    if (input.kind() != Kind::Tensor || input.as_tensor().shape() == input.as_tensor().bounds()) continue;
    if (!found) WICK_MESSAGE(Append, diag, has_fix ? "\n" : ".\n");
    WICK_MESSAGE(Append, diag, "{}Input {} has shape {}, and its bound is {}.", found ? " " : "", i,
                 input.as_tensor().shape(), input.as_tensor().bounds());
    found = true;
  }
  if (found && !has_fix) {
    WICK_MESSAGE(Append, diag, " Go below a bound only where the export had a Dim, and not below its min.");
  }
}

// Compiled twice, so that a run without a tracer does not test for one at every step.
template <bool kTraced>
Status run_steps(MethodState& state, Diagnostic& diag) {
  Context ctx = state.context(diag);
  uint64_t looped = 0;
  const std::atomic<bool> never{false};
  const std::atomic<bool>& cancelled = state.config.cancelled != nullptr ? *state.config.cancelled : never;
  for (size_t next = 0; next < state.steps.size();) {
    WICK_CHECK(diag, !cancelled.load(std::memory_order_relaxed), Cancelled,
               "the run of '{}' was cancelled before instruction {}", state.name(), next);
    const size_t current = next++;
    const Step& step = state.steps[current];
    const uint64_t start_ns = kTraced ? state.config.tracer->now() : 0;
    Status status = Status::Ok;
    if (step.kind <= fb::InstructionBody::DelegateCall) {
      Call& call = state.calls[step.operand];
      if (state.scratch_places != nullptr) ctx.lend_scratch(state.scratch_places[step.operand]);
      status = call.run(ctx, state.config.limits);
      if (WICK_MESSAGES && status == Status::InvalidArgument && !call.is_prepared())
        point_to_small_inputs(state, diag);
    } else if (step.kind == fb::InstructionBody::Move) {
      move(state, step);
    } else if (step.kind == fb::InstructionBody::JumpIfFalse) {
      status = jump_if_false(state, step, next, looped, diag);
    } else if (state.slots[step.operand].kind() == Kind::Tensor) {
      state.slots[step.operand].as_tensor().set_storage({});
    }
    if (status != Status::Ok) return fail_at_step(state, current, status, diag);
    if (kTraced) trace_step(state, current, start_ns);
  }
  return Status::Ok;
}

}  // namespace

Status interpret(MethodState& state, Diagnostic& diag) {
  return is_traced(state.config) ? run_steps<true>(state, diag) : run_steps<false>(state, diag);
}

}  // namespace wick
