// Which nodes XNNPACK has good kernels for. It asserts many of these limits and does not check them.
#pragma once

#include "backends/xnnpack/payload/graph.h"

namespace wick::xnn {

struct Cpu {
  bool has_float16 = true;
  /// Whether its main float32 matrix product takes several channels at once.
  bool shuffles_channels = false;
  /// An x86 without SSE4.1. XNNPACK's int8 mean, and its products of floats with integer weights, crash
  /// there.
  bool is_early_x86 = false;
};

/// Whether a checked node can be defined with its values' types as they are.
bool is_native(const Graph& graph, const Node& node, Cpu cpu);

/// Takes the bias and the range off a float layer, and returns the Add that follows it with them. Neither
/// node is added to the graph. XNNPACK would scale the bias along with quantized weights.
Node split_off_bias(Graph& graph, Node& layer);

}  // namespace wick::xnn
