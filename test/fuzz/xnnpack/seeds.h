#pragma once

#include <string>

namespace wick::xnn::fuzz {

/// Writes the payloads of test/fixtures, every kind of node in every type, and the form without a header.
void write_seeds(const std::string& folder);

}  // namespace wick::xnn::fuzz
