// In files of format 1, the panels of a fused layer begin with a row of its bias.
#pragma once

#include "optimizer/ir/graph.h"

namespace wick::opt {

bool has_format_1_layers(const fb::Method& method);

/// Replaces each such layer of a graph that has not been lifted by today's.
Status migrate_format_1(Graph& graph, Diagnostic& diag);

}  // namespace wick::opt
