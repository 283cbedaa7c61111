#pragma once

#include <cstdint>
#include <vector>

#include "optimizer/ir/graph.h"

namespace wick::opt {

/// Bytes of the first arena.
struct Gap {
  uint64_t offset = 0, size = 0;
};

/// For each node of a lifted and planned graph, `needs[node]` bytes that hold nothing while it runs, or an
/// empty gap. Static tensors use those bytes at other times, so they take no more RAM.
std::vector<Gap> find_gaps(const Graph& graph, const std::vector<uint64_t>& needs);

}  // namespace wick::opt
