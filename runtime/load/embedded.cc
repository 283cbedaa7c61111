#include <wick/embedded.h>

#include "runtime/execute/method_state.h"

namespace wick {
namespace {

namespace layout = detail::layout;

template <class A, class B>
constexpr bool kAlike = sizeof(A) == sizeof(B) && alignof(A) == alignof(B);

// If one of these fails, change its twin in <wick/embedded.h> to match.
static_assert(kAlike<MethodState, layout::State>);
static_assert(kAlike<InputState, layout::Input>);
static_assert(kAlike<Value, layout::Value>);
static_assert(kAlike<Tensor, layout::Tensor>);
static_assert(kAlike<Step, layout::Step>);
static_assert(kAlike<Call, layout::Call>);

}  // namespace

Status check_buffer(const char* what, Span<uint8_t> buffer, size_t needed, Diagnostic& diag) {
  WICK_CHECK(diag, buffer.size() >= needed, OutOfMemory, "the {} buffer has {} bytes, but needs {}", what,
             buffer.size(), needed);
  WICK_CHECK(diag, is_aligned(buffer.data(), kAlignment), InvalidArgument,
             "the {} buffer is not aligned to {} bytes", what, kAlignment);
  return Status::Ok;
}

Status EmbeddedMethod::load(const MethodSpec& spec, const MethodMemory& memory, Diagnostic& diag,
                            MethodConfig config) {
  WICK_TRY(check_buffer("table", memory.tables, spec.table_bytes, diag));
  WICK_TRY(check_buffer("scratch", memory.scratch, spec.scratch_bytes, diag));
  Program program;
  WICK_TRY(program.load(spec.program, config.limits, diag));
  BufferAllocator tables(memory.tables);
  scratch_ = BufferScratch(memory.scratch);
  config.operators = spec.operators;
  config.tables = &tables;
  config.arenas = memory.arenas;
  config.scratch = &scratch_;
  return Method::load(program, spec.name, config, diag);
}

}  // namespace wick
