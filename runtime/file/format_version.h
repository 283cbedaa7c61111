// A file that `wick optimize` wrote is a .pte file with one more entry in its named data.
#pragma once

#include <cstdint>

#include <wick/program.h>

namespace wick {

/// The entry starts with the version, as a little-endian uint32.
inline constexpr char kFormatVersionKey[] = "wick.format_version";
/// Raise it when a saved file can hold something that an earlier release would misread.
inline constexpr uint32_t kFormatVersion = 2;

/// 0 for a file from ExecuTorch's exporter.
uint32_t format_version_of(const Program& program);

}  // namespace wick
