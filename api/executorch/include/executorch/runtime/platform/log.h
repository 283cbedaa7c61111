#pragma once

#include <cinttypes>
#include <cstdarg>
#include <cstdint>
#include <cstdio>

namespace executorch::runtime {

enum class LogLevel : uint8_t { Debug, Info, Error, Fatal };

namespace detail {

[[gnu::format(printf, 2, 3)]] inline void log(LogLevel level, const char* format, ...) {
  if (level == LogLevel::Debug) return;
  std::fprintf(stderr, "%c ", "DIEF"[static_cast<int>(level)]);
  va_list values;
  va_start(values, format);
  std::vfprintf(stderr, format, values);
  va_end(values);
  std::fputc('\n', stderr);
}

}  // namespace detail
}  // namespace executorch::runtime

/// `ET_LOG(Info, "%d tokens", count)` writes a line to stderr. Debug lines are dropped.
#define ET_LOG(level, ...) \
  ::executorch::runtime::detail::log(::executorch::runtime::LogLevel::level, __VA_ARGS__)
