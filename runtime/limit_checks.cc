#include "runtime/limit_checks.h"

#include <algorithm>

namespace wick {
namespace {

Status check_bytes(uint64_t bytes, const Limits& limits, Diagnostic& diag) {
  WICK_CHECK_LIMIT(diag, limits, arena_bytes, bytes, "needs {} bytes for its tensors");
  return Status::Ok;
}

}  // namespace

Status check_arena_limit(MethodInfo method, uint64_t more_bytes, const Limits& limits, Diagnostic& diag) {
  uint64_t total = more_bytes;
  for (size_t i = 0; i < method.arena_count(); ++i)
    total += std::min(method.arena_bytes(i), UINT64_MAX - total);
  WICK_TRY_AT(diag, check_bytes(total, limits, diag), "'{}' ", method.name());
  return Status::Ok;
}

}  // namespace wick
