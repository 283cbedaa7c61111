// Kernels that need much scratch get it from the bytes of the arena that are free while they run. How much
// they need depends on the CPU and the threads, so a session finds those bytes, and not the optimizer.
#pragma once

#include <vector>

#include <wick/method.h>

#include "optimizer/ir/graph.h"

namespace wick {

/// Whether one of its calls needs enough to repay find_scratch_places().
bool has_large_scratch(const Method& method);

/// One for each call, or none. `graph` is the method's own, lifted, and `arena` its first.
std::vector<Span<uint8_t>> find_scratch_places(const opt::Graph& graph, Span<uint8_t> arena,
                                               const Method& method);

}  // namespace wick
