#pragma once

#include <wick/status.h>

#include "runtime/program_internals.h"

namespace wick {

/// For a verified program from an exporter before 1.2. Those store every constant in C order, even one that
/// they declare channels-last, and do not say which of the two its users expect.
Status check_older_constants(const fb::Program& root, Diagnostic& diag);

}  // namespace wick
