// What the fuzzers demand beyond the sanitizers' silence.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <string_view>

#include <wick/status.h>

namespace wick::fuzz {

/// Aborts, which libFuzzer records as a crash, unless the rule holds. tools/fuzz.py looks for the prefix.
inline void require(bool holds, const char* rule, std::string_view detail = {}) {
  if (holds) return;
  std::fprintf(stderr, "FINDING: %s. %.*s\n", rule, static_cast<int>(detail.size()), detail.data());
  std::abort();
}

/// Returns `status`, having required a message if that is a failure.
inline Status explained(Status status, std::string_view message) {
  require(status == Status::Ok || !message.empty(), "a refusal has a message");
  return status;
}

/// Reads the message only once the call that gives `status` has returned.
inline Status explained(Status status, const Diagnostic& diag) { return explained(status, diag.message()); }

}  // namespace wick::fuzz
