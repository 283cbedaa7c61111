#include "optimizer/ir/lifetimes.h"

#include <map>
#include <numeric>

namespace wick::opt {
namespace {

std::vector<uint32_t> count_labels_before_steps(const Graph& graph) {
  std::vector<uint32_t> counts(graph.nodes.size() + 3, 0);
  for (size_t i = 0; i < graph.nodes.size(); ++i)
    counts[i + 2] = graph.nodes[i].kind == NodeKind::Label ? 1 : 0;
  std::partial_sum(counts.begin(), counts.end(), counts.begin());
  return counts;
}

// What enters a loop is needed in every turn, and what is mutable may be carried from turn to turn.
void extend_over_loops(const Graph& graph, const Uses& uses, std::vector<Life>& lives) {
  const std::vector<Life> loops = find_loops(graph);
  if (loops.empty()) return;
  const std::vector<uint32_t> labels_before = count_labels_before_steps(graph);
  const auto loop_at = [&](uint32_t step) {
    const auto loop = std::partition_point(loops.begin(), loops.end(),
                                           [&](const Life& earlier) { return earlier.last < step; });
    return loop != loops.end() && loop->first <= step ? &*loop : nullptr;
  };
  for (VarId id = 0; id < lives.size(); ++id) {
    Life& life = lives[id];
    if (!life.exists()) continue;
    const Life* at_start = loop_at(life.first);
    const Life* at_end = loop_at(life.last);
    // With loops inside loops, it takes knowing that no label lies within the life to rule out a turn.
    const bool is_local =
        at_start == at_end && !uses.is_mutable(id) && labels_before[life.last] == labels_before[life.first];
    if (is_local) continue;
    if (at_end != nullptr) life.include(at_end->last);
    if (at_start != nullptr) life.include(at_start->first);
  }
}

}  // namespace

std::vector<Life> find_loops(const Graph& graph) {
  std::map<uint32_t, uint32_t> labels;
  std::vector<Life> loops;
  for (uint32_t step = 1; step <= graph.nodes.size(); ++step) {
    const Node& node = graph.nodes[step - 1];
    if (node.kind == NodeKind::Label) labels[node.label] = step;
    if (node.kind != NodeKind::JumpIfFalse || labels.count(node.label) == 0) continue;
    Life loop{labels[node.label], step};
    for (; !loops.empty() && loops.back().last >= loop.first; loops.pop_back())
      loop.include(loops.back().first);
    loops.push_back(loop);
  }
  return loops;
}

std::vector<Life> find_mentions(const Graph& graph) {
  std::vector<Life> mentions(graph.vars.size());
  const auto touch = [&](const Argument& argument, uint32_t step) {
    for_each_var(argument, [&](VarId id, Access /*access*/) { mentions[id].include(step); });
  };
  const auto end = static_cast<uint32_t>(graph.nodes.size() + 1);
  for (const Argument& input : graph.inputs) touch(input, 0);
  for (uint32_t step = 1; step < end; ++step) {
    for (const Argument& argument : graph.nodes[step - 1].args) touch(argument, step);
  }
  for (const Argument& output : graph.outputs) touch(output, end);
  return mentions;
}

std::vector<Life> find_lives(const Graph& graph, const Uses& uses) {
  const std::vector<Life> mentions = find_mentions(graph);
  std::vector<Life> lives(graph.vars.size());
  for (VarId id = 0; id < lives.size(); ++id) {
    if (graph.vars[id].role == Role::State) lives[id] = {0, static_cast<uint32_t>(graph.nodes.size() + 1)};
    if (!mentions[id].exists()) continue;
    lives[uses.root(id)].include(mentions[id].first);
    lives[uses.root(id)].include(mentions[id].last);
  }
  extend_over_loops(graph, uses, lives);
  // A move may share its source, which must so last as long as its target. The last move comes first, for
  // chains.
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (node->kind != NodeKind::Move || node->args[0].kind != Kind::Tensor) continue;
    lives[uses.root(node->args[0].var)].include(lives[uses.root(node->args[1].var)].last);
  }
  return lives;
}

}  // namespace wick::opt
