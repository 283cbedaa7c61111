// What can be read from a graph, without loading it.
#pragma once

#include <vector>

#include "cli/inspect/report.h"

namespace wick::cli {

/// All but the tensors and the memory that a load takes. The graph need not be lifted.
PlanReport survey_plan(const opt::Graph& graph, NamedData& named_data);

/// `is_silent` marks the nodes that have no instruction. If the graph is not lifted, a static view shows as
/// a tensor of its own, and state as a temporary.
std::vector<PlannedTensor> survey_tensors(const opt::Graph& graph, const std::vector<bool>& is_silent);

/// Of a graph as it was decoded. Bytes that are used twice count once.
Weights survey_weights(const Program& program, const opt::Graph& graph, NamedData& named_data);

}  // namespace wick::cli
