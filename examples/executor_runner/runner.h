// A stand-in for ExecuTorch's executor_runner and example_runner, on wick's public API alone.
#pragma once

#include <iosfwd>
#include <string>
#include <vector>

namespace runner {

/// Returns the exit status: 0, or 1 after any failure.
int run(const std::vector<std::string>& arguments, std::ostream& out, std::ostream& log);

}  // namespace runner
