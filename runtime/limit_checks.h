#pragma once

#include <cstdint>

#include <wick/limits.h>
#include <wick/program.h>

#include "runtime/message.h"

/// Returns LimitExceeded if `amount` passes that member of `limits`. `what` has a "{}" for the amount:
/// `WICK_CHECK_LIMIT(diag, limits, scratch_bytes, bytes, "it needs {} bytes of scratch");`
#define WICK_CHECK_LIMIT(where, limits, member, amount, what)                               \
  WICK_CHECK(where, (amount) <= (limits).member, LimitExceeded,                             \
             what ", but the limit is {}.\n{}{} (on the command line, with --limit {}=N).", \
             uint64_t{amount}, (limits).member, "If the model is sound, raise Limits::", #member, #member)

namespace wick {

inline constexpr Limits kDefaultLimits;

/// Checks the sum of a method's arenas and of `more_bytes`, before any of it is reserved.
Status check_arena_limit(MethodInfo method, uint64_t more_bytes, const Limits& limits, Diagnostic& diag);

}  // namespace wick
