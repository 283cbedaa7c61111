#pragma once

#include <vector>

#include "optimizer/ir/uses.h"

namespace wick::opt {

/// An order of the nodes that finishes each branch before the next, starting with the one that needs the most
/// memory beyond its result. That is the best for a tree, and a guess for other graphs. Empty if it is the
/// order that they have, or if theirs matters beyond the flow of data.
std::vector<NodeId> order_by_branches(const Graph& graph);

}  // namespace wick::opt
