#pragma once

#include <cstdlib>

#include <executorch/runtime/platform/log.h>

/// An app's own assertions, which abort in every build.
#define ET_CHECK_MSG(condition, ...)                                    \
  do {                                                                  \
    if (!(condition)) {                                                 \
      ET_LOG(Fatal, "%s:%d: %s fails", __FILE__, __LINE__, #condition); \
      ET_LOG(Fatal, __VA_ARGS__);                                       \
      std::abort();                                                     \
    }                                                                   \
  } while (false)

#define ET_CHECK(condition) ET_CHECK_MSG(condition, "in %s", __func__)

#ifdef NDEBUG
#define ET_DCHECK_MSG(condition, ...) ((void)0)
#else
#define ET_DCHECK_MSG(condition, ...) ET_CHECK_MSG(condition, __VA_ARGS__)
#endif
#define ET_DCHECK(condition) ET_DCHECK_MSG(condition, "in %s", __func__)
