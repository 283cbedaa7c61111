#pragma once

#include <cstddef>
#include <cstdint>

#include <executorch/runtime/platform/log.h>

namespace executorch::runtime {

enum class Error : uint32_t {
  Ok = 0x00,
  Internal,
  InvalidState,
  EndOfMethod,
  AlreadyLoaded,

  NotSupported = 0x10,
  NotImplemented,
  InvalidArgument,
  InvalidType,
  OperatorMissing,
  RegistrationExceedingMaxKernels,
  RegistrationAlreadyRegistered,

  NotFound = 0x20,
  MemoryAllocationFailed,
  AccessFailed,
  InvalidProgram,
  InvalidExternalData,
  OutOfResources,

  DelegateInvalidCompatibility = 0x30,
  DelegateMemoryAllocationFailed,
  DelegateInvalidHandle,
};

namespace detail {

// The macros end their arguments with a null, so that there is always one.
inline Error logged(Error error, std::nullptr_t /*end*/) { return error; }
template <class... Values>
Error logged(Error error, const char* format, Values... values) {
  log(LogLevel::Error, format, values...);
  return error;
}

}  // namespace detail
}  // namespace executorch::runtime

/// Logs, and returns `Error::error` from the calling function, unless the condition holds.
#define ET_CHECK_OR_RETURN_ERROR(condition, error, ...) \
  do {                                                  \
    if (!(condition)) {                                 \
      ET_LOG(Error, __VA_ARGS__);                       \
      return ::executorch::runtime::Error::error;       \
    }                                                   \
  } while (false)

/// Passes a failure on. A format and its values may follow the call, and are then logged.
#define ET_CHECK_OK_OR_RETURN_ERROR(...) ET_DETAIL_PASS_ON(__VA_ARGS__, nullptr)
#define ET_DETAIL_PASS_ON(call, ...)                                         \
  do {                                                                       \
    const ::executorch::runtime::Error et_outcome = (call);                  \
    if (et_outcome != ::executorch::runtime::Error::Ok)                      \
      return ::executorch::runtime::detail::logged(et_outcome, __VA_ARGS__); \
  } while (false)
