#pragma once

#include <map>
#include <tuple>
#include <vector>

#include "optimizer/graph.h"

namespace wick::opt {

/// The variables for the constants of a method's payloads, which any number of them may name.
struct PayloadConstants {
  /// By their bytes, sizes and dim order.
  std::map<std::tuple<const void*, std::vector<int32_t>, DimOrder>, VarId> floats;
  /// The first of the weights, scales and sums of a 4-bit layer, by the bytes and sizes of the first two.
  std::map<std::tuple<const void*, const void*, std::vector<int32_t>>, VarId> nibbles;
  /// The bytes of 4-bit weights that may yet be summed. Those of different layers can overlap in the file.
  uint64_t nibble_bytes_left = 0;
};

/// Appends the kernel nodes that do what a delegate with this checked payload does. Returns false, and
/// appends nothing, if there are none.
bool translate_payload(Graph& graph, const Node& delegate, const xnn::Graph& payload,
                       PayloadConstants& constants, std::vector<Node>& nodes);

}  // namespace wick::opt
