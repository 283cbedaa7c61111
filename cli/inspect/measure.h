#pragma once

#include <wick/method.h>

#include "cli/inspect/report.h"

namespace wick::cli {

/// Sets `plan.memory` by loading the method. It runs nothing, and leaves the arenas untouched. `config` has
/// the data files and the threads. Fails as a load would, and keeps what it had found by then.
Status measure_memory(const Program& program, MethodConfig config, PlanReport& plan, Diagnostic& diag);

}  // namespace wick::cli
