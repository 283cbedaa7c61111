#pragma once

#include <string>
#include <vector>

#include "test/kernels/support/harness.h"

namespace wick::test {

struct RecordedCase {
  std::string name;
  std::vector<Literal> args;
  Outcome outcome;
};

/// Reads one line of the format in tools/wick_tools/record_text.py. Throws if it is malformed.
RecordedCase parse_case(const std::string& line);

}  // namespace wick::test
