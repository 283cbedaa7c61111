#include "optimizer/lower/fusion/matcher.h"

#include <cmath>

#include "kernels/core/dtypes.h"
#include "optimizer/ir/patterns.h"
#include "optimizer/ir/sizes.h"

namespace wick::opt {

Matcher::Matcher(Graph& graph) : graph_(graph), uses_(graph) {
  prove_sizes(graph);
  uint32_t stretch = 0;
  stretch_.reserve(graph.nodes.size());
  for (const Node& node : graph.nodes) {
    const uint32_t step = uses_.is_pure(node) ? 0 : 1;
    stretch_.push_back(stretch + step);
    stretch += 2 * step;
  }
}

const Node* Matcher::near(NodeId index, const Node& anchor) const {
  const bool is_near = index != kNoNode && stretch_[index] == stretch_[index_of(anchor)] &&
                       graph_.nodes[index].kind == NodeKind::Kernel && stretch_[index] % 2 == 0;
  return is_near ? &graph_.nodes[index] : nullptr;
}

std::optional<double> Matcher::number_in(const Argument& argument) const {
  if (argument.kind != Kind::Tensor) return argument.as_double();
  const Var& var = graph_.vars[argument.var];
  const bool is_number = var.is_known() && !var.type.dynamic && var.type.numel() == 1 &&
                         is_numeric(var.type.dtype) && !is_complex(var.type.dtype);
  return is_number ? std::optional<double>(floats_of(var)[0]) : std::nullopt;
}

bool Matcher::are_alike(VarId a, VarId b) const {
  if (a == kNoVar || b == kNoVar || !graph_.vars[a].is_tensor() || !graph_.vars[b].is_tensor()) return false;
  return type(a).dtype == DType::Float32 && type(b).dtype == DType::Float32 &&
         type(a).sizes == type(b).sizes && type(a).dynamic == type(b).dynamic;
}

std::optional<Matcher::WithNumber> Matcher::with_number(const Node& node, bool commutes) const {
  for (size_t side = 0; side < (commutes ? 2U : 1U); ++side) {
    const std::optional<double> number = number_in(node.args[1 - side]);
    if (number && are_alike(node.args[side].var, node.sole_result()))
      return WithNumber{node.args[side].var, *number};
  }
  return std::nullopt;
}

std::optional<Matcher::WithNumber> Matcher::scaling_of(const Node& node) const {
  const bool divides = is_one_of(node, {"aten::div.out", "aten::div.Scalar_out"});
  if (!divides && !is_one_of(node, {"aten::mul.out", "aten::mul.Scalar_out"})) return std::nullopt;
  std::optional<WithNumber> found = with_number(node, !divides);
  if (!found || !std::isnormal(found->number)) return std::nullopt;
  if (divides) found->number = 1 / found->number;
  return found;
}

std::optional<Matcher::WithNumber> Matcher::shift_of(const Node& node) const {
  const bool adds =
      is_one_of(node, {"aten::add.out", "aten::add.Scalar_out"}) && node.args[2].as_double() == 1;
  return adds ? with_number(node, true) : std::nullopt;
}

bool is_plain_sum(const Node& node) { return node.is("aten::add.out") && node.args[2].as_double() == 1; }

void replace_nodes(Graph& graph, Replacements replacements) {
  std::vector<Node> nodes;
  nodes.reserve(graph.nodes.size() + replacements.size());
  auto next = replacements.begin();
  for (NodeId index = 0; index < graph.nodes.size(); ++index) {
    if (next != replacements.end() && next->first == index) {
      std::move(next->second.begin(), next->second.end(), std::back_inserter(nodes));
      ++next;
    } else {
      nodes.push_back(std::move(graph.nodes[index]));
    }
  }
  graph.nodes = std::move(nodes);
}

}  // namespace wick::opt
