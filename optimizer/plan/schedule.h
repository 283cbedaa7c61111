#pragma once

#include "optimizer/ir/verifier.h"
#include "optimizer/workshop.h"

namespace wick::opt {

struct ArenaSizes {
  /// No plan for the graph has less.
  uint64_t lower_bound = 0;
  /// What the plan would take with no memory limit, if that has changed it. Else 0.
  uint64_t without_limit = 0;
};

/// As plan_memory(), in the order of work that takes least: as it is, branch by branch, or in bands. If the
/// arenas pass `most_bytes`, the bands are narrowed and tensors are computed twice. If nothing fits that, it
/// gives the smallest plan that it has found.
Status schedule(Graph& graph, const Verifier& verifier, Workshop& workshop, uint64_t most_bytes,
                ArenaSizes& sizes);

}  // namespace wick::opt
