#include "optimizer/plan/branch_order.h"

#include <algorithm>

namespace wick::opt {
namespace {

struct Branch {
  std::vector<NodeId> sources;
  uint64_t result_bytes = 0;
  uint64_t peak_bytes = 0;
};

// Puts the sources in their order, and gives the peak of running them so.
uint64_t arrange(std::vector<NodeId>& sources, uint64_t result_bytes, const std::vector<Branch>& branches) {
  const auto surplus = [&](NodeId id) { return branches[id].peak_bytes - branches[id].result_bytes; };
  std::sort(sources.begin(), sources.end(),
            [&](NodeId a, NodeId b) { return surplus(a) != surplus(b) ? surplus(a) > surplus(b) : a < b; });
  sources.erase(std::unique(sources.begin(), sources.end()), sources.end());
  uint64_t held = 0;
  uint64_t peak = 0;
  for (const NodeId id : sources) {
    peak = std::max(peak, saturating_add(held, branches[id].peak_bytes));
    held = saturating_add(held, branches[id].result_bytes);
  }
  return std::max(peak, saturating_add(held, result_bytes));
}

}  // namespace

std::vector<NodeId> order_by_branches(const Graph& graph) {
  const Uses uses(graph);
  // The last stands for the method, whose sources are the nodes of its outputs.
  const auto root = static_cast<NodeId>(graph.nodes.size());
  std::vector<Branch> branches(graph.nodes.size() + 1);
  bool is_free = true;
  const auto add_source = [&](Branch& branch, VarId id) {
    is_free &= !uses.is_mutable(id);
    if (uses.producer(id) != kNoNode) branch.sources.push_back(uses.producer(id));
  };
  for (NodeId index = 0; index < root && is_free; ++index) {
    const Node& node = graph.nodes[index];
    Branch& branch = branches[index];
    is_free = uses.is_pure(node) && !node.has(kRandom);
    for_each_read(node, [&](VarId id) { add_source(branch, id); });
    for_each_write(node, [&](VarId id) {
      branch.result_bytes = saturating_add(branch.result_bytes, graph.type(id).nbytes());
    });
    branch.peak_bytes = arrange(branch.sources, branch.result_bytes, branches);
  }
  for (const Argument& output : graph.outputs)
    for_each_var(output, [&](VarId id, Access /*access*/) { add_source(branches[root], id); });
  if (!is_free) return {};
  arrange(branches[root].sources, 0, branches);

  std::vector<NodeId> order;
  std::vector<bool> is_reached(branches.size());
  for (std::vector<std::pair<NodeId, size_t>> path{{root, 0}}; !path.empty();) {
    auto& [id, done] = path.back();
    if (done == branches[id].sources.size()) {
      order.push_back(id);
      path.pop_back();
    } else if (const NodeId source = branches[id].sources[done++]; !is_reached[source]) {
      is_reached[source] = true;
      path.emplace_back(source, 0);
    }
  }
  order.pop_back();
  return order.size() == root && !std::is_sorted(order.begin(), order.end()) ? order : std::vector<NodeId>();
}

}  // namespace wick::opt
