// The functions of the C API that take no handle.
#include <cstdlib>
#include <string>

#include <wick/c_handles.h>

#include "api/attempt.h"

namespace wick::c {
namespace {

static_assert(static_cast<int>(Status::InvalidProgram) == WICK_INVALID_PROGRAM &&
              static_cast<int>(Status::InvalidArgument) == WICK_INVALID_ARGUMENT &&
              static_cast<int>(Status::NotFound) == WICK_NOT_FOUND &&
              static_cast<int>(Status::Unsupported) == WICK_UNSUPPORTED &&
              static_cast<int>(Status::OutOfMemory) == WICK_OUT_OF_MEMORY &&
              static_cast<int>(Status::LimitExceeded) == WICK_LIMIT_EXCEEDED &&
              static_cast<int>(Status::IoError) == WICK_IO_ERROR &&
              static_cast<int>(Status::Mismatch) == WICK_MISMATCH &&
              static_cast<int>(Status::Cancelled) == WICK_CANCELLED);

thread_local std::string last_message;

bool fits_dtype(wick_dtype dtype) { return dtype >= 0 && dtype <= INT8_MAX; }

}  // namespace

wick_status report(const Error& error) noexcept {
  const Result<void> kept = attempt([&](Diagnostic& /*diag*/) {
    last_message = error.message();
    return Status::Ok;
  });
  if (!kept) last_message = kept.error().message();  // It is short enough to need no heap.
  return static_cast<wick_status>(error.code());
}

Error null_argument(const char* name) {
  return {Status::InvalidArgument, std::string("the argument '") + name + "' is null"};
}

}  // namespace wick::c

const char* wick_error_message() { return wick::c::last_message.c_str(); }

const char* wick_version() { return WICK_VERSION; }

size_t wick_dtype_size(wick_dtype dtype) {
  return wick::c::fits_dtype(dtype) ? wick::element_size(static_cast<wick::DType>(dtype)) : 0;
}

const char* wick_dtype_name(wick_dtype dtype) {
  return wick::dtype_name(static_cast<wick::DType>(wick::c::fits_dtype(dtype) ? dtype : -1));
}

void wick_free(void* data) { std::free(data); }
