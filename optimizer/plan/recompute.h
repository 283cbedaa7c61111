#pragma once

#include "optimizer/ir/graph.h"

namespace wick::opt {

/// Takes the tensor that saves most among those that only wait while the most memory is in use, and computes
/// it again for its later readers. Returns false if none saves anything.
bool recompute_past_peak(Graph& graph);

}  // namespace wick::opt
