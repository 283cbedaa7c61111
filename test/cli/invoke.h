#pragma once

#include <sstream>
#include <string>
#include <vector>

#include "cli/command_line.h"

namespace wick::test {

using Words = std::vector<std::string>;

struct Outcome {
  int status;
  std::string out;
  std::string err;
};

/// Runs the `wick` command in this process.
inline Outcome invoke(const Words& words) {
  std::ostringstream out;
  std::ostringstream err;
  const int status = cli::run_command_line(words, {out, err});
  return {status, out.str(), err.str()};
}

}  // namespace wick::test
