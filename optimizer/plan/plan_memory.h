#pragma once

#include <cstdint>
#include <vector>

#include "optimizer/ir/graph.h"
#include "optimizer/workshop.h"

namespace wick::opt {

/// Gives the tensors of a lifted graph their places, and the graph its arena sizes. A pointwise
/// result takes the place of an operand that dies with it, and the part of a join its place in the whole.
/// Tensors stay in the arena that the export chose, and an arena that holds only state is left as it is,
/// since methods may share it.
///
/// `lower_bound` is set to the total size that no plan for this graph can beat.
Status plan_memory(Graph& graph, Workshop& workshop, uint64_t& lower_bound);

}  // namespace wick::opt
