#include <wick/method.h>

#include "runtime/execute/engine.h"
#include "runtime/execute/tracing.h"
#include "runtime/file/flatbuffer.h"

namespace wick {
namespace {

Status check_loaded(const Method& method, Diagnostic& diag) {
  WICK_CHECK(diag, method.is_loaded(), InvalidArgument, "the method is not loaded");
  return Status::Ok;
}

Status check_position(const Method& method, bool is_input, size_t index, Diagnostic& diag) {
  WICK_TRY(check_loaded(method, diag));
  const size_t count = is_input ? method.info().input_count() : method.info().output_count();
  WICK_CHECK(diag, index < count, InvalidArgument, "'{}' has no {} {}: it has {}", method.info().name(),
             is_input ? "input" : "output", index, count);
  return Status::Ok;
}

Status check_buffer(const ValueInfo& info, Span<uint8_t> buffer, Diagnostic& diag) {
  WICK_CHECK(diag, info.unplanned, InvalidArgument, "takes no buffer, as it is not an unplanned tensor");
  WICK_CHECK(diag, is_aligned(buffer.data(), element_size(info.declared.tensor().dtype())), InvalidArgument,
             "needs a buffer that is aligned for {}", info.declared.tensor().dtype());
  return Status::Ok;
}

}  // namespace

Status input_is_not_set([[maybe_unused]] size_t index, [[maybe_unused]] std::string_view method,
                        Diagnostic& diag) {
  return WICK_FAIL(
      diag, InvalidArgument,
      "input {} of '{}' is not set.\nSet every tensor input before each run, as a run reuses their memory.",
      index, method);
}

Status check_tracer(const MethodConfig& config, Diagnostic& diag) {
  WICK_CHECK(diag, is_traced(config) || config.tracer == nullptr, Unsupported,
             "this build of wick cannot trace.\nBuild it with -DWICK_TRACING=ON.");
  return Status::Ok;
}

Method::~Method() { unload(); }

void Method::unload() {
  if (is_loaded()) engine_->close(state_);
  engine_ = nullptr;
  state_ = nullptr;
}

MethodInfo Method::info() const { return engine_->info(state_); }

Status Method::set_input(size_t index, const ValueView& value, Diagnostic& diag) {
  WICK_TRY(check_position(*this, true, index, diag));
  WICK_TRY_AT(diag, engine_->set_input(state_, index, value, diag), "input {} of '{}' ", index,
              info().name());
  return Status::Ok;
}

Status Method::set_input_buffer(size_t index, Span<uint8_t> buffer, Diagnostic& diag) {
  WICK_TRY(check_position(*this, true, index, diag));
  WICK_TRY_AT(diag, check_buffer(info().input(index), buffer, diag), "input {} of '{}' ", index,
              info().name());
  engine_->set_buffer(state_, true, index, buffer);
  return Status::Ok;
}

Status Method::set_output_buffer(size_t index, Span<uint8_t> buffer, Diagnostic& diag) {
  WICK_TRY(check_position(*this, false, index, diag));
  WICK_TRY_AT(diag, check_buffer(info().output(index), buffer, diag), "output {} of '{}' ", index,
              info().name());
  engine_->set_buffer(state_, false, index, buffer);
  return Status::Ok;
}

Status Method::execute(Diagnostic& diag) {
  WICK_TRY(check_loaded(*this, diag));
  return engine_->execute(state_, diag);
}

Status Method::reset_state(Diagnostic& diag) {
  WICK_TRY(check_loaded(*this, diag));
  return engine_->reset_state(state_, diag);
}

ValueView Method::output(size_t index) const {
  return is_loaded() && index < info().output_count() ? engine_->output(state_, index) : ValueView();
}

}  // namespace wick
