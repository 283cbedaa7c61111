#pragma once

#include "kernels/core/fast_loops.h"

namespace wick {

/// The best loops for this CPU, for MethodConfig::fast_loops. Null if it has no vectors to speak of.
const FastLoops* fast_loops();

}  // namespace wick
