#include "optimizer/lower/delegation/partition.h"

#include "optimizer/lower/delegation/selection.h"
#include "optimizer/lower/delegation/subgraph_builder.h"
#include "optimizer/passes/passes.h"

namespace wick::opt {
namespace {

// XNNPACK plans a graph's memory in quadratic time, and a delegate has at most 4096 arguments.
constexpr size_t kMaxNodesPerDelegate = 400;

// XNNPACK's workspace comes on top of the arena, so the largest tensors are kept out of it. A dynamic
// one may be nowhere near its bound.
bool belongs_in_arena(const TensorType& type) {
  constexpr uint64_t kLargeBytes = 16 << 20;
  return !type.dynamic && type.nbytes() >= kLargeBytes;
}

// Whether something outside the part that makes a variable reads it.
std::vector<bool> find_escapes(const Graph& graph, const std::vector<Part>& parts,
                               const std::vector<Choice>& choices) {
  std::vector<bool> escapes(graph.vars.size());
  std::vector<const Part*> maker(graph.vars.size());
  for (const Part& part : parts) {
    for (const NodeId index : part.nodes) {
      for_each_chosen_read(graph.nodes[index], choices[index],
                           [&](VarId id) { escapes[id] = escapes[id] || maker[id] != &part; });
      if (part.is_delegate) maker[choices[index].candidate->output] = &part;
    }
  }
  for (const Argument& output : graph.outputs)
    for_each_var(output, [&](VarId id, Access /*access*/) { escapes[id] = true; });
  return escapes;
}

}  // namespace

std::vector<Part> partition(Graph& graph, const Uses& uses, std::vector<Choice>& choices, bool may_split) {
  std::vector<Part> parts;
  Part open{true, {}};
  size_t generation = 1;
  std::vector<size_t> made_in(graph.vars.size());
  const auto close = [&] {
    if (!open.nodes.empty()) parts.push_back(std::exchange(open, {true, {}}));
    ++generation;
  };

  for (NodeId index = 0; index < graph.nodes.size(); ++index) {
    Node& node = graph.nodes[index];
    Choice& choice = choices[index];
    if (choice.is_absorbed) continue;
    if (open.nodes.size() == kMaxNodesPerDelegate) close();
    bool depends = false;
    for_each_chosen_read(node, choice, [&](VarId id) { depends = depends || made_in[id] == generation; });

    if (choice.candidate && (choice.candidate->pays || (depends && choice.candidate->layout != Layout::C))) {
      if (choice.candidate->stands_alone ||
          (may_split && !open.nodes.empty() &&
           belongs_in_arena(graph.type(choices[open.nodes.back()].candidate->output))))
        close();
      open.nodes.push_back(index);
      made_in[choice.candidate->output] = generation;
      if (choice.candidate->stands_alone) close();
      continue;
    }
    if (choice.candidate) node.reason = "wick's own kernel is as fast";
    choice.candidate.reset();
    // Nothing moves across a jump, a label, or a write to something mutable.
    if (depends || !uses.is_pure(node)) close();
    parts.push_back({false, {index}});
  }
  close();
  return parts;
}

Status delegate_to_xnnpack(Graph& graph, Workshop& workshop) {
  const Uses uses(graph);
  find_encodings(graph);
  std::vector<Choice> choices = select_candidates(graph, uses, workshop.options());
  // ExecuTorch's kernels refuse tensors in mixed dim orders, so there each border costs two transposes.
  const bool may_reorder = workshop.target().has_wick;
  const std::vector<Part> parts = partition(graph, uses, choices, may_reorder);
  if (may_reorder) choose_layouts(graph, uses, choices);
  const std::vector<bool> escapes = find_escapes(graph, parts, choices);

  ConstantMaker constants(graph, uses, workshop, false);
  std::vector<Node> nodes;
  for (const Part& part : parts) {
    if (!part.is_delegate) {
      nodes.push_back(graph.nodes[part.nodes[0]]);
      continue;
    }
    SubgraphBuilder builder(graph, constants);
    for (const NodeId index : part.nodes) WICK_TRY(builder.add(*choices[index].candidate, index));
    for (const NodeId index : part.nodes) {
      if (escapes[choices[index].candidate->output]) builder.add_output(choices[index].candidate->output);
    }
    nodes.push_back(std::move(builder).finish());
  }
  graph.nodes = std::move(nodes);
  return Status::Ok;
}

}  // namespace wick::opt
