// The integer operator for each float one.
#pragma once

#include <optional>
#include <unordered_map>

#include "optimizer/ir/encodings.h"
#include "optimizer/ir/uses.h"

namespace wick::opt {

/// For each float tensor that is exactly the dequantized form of an 8-bit one.
using Sources = std::unordered_map<VarId, Quantized>;

/// A call that does the work of `node` on the sources of its operands, and quantizes it to `result`. For a
/// clamp or a quantize node that is a change of scale. It may add constants to the graph.
std::optional<Node> integer_call(Graph& graph, const Uses& uses, const Sources& sources, const Node& node,
                                 const Quantized& result);

/// Makes such a call clamp its result to these levels too.
void narrow_result(Node& call, int32_t low, int32_t high);

}  // namespace wick::opt
