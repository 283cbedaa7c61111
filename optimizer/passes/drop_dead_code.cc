#include "optimizer/ir/layers.h"
#include "optimizer/ir/uses.h"
#include "optimizer/passes/passes.h"

namespace wick::opt {

// A value is never read before it is written, even in a loop, so one sweep from the end finds all.
void remove_dead_nodes(Graph& graph) {
  const Uses uses(graph);
  std::vector<bool> is_needed(graph.vars.size());
  for (const Argument& output : graph.outputs)
    for_each_var(output, [&](VarId id, Access /*access*/) { is_needed[id] = true; });
  std::vector<bool> is_dead(graph.nodes.size());
  for (size_t i = graph.nodes.size(); i-- > 0;) {
    const Node& node = graph.nodes[i];
    bool is_live = !uses.is_pure(node);
    for_each_write(node, [&](VarId id) { is_live = is_live || is_needed[id]; });
    if (is_live) for_each_read(node, [&](VarId id) { is_needed[id] = true; });
    is_dead[i] = !is_live;
  }
  graph.remove_nodes(is_dead);
  for (VarId id = 0; id < graph.vars.size(); ++id) {
    if (!is_needed[id] && graph.vars[id].role == Role::Constant) graph.vars[id].data = {};
  }
}

Status drop_dead_code(Graph& graph, Workshop& /*workshop*/) {
  remove_dead_nodes(graph);
  return Status::Ok;
}

Status drop_pooling_indices(Graph& graph, Workshop& /*workshop*/) {
  const Uses uses(graph);
  for (Node& node : graph.nodes) {
    const std::optional<Pool> pool = pool_of(graph, node);
    if (pool && pool->indices != kNoVar && uses.is_pure(node) && uses.read_count(pool->indices) == 0)
      node = without_indices(std::move(node));
  }
  return Status::Ok;
}

}  // namespace wick::opt
