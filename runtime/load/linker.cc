#include "runtime/load/linker.h"

#include <algorithm>

#include "runtime/file/format_version.h"
#include "runtime/file/instructions.h"
#include "runtime/load/value_loader.h"
#include "runtime/load/view_order.h"

namespace wick {
namespace {

// Whether `full` is "name.overload", or just the name if there is no overload.
bool spells(std::string_view full, std::string_view name, std::string_view overload) {
  if (overload.empty()) return full == name;
  return full.size() == name.size() + 1 + overload.size() && full[name.size()] == '.' &&
         std::equal(name.begin(), name.end(), full.begin()) &&
         std::equal(overload.rbegin(), overload.rend(), full.rbegin());
}

class Linker {
 public:
  Linker(MethodState& state, Diagnostic& diag) : state_(state), plan_(*state.plan), diag_(diag) {}

  // Lists all that are missing, so that nobody has to find them one build at a time.
  Status find_operators(bool is_older) {
    const Tables<fb::Operator> wanted(plan_.operators());
    WICK_TRY(allocate_table(state_.config.tables, wanted.size(), operators_, diag_));
    Status status = Status::Ok;
    for (size_t i = 0; i < wanted.size(); ++i) {
      const std::string_view name = text_of(wanted[i].name());
      const std::string_view overload = text_of(wanted[i].overload());
      operators_[i] = find_operator(state_.config.operators, name, overload);
      if (operators_[i] != nullptr) continue;
      if (status == Status::Ok)
        WICK_MESSAGE(Replace, diag_, "'{}' uses operators that are missing here", state_.name());
      WICK_MESSAGE(Append, diag_, "{} {}{}{}", status == Status::Ok ? ":" : ",", name,
                   overload.empty() ? "" : ".", overload);
      status = Status::Unsupported;
    }
    if (status != Status::Ok) {
      WICK_MESSAGE(
          Append, diag_, ".\n{}",
          is_older
              ? "An earlier wick saved this file. Save it again with `wick optimize`, or load it as a Model."
              : "Replace or decompose them before the export, or add them to the operator table.");
    }
    return status;
  }

  Status load_delegates(const Program& program, NamedData& named_data) {
    const Span<const Backend* const> backends = state_.config.backends;
    const Tables<fb::Delegate> wanted(plan_.delegates());
    WICK_TRY(allocate_table(state_.config.tables, backends.size(), state_.sessions, diag_));
    std::fill(state_.sessions.begin(), state_.sessions.end(), nullptr);
    WICK_TRY(allocate_table(state_.config.tables, wanted.size(), delegates_, diag_));
    for (size_t i = 0; i < wanted.size(); ++i) {
      const std::string_view id = text_of(wanted[i].backend());
      size_t backend = 0;
      while (backend < backends.size() && id != backends[backend]->id) ++backend;
      WICK_CHECK(diag_, backend < backends.size(), Unsupported,
                 "'{}' was exported for the backend '{}', which is missing here.\nExport it again with no "
                 "partitioner{}{}.",
                 state_.name(), id, backends.empty() ? "" : ", or for ",
                 backends.empty() ? "" : backends[0]->id);
      BackendSession*& session = state_.sessions[backend];
      if (session == nullptr) WICK_TRY(backends[backend]->open(state_.config.tables, session, diag_));
      DelegateSource source{{}, named_data, state_.config, &wanted[i]};
      WICK_TRY(ProgramInternals::payload(program, wanted[i], source.payload, diag_));
      WICK_TRY_AT(diag_, session->load(source, delegates_[i], diag_), "delegate {} of '{}' ({}): ", i,
                  state_.name(), id);
    }
    return Status::Ok;
  }

  Status correct_views() { return correct_view_orders(state_, operators_, delegates_, diag_); }

  Status decode() {
    size_t step_count = 0;
    size_t call_count = 0;
    for (Instructions at(plan_); at.next(); ++step_count) {
      call_count += at.is_call() ? 1 : 0;
      mark_varying_slots(at);
    }
    WICK_TRY(allocate_table(state_.config.tables, step_count, state_.steps, diag_));
    WICK_TRY(allocate_table(state_.config.tables, call_count, state_.calls, diag_));

    size_t step = 0;
    for (Instructions at(plan_); at.next(); ++step) state_.steps[step] = decode(at, step - at.place);
    return Status::Ok;
  }

