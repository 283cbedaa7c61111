#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace wick::cli {

/// A positive number of bytes, written like 4096, 64K, 1.5G, 512MB or 2GiB. Every unit is a power of 1024.
std::optional<uint64_t> parse_size(std::string_view text);

}  // namespace wick::cli
