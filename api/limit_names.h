// The limits by name, for the command and for Python.
#pragma once

#include <iterator>

#include <wick/limits.h>

namespace wick {

struct NamedLimit {
  const char* name;
  uint64_t Limits::*member;
};

inline constexpr NamedLimit kNamedLimits[] = {
    {"methods", &Limits::methods},
    {"values", &Limits::values},
    {"instructions", &Limits::instructions},
    {"operators", &Limits::operators},
    {"delegates", &Limits::delegates},
    {"list_items", &Limits::list_items},
    {"list_length", &Limits::list_length},
    {"rank", &Limits::rank},
    {"arena_bytes", &Limits::arena_bytes},
    {"scratch_bytes", &Limits::scratch_bytes},
    {"delegate_bytes", &Limits::delegate_bytes},
    {"optimizer_bytes", &Limits::optimizer_bytes},
    {"run_instructions", &Limits::run_instructions},
};
static_assert(std::size(kNamedLimits) * sizeof(uint64_t) == sizeof(Limits), "a limit lacks its row");

}  // namespace wick
