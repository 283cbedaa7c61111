#pragma once

#include "optimizer/ir/verifier.h"
#include "optimizer/workshop.h"

namespace wick::opt {

/// As plan_memory(), in the order of work that takes least: as it is, branch by branch, or in bands. The
/// bands are narrowed if the memory limit calls for it. If nothing fits that, it gives the smallest plan that
/// it has found.
Status schedule(Graph& graph, const Verifier& verifier, Workshop& workshop, uint64_t& lower_bound);

}  // namespace wick::opt
