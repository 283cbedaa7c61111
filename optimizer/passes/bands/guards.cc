#include "optimizer/passes/bands/guards.h"

#include <algorithm>

namespace wick::opt {

Guards::Guards(Graph& graph, std::vector<Node>& nodes) : numbers_(graph, nodes), nodes_(nodes) {
  for (const Node& node : graph.nodes) label_ = std::max(label_, node.label);
}

void Guards::require(const Argument& size, int64_t row) {
  const Row wanted(size.var, row);
  if (open_ == wanted) return;
  close();
  if (size.var == kNoVar || row <= 0) return;
  const auto [condition, is_new] = conditions_.try_emplace(wanted);
  if (is_new) condition->second = numbers_.exceeds(size, row);
  ++label_;
  add(NodeKind::JumpIfFalse).args = {condition->second};
  open_ = wanted;
}

void Guards::close() {
  if (open_) add(NodeKind::Label);
  open_.reset();
}

Node& Guards::add(NodeKind kind) {
  Node& node = nodes_.emplace_back();
  node.kind = kind;
  node.label = label_;
  return node;
}

}  // namespace wick::opt
