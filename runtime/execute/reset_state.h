#pragma once

#include "runtime/execute/method_state.h"

namespace wick {

/// Gives the state of an interpreted method its first contents again.
Status reset_arenas(const MethodState& state, Diagnostic& diag);

}  // namespace wick
