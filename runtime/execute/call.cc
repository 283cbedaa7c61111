#include "runtime/execute/call.h"

#include "runtime/execute/staging.h"

namespace wick {
namespace {

Kind first_accepted(Param param) {
  if ((param & kAnyNumber) == kAnyNumber) return Kind::Double;
  return static_cast<Kind>(__builtin_ctz(param & ~accepts(Kind::None)));
}

bool is_empty_list(const Value& value) {
  return (accepts(value.kind()) & kAnyList) != 0 && value.items<char>().empty();
}

// Such a call is not run. Its other sizes can be huge and its data null, which every loop would have to mind.
bool has_only_empty_results(const Op& op, const Args& args) {
  bool writes = false;
  bool empty = !op.has(kDataDependent);
  for (size_t i = 0; i < op.param_count; ++i) {
    if ((op.params[i] & kWritten) == 0) continue;
    writes = true;
    args.for_each_tensor(i, [&](const Tensor& tensor) { empty &= tensor.numel() == 0; });
  }
  return writes && empty;
}

Status check_storage_of(const Tensor& tensor, size_t argument, bool is_written, Diagnostic& diag) {
  WICK_CHECK(diag, tensor.numel() <= tensor.storage().bytes / tensor.element_bytes(), InvalidArgument,
             "argument {} has shape {}, but only {} bytes of storage.\n"
             "If it is an output, give it a larger buffer. A Method takes one by set_output_buffer().",
             argument, tensor.shape(), tensor.storage().bytes);
  WICK_CHECK(diag, !is_written || !tensor.storage().read_only, InvalidProgram,
             "it writes to argument {}, which is a constant or an input that is read in place.\n"
             "If it is an unplanned input, give it memory with set_input_buffer().",
             argument);
  return Status::Ok;
}

}  // namespace

Call::Call(const Op& op, const Args& args) : Call(&op, nullptr, args) {}

Call::Call(Delegate& delegate, const Args& args) : Call(nullptr, &delegate, args) {}

Call::Call(const Op* op, Delegate* delegate, const Args& args) : op_(op), delegate_(delegate), args_(args) {
  for (size_t i = 0; i < args.size(); ++i)
    args.for_each_slot(i, [&](const Value& slot) { fixed_ &= !slot.varies(); });
}

Status Call::check_signature(Diagnostic& diag) const {
  if (op_ == nullptr) return Status::Ok;
  WICK_CHECK(diag, args_.size() == arg_count(*op_), InvalidProgram, "it has {} arguments, but takes {}",
             args_.size(), arg_count(*op_));
  if (op_->has(kInPlace)) {
    // Preparing assigns that slot. If it were another argument, the plan would hold a tensor that no check
    // sees.
    const Value& returned = args_[op_->param_count];
    bool is_free = returned.is_assignable();
    const size_t end = &returned == &args_[0] ? 0 : op_->param_count;
    for (size_t i = 0; i < end; ++i)
      args_.for_each_slot(i, [&](const Value& slot) { is_free &= &slot != &returned; });
    WICK_CHECK(diag, is_free, InvalidProgram, "its return slot is a {} that cannot take its result",
               returned.kind());
  }
  return check_kinds(diag, false);
}

Status Call::check_kinds(Diagnostic& diag, bool including_varying) const {
  for (size_t i = 0; i < op_->param_count; ++i) {
    const Param param = op_->params[i];
    const Value& value = args_[i];
    if (value.varies() && !including_varying) continue;
    const bool accepted =
        (param & accepts(value.kind())) != 0 || ((param & kAnyList) != 0 && is_empty_list(value));
    WICK_CHECK(diag, accepted, InvalidProgram, "argument {} is {}, expected {}", i, value.kind(),
               first_accepted(param));
    if (value.is_assignable()) continue;

    const Kind expected = value.kind() == Kind::IntList ? Kind::Int : Kind::Tensor;
    const bool none_allowed = (param & kMembersMayBeNone) != 0;
    Kind found = expected;
    args_.for_each_slot(i, [&](const Value& member) {
      const bool ignored =
          (member.varies() && !including_varying) || (none_allowed && member.kind() == Kind::None);
      if (!ignored && member.kind() != expected) found = member.kind();
    });
    if (value.kind() == Kind::OptionalTensorList && !none_allowed) {
      for (const int32_t member : value.items<int32_t>()) found = member < 0 ? Kind::None : found;
    }
    WICK_CHECK(diag, found == expected, InvalidProgram, "argument {} has a member that is {}, expected {}", i,
               found, expected);
  }
  return Status::Ok;
}

Status Call::check_storage(Diagnostic& diag) const {
  if (op_ != nullptr && op_->has(kView)) return Status::Ok;
  Status status = Status::Ok;
  for (size_t i = 0; i < param_count(); ++i) {
    const bool is_written = op_ != nullptr && (op_->params[i] & kWritten) != 0;
    args_.for_each_tensor(i, [&](const Tensor& tensor) {
      if (status == Status::Ok) status = check_storage_of(tensor, i, is_written, diag);
    });
  }
  return status;
}

// Versions only grow, so their sum changes whenever one of them does.
uint32_t Call::version() const {
  uint32_t sum = 0;
  for (size_t i = 0; i < args_.size(); ++i) {
    // This runs before each call on dynamic shapes, so the usual argument comes first.
    const Value& value = args_[i];
    if (__builtin_expect(value.kind() == Kind::Tensor, 1)) {
      sum += value.version();
    } else {
      args_.for_each_slot(i, [&](const Value& slot) { sum += slot.version(); });
    }
  }
  return sum;
}

Status Call::infer(Context& ctx) {
  prepared_ = false;
  plan_.run = nullptr;
  plan_.scratch_bytes = 0;
  if (op_ != nullptr) WICK_TRY(check_kinds(diagnostic_of(ctx), true));

  ctx.plan_ = &plan_;
  Status status = Status::Ok;
  if (op_ == nullptr) {
    status = delegate_->prepare(ctx, args_);
    if (status == Status::Ok) {
      status =
          ctx.then([delegate = delegate_, args = args_](Context& run) { return delegate->run(run, args); });
    }
    staging_offset_ = plan_.scratch_bytes;
  } else {
    const Staging staging(*op_, args_);
    status = staging.prepare(ctx);
    const bool is_idle = status == Status::Ok && plan_.run != nullptr && has_only_empty_results(*op_, args_);
    if (is_idle) {
      plan_.scratch_bytes = 0;
      status = ctx.then([](Context& /*run*/) {});
    }
    staging_offset_ = plan_.scratch_bytes;
    if (status == Status::Ok && !is_idle) staging.reserve(ctx);
    if (status == Status::Ok && op_->has(kInPlace)) args_[op_->param_count].assign(args_[0]);
  }
  ctx.plan_ = nullptr;
  return status;
}

Status Call::prepare(Context& ctx, const Limits& limits) {
  const uint32_t version_before = version();
  WICK_TRY(infer(ctx));
  WICK_TRY(check_storage(diagnostic_of(ctx)));
  if (plan_.scratch_bytes > 0) {
    WICK_CHECK_LIMIT(ctx, limits, scratch_bytes, plan_.scratch_bytes, "it needs {} bytes of scratch");
    const Span<uint8_t> scratch =
        ctx.scratch_source_ != nullptr ? ctx.scratch_source_->reserve(plan_.scratch_bytes) : Span<uint8_t>();
    WICK_CHECK(ctx, scratch.size() >= plan_.scratch_bytes, OutOfMemory,
               "it needs {} bytes of scratch, but has {}", plan_.scratch_bytes, scratch.size());
  }
  // A scalar primitive does all its work in the prepare step, and its result can be its own operand.
  prepared_version_ = plan_.run == nullptr ? version_before : version();
  prepared_ = true;
  return Status::Ok;
}

Status Call::run_with_scratch(Context& ctx) {
  if (plan_.run == nullptr) return Status::Ok;
  ctx.scratch_ = plan_.scratch_bytes <= ctx.lent_scratch_.size()
                     ? ctx.lent_scratch_.data()
                     : ctx.scratch_source_->reserve(plan_.scratch_bytes).data();
  if (staging_offset_ == plan_.scratch_bytes) return plan_.run(plan_.closure, ctx);
  return Staging(*op_, args_).run(ctx, plan_, ctx.scratch_ + staging_offset_);
}

}  // namespace wick
