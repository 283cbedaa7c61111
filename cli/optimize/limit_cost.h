#pragma once

#include <string>

#include "cli/commands.h"
#include "optimizer/emit/program_image.h"

namespace wick::cli {

/// Runs a method of both programs on this machine, with the default inputs, and compares their times in a
/// sentence. If one does not run, the sentence has the reason.
std::string describe_limit_cost(std::string_view method, const opt::FileParts& limited,
                                const opt::FileParts& unlimited, const OptimizeOptions& flags);

}  // namespace wick::cli
