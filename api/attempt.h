// The border between wick's own Status and Diagnostic, and the Error that an app sees.
#pragma once

#include <new>

#include <wick/result.h>
#include <wick/status.h>

namespace wick {

/// Enough for a list of some hundreds of missing operators.
inline constexpr size_t kMessageBytes = 8192;

/// Calls `Status step(Diagnostic&)`. A success allocates nothing, and no exception gets out.
template <class Step>
Result<void> attempt(Step step) {
  const auto call = [&]() -> Result<void> {
    char message[kMessageBytes];
    Diagnostic diag(message);
    const Status status = step(diag);
    if (status == Status::Ok) return {};
    return Error(status, diag.message());
  };
#ifdef __cpp_exceptions
  try {
    return call();
  } catch (const std::bad_alloc&) {
    return Error(Status::OutOfMemory, "no memory");  // Short enough for std::string to need no heap.
  }
#else
  return call();
#endif
}

}  // namespace wick
