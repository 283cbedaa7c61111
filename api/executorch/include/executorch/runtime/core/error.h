#pragma once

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

}  // namespace executorch::runtime

/// Logs, and returns `Error::error` from the calling function, unless the condition holds.
#define ET_CHECK_OR_RETURN_ERROR(condition, error, ...) \
  do {                                                  \
    if (!(condition)) {                                 \
      ET_LOG(Error, __VA_ARGS__);                       \
      return ::executorch::runtime::Error::error;       \
    }                                                   \
  } while (false)

/// Passes a failure on.
#define ET_CHECK_OK_OR_RETURN_ERROR(call)                                  \
  do {                                                                     \
    const ::executorch::runtime::Error et_outcome = (call);                \
    if (et_outcome != ::executorch::runtime::Error::Ok) return et_outcome; \
  } while (false)