  // A call whose arguments are fixed is prepared for good. The others are tried at the upper bounds,
  // with placeholders for sizes that data will give, so all that counts against them is a dtype or
  // an option that the operator lacks. Delegates are left until the real shapes are known.
  Status check_calls() {
    Context ctx = state_.context(diag_);
    for (size_t i = 0; i < state_.steps.size(); ++i) {
      if (state_.steps[i].kind > fb::InstructionBody::DelegateCall) continue;
      Call& call = state_.calls[state_.steps[i].operand];
      Status status = call.check_signature(diag_);
      if (status == Status::Ok && call.is_fixed()) {
        status = call.prepare(ctx, state_.config.limits);
      } else if (status == Status::Ok && call.op() != nullptr && call.infer(ctx) == Status::Unsupported) {
        status = Status::Unsupported;
      }
      if (WICK_MESSAGES && status == Status::InvalidProgram) point_to_none_inputs();
      if (status != Status::Ok) return fail_at_step(state_, i, status, diag_);
    }
    for (Delegate* delegate : delegates_) delegate->pack();
    diag_.clear();
    restore_slots(state_);
    return Status::Ok;
  }

 private:
  // The exporter writes an int input that was marked as dynamic as None.
  void point_to_none_inputs() {
    const Span<const int32_t> inputs = span_of(plan_.inputs());
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (state_.slots[static_cast<size_t>(inputs[i])].kind() != Kind::None) continue;
      return WICK_MESSAGE(
          Append, diag_,
          ".\nIf input {} is a dynamic int, which a .pte cannot hold, export it as a 0-d tensor.", i);
    }
  }

  // A string or a list never changes, so a call that takes one for anything else is refused now.
  void mark_varying(int32_t slot) {
    Value& value = state_.slots[static_cast<size_t>(slot)];
    if (value.is_assignable()) value.mark_varying();
  }

  // The source of a shared tensor counts too, as the tensor can then be changed through the other slot.
  void mark_varying_slots(const Instructions& at) {
    if (at.kind == fb::InstructionBody::Move) mark_varying(at.target);
    if (at.kind == fb::InstructionBody::Move || at.kind == fb::InstructionBody::Free)
      mark_varying(at.operand);
    if (at.kind != fb::InstructionBody::KernelCall) return;
    const Op& op = *operators_[static_cast<size_t>(at.operand)];
    const Span<const int32_t> args = at.args;
    if (args.size() != arg_count(op)) return;  // check_calls() reports it.
    const int32_t last = args[args.size() - 1];
    if (op.has(kView) || op.params[op.param_count - 1] == Arg<Value&>::kParam) mark_varying(last);
    if (op.has(kInPlace) && last != args[0]) {
      mark_varying(args[0]);
      mark_varying(last);
    }
  }

  Step decode(const Instructions& at, size_t chain_start) {
    Step step{at.kind, static_cast<uint32_t>(at.operand), static_cast<uint32_t>(at.target)};
    if (at.is_call()) {
      const Args args(state_.slots.data(), at.args);
      Call* call = &state_.calls[next_call_];
      if (at.kind == fb::InstructionBody::KernelCall) {
        new (call) Call(*operators_[step.operand], args);
      } else {
        new (call) Call(*delegates_[step.operand], args);
      }
      step.operand = next_call_++;
    } else if (at.kind == fb::InstructionBody::JumpIfFalse) {
      step.target += static_cast<uint32_t>(chain_start);
    } else if (at.kind == fb::InstructionBody::Move && state_.slots[step.target].kind() == Kind::Tensor) {
      step.declared = &state_.slots[step.target].as_tensor();
    }
    return step;
  }

  MethodState& state_;
  const fb::Method& plan_;
  Diagnostic& diag_;
  Span<const Op*> operators_;
  Span<Delegate*> delegates_;
  uint32_t next_call_ = 0;
};

}  // namespace

const Op* find_operator(Span<const Op* const> table, std::string_view name, std::string_view overload) {
  for (const Op* op : table) {
    if (spells(op->name, name, overload)) return op;
  }
  return nullptr;
}

Status link_instructions(MethodState& state, const Program& program, NamedData& named_data,
                         Diagnostic& diag) {
  const uint32_t version = format_version_of(program);
  Linker linker(state, diag);
  WICK_TRY(linker.find_operators(version > 0 && version < kFormatVersion));
  WICK_TRY(linker.load_delegates(program, named_data));
  WICK_TRY(linker.correct_views());
  WICK_TRY(linker.decode());
  return linker.check_calls();
}

}  // namespace wick
