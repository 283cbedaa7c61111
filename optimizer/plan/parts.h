// Lets convolutions on channels-last images do without the tensors that only move their operands and results.
//
// Both functions give the changed graph, or nothing if it has no such tensor of at least `least_bytes`. They
// come after bands, which cannot split the calls that they make.
#pragma once

#include <cstdint>
#include <optional>

#include "optimizer/ir/graph.h"

namespace wick::opt {

/// A convolution reads a slice of the channels, or a nearest enlargement, through its source.
std::optional<Graph> read_through_sources(const Graph& graph, uint64_t least_bytes);

/// A convolution writes straight into its place in a `cat` across the channels.
std::optional<Graph> write_into_cats(const Graph& graph, uint64_t least_bytes);

}  // namespace wick::opt
