#pragma once

#include <vector>

#include "optimizer/lower/delegation/candidate.h"
#include "optimizer/workshop.h"

namespace wick::opt {

/// Decides, for each node, what it would be in XNNPACK, with activations and quantization fused.
/// Only candidates that the backend accepts are kept. The other kernels get their Node::reason.
std::vector<Choice> select_candidates(Graph& graph, const Uses& uses, const Options& options);

/// Calls `visit(id)` for each variable that a node reads if it runs as chosen.
template <class Visit>
void for_each_chosen_read(const Node& node, const Choice& choice, const Visit& visit) {
  if (!choice.candidate) return for_each_read(node, visit);
  for (const VarId id : choice.candidate->inputs) visit(id);
}

}  // namespace wick::opt
