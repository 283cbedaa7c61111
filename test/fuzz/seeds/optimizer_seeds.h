#pragma once

#include <string>

namespace wick::fuzz {

/// Writes the fixtures' programs and some random graphs into a folder.
void write_optimizer_seeds(const std::string& folder);

}  // namespace wick::fuzz
