// What the fuzzers demand beyond the sanitizers' silence.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace wick::fuzz {

/// Aborts, which libFuzzer records as a crash, unless the rule holds. tools/fuzz.py looks for the prefix.
inline void require(bool holds, const char* rule, std::string_view detail = {}) {
  if (holds) return;
  std::fprintf(stderr, "FINDING: %s. %.*s\n", rule, static_cast<int>(detail.size()), detail.data());
  std::abort();
}

}  // namespace wick::fuzz
