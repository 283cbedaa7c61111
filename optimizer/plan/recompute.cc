#include "optimizer/plan/recompute.h"

#include <algorithm>
#include <numeric>
#include <set>
#include <unordered_map>

#include "optimizer/ir/lifetimes.h"
#include "optimizer/passes/passes.h"

namespace wick::opt {
namespace {

// It bounds the time that one tensor can cost.
constexpr size_t kMostCallsRepeated = 8;

// What it takes to have a tensor again after the peak.
struct Recipe {
  std::set<NodeId> calls;
  /// The tensors that those read, and that have to wait in its place.
  std::set<VarId> kept;
  /// The first node after the peak that reads it or a view of it.
  NodeId first_reader = kNoNode;
  uint64_t saved_bytes = 0;
};

class Recomputer {
 public:
  explicit Recomputer(Graph& graph) : graph_(graph), uses_(graph), lives_(find_lives(graph, uses_)) {}

  bool run() {
    const uint32_t peak = peak_step();
    std::unordered_map<VarId, std::set<VarId>> read_later;  // By their roots.
    std::unordered_map<VarId, NodeId> first_reader;
    for (NodeId index = peak - 1; index < graph_.nodes.size(); ++index) {
      for_each_read(graph_.nodes[index], [&](VarId id) {
        first_reader.try_emplace(uses_.root(id), index);
        if (uses_.producer(id) < peak - 1) read_later[uses_.root(id)].insert(id);
      });
    }
    Recipe best;
    VarId chosen = kNoVar;
    for (VarId id = 0; id < graph_.vars.size(); ++id) {
      const bool only_waits = read_later.count(id) > 0 && first_reader[id] >= peak &&
                              lives_[id].last <= graph_.nodes.size() && graph_.vars[id].is_planned();
      if (!only_waits || graph_.type(id).nbytes() <= best.saved_bytes) continue;
      Recipe recipe = recipe_for(id, read_later[id], peak);
      recipe.first_reader = first_reader[id];
      if (recipe.saved_bytes <= best.saved_bytes) continue;
      best = std::move(recipe);
      chosen = id;
    }
    if (chosen != kNoVar) apply(best, chosen);
    return chosen != kNoVar;
  }

 private:
  uint32_t peak_step() const {
    // In doubles, as the sum of loose bounds can pass 64 bits.
    std::vector<double> changes(graph_.nodes.size() + 3);
    for (VarId id = 0; id < lives_.size(); ++id) {
      if (!lives_[id].exists() || !graph_.vars[id].is_planned()) continue;
      changes[lives_[id].first] += static_cast<double>(graph_.type(id).nbytes());
      changes[lives_[id].last + 1] -= static_cast<double>(graph_.type(id).nbytes());
    }
    std::partial_sum(changes.begin(), changes.end(), changes.begin());
    return static_cast<uint32_t>(std::max_element(changes.begin() + 1, changes.end()) - changes.begin());
  }

  bool can_repeat(NodeId index) const {
    if (index == kNoNode) return false;
    const Node& node = graph_.nodes[index];
    bool can = node.kind == NodeKind::Kernel && uses_.is_pure(node) && !node.has(kRandom);
    for_each_read(node, [&](VarId id) { can &= !uses_.is_mutable(id); });
    return can;
  }

  // Goes back from `names`, which are the tensor and its views, through the largest operand that is gone by
  // the peak. It stops where the least has to be kept.
  Recipe recipe_for(VarId root, const std::set<VarId>& names, uint32_t peak) const {
    const auto bytes_of = [&](VarId id) { return graph_.type(uses_.root(id)).nbytes(); };
    Recipe best;
    for (Recipe recipe{{}, names}; recipe.calls.size() < kMostCallsRepeated && !recipe.kept.empty();) {
      const auto rank = [&](VarId id) { return std::pair(uses_.root(id) == root, bytes_of(id)); };
      const VarId next = *std::max_element(recipe.kept.begin(), recipe.kept.end(),
                                           [&](VarId a, VarId b) { return rank(a) < rank(b); });
      if (!can_repeat(uses_.producer(next))) break;
      recipe.kept.erase(next);
      recipe.calls.insert(uses_.producer(next));
      for_each_read(graph_.nodes[uses_.producer(next)], [&](VarId id) {
        const VarId base = uses_.root(id);
        const bool is_there = !graph_.vars[base].is_planned() || (base != root && lives_[base].last > peak);
        if (!is_there && recipe.calls.count(uses_.producer(id)) == 0) recipe.kept.insert(id);
      });
      uint64_t kept_bytes = 0;
      for (const VarId id : recipe.kept) kept_bytes = saturating_add(kept_bytes, bytes_of(id));
      recipe.saved_bytes = bytes_of(root) - std::min(kept_bytes, bytes_of(root));
      if (recipe.saved_bytes > best.saved_bytes) best = recipe;
    }
    return best;
  }

  void apply(const Recipe& recipe, VarId root) {
    std::unordered_map<VarId, VarId> twins;
    std::vector<Node> repeated;
    for (const NodeId index : recipe.calls) {
      Node& call = repeated.emplace_back(graph_.nodes[index]);
      for_each_read(call, [&](VarId& id) { id = twins.count(id) > 0 ? twins[id] : id; });
      for_each_write(call, [&](VarId& id) {
        const VarId twin = graph_.add_temporary(TensorType(graph_.type(id)));
        id = twins[id] = twin;
      });
    }
    const auto place = graph_.nodes.begin() + recipe.first_reader;
    for (auto node = place; node != graph_.nodes.end(); ++node) {
      for_each_read(*node,
                    [&](VarId& id) { id = uses_.root(id) == root && twins.count(id) > 0 ? twins[id] : id; });
    }
    graph_.nodes.insert(place, repeated.begin(), repeated.end());
    remove_dead_nodes(graph_);
  }

  Graph& graph_;
  const Uses uses_;
  const std::vector<Life> lives_;
};

}  // namespace

bool recompute_past_peak(Graph& graph) {
  const auto is_control = [](const Node& node) { return node.is_control(); };
  return std::none_of(graph.nodes.begin(), graph.nodes.end(), is_control) && Recomputer(graph).run();
}

}  // namespace wick::opt
