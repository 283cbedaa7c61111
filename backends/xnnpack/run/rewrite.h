// Turns a checked graph into one that this XNNPACK runs correctly, with the same results.
// A new node gets the debug handle of the one that it came from. A new value's declared shape has
// the right rank, but no more.
#pragma once

#include <vector>

#include "backends/xnnpack/payload/graph.h"
#include "backends/xnnpack/payload/native.h"
#include "backends/xnnpack/run/budget.h"

namespace wick::xnn {

/// All that holds for any shapes, once, at load. The constants that it makes come out of `budget`.
Status rewrite(Graph& graph, Cpu cpu, Budget& budget, Diagnostic& diag);

/// One step of rewrite(): afterwards every node is native.
Status lower_types(Graph& graph, Cpu cpu, Budget& budget, Diagnostic& diag);

/// Whether the graph has, at these shapes, what XNNPACK cannot take: an empty value, an argmax
/// of one pixel, an image that is too small for its padding, or computed weights that end within a tile.
bool needs_specializing(const Graph& graph, const std::vector<Shape>& shapes, Cpu cpu);

/// Removes those. The graph then holds only for these shapes, to which its new values' are added.
void specialize(Graph& graph, std::vector<Shape>& shapes, Cpu cpu);

/// Removes the nodes that no output depends on.
void drop_dead_nodes(Graph& graph);

}  // namespace wick::xnn
