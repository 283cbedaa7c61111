#pragma once

#include <set>
#include <string>
#include <vector>

#include "optimizer/graph.h"
#include "optimizer/workshop.h"

namespace wick::opt {

/// Replaces the exported XNNPACK delegates of a lifted graph by the ATen operators that they stand for, so
/// that every pass works on a delegated file as on a plain one. A delegate stays if it has anything but
/// float32 and 4-bit layers, or a node without such an operator.
void lift_payloads(const Program& program, Workshop& workshop, Graph& graph);

/// The keys of the named data that only lifted payloads needed.
std::set<std::string> find_spent_keys(const Program& program, const std::vector<const Graph*>& methods);

}  // namespace wick::opt
