#pragma once

#include <vector>

#include "optimizer/import/payloads/values.h"
#include "optimizer/target.h"

namespace wick::opt {

/// Whether it has a quantized layer that is faster on wick's kernels.
bool has_layer_to_fuse(const xnn::Graph& payload, const Target& target);

/// Whether translate_payload() would take anything off XNNPACK that is better off elsewhere.
bool gains_from_lifting(const xnn::Graph& payload, const Target& target);

/// Appends the nodes that do what a delegate with this checked payload does: operators for most nodes,
/// and smaller delegates for the quantized ones that the target leaves to XNNPACK. Returns false, and appends
/// nothing, if the payload does not fit the call.
bool translate_payload(Graph& graph, const Node& delegate, const xnn::Graph& payload, const Target& target,
                       PayloadConstants& constants, std::vector<Node>& nodes);

}  // namespace wick::opt
