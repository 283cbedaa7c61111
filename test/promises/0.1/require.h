#pragma once

#include <cstdio>
#include <cstdlib>

inline void require_at(bool holds, const char* condition, int line) {
  if (holds) return;
  std::fprintf(stderr, "line %d: %s does not hold\n", line, condition);
  std::_Exit(1);
}

#define REQUIRE(...) require_at(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__, __LINE__)
