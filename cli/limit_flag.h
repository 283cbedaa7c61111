#pragma once

#include <string>
#include <string_view>

#include <wick/limits.h>

namespace wick::cli {

/// Applies a setting such as "arena_bytes=2G". Returns what is wrong with it, or else nothing.
std::string set_limit(std::string_view setting, Limits& limits);

}  // namespace wick::cli
