#include "optimizer/ir/sizes.h"

#include "optimizer/ir/conversions.h"
#include "optimizer/ir/fused_layers.h"
#include "optimizer/ir/patterns.h"

namespace wick::opt {
namespace {

constexpr Size kOne{kNoVar, 1};
constexpr std::string_view kLayerNorm = "aten::native_layer_norm.out";

class Prover {
 public:
  explicit Prover(Graph& graph) : graph_(graph), uses_(graph) {}

  void run() {
    for (VarId id = 0; id < graph_.vars.size(); ++id) {
      TensorType& type = graph_.vars[id].type;
      type.proven.clear();
      for (size_t dim = 0; type.dynamic && dim < type.rank(); ++dim)
        type.proven.push_back({id, static_cast<int64_t>(dim)});
    }
    for (const Node& node : graph_.nodes) {
      VarId result = node.kind == NodeKind::Kernel ? node.sole_result() : kNoVar;
      if (node.is(kLayerNorm)) result = node.args[5].var;
      if (result == kNoVar || uses_.is_mutable(result) || node.args[0].kind != Kind::Tensor) continue;
      std::vector<Size>& sizes = graph_.vars[result].type.proven;
      for (size_t dim = 0; dim < sizes.size(); ++dim)
        sizes[dim] = explain(node, sizes.size(), dim).value_or(sizes[dim]);
    }
  }

 private:
  // Nothing has checked the ranks of a node that depends on data.
  std::optional<Size> size_of(VarId tensor, size_t rank, size_t dim) const {
    const bool is_steady = graph_.type(tensor).rank() == rank && !uses_.is_mutable(tensor);
    return is_steady ? std::optional(graph_.type(tensor).size(dim)) : std::nullopt;
  }

  std::optional<Size> value_of(const Argument& argument) const {
    if (argument.var == kNoVar) {
      const int64_t literal = argument.as_int().value_or(-1);
      return literal >= 0 ? std::optional(Size{kNoVar, literal}) : std::nullopt;
    }
    if (uses_.is_mutable(argument.var)) return std::nullopt;
    const NodeId producer = uses_.producer(argument.var);
    if (producer != kNoNode && graph_.nodes[producer].is("aten::sym_size.int")) {
      const std::vector<Argument>& args = graph_.nodes[producer].args;
      const size_t rank = graph_.type(args[0].var).rank();
      const auto dim = dims_in(args[1], rank);
      if (const auto size =
              dim ? size_of(args[0].var, rank, static_cast<size_t>(dim->front())) : std::nullopt)
        return size;
    }
    return Size{argument.var, 0};
  }

  // If all operands have one size there, or 1. Or if one has a larger literal, which the others have to fit.
  std::optional<Size> broadcast(const Node& node, size_t from_back) const {
    std::optional<Size> common = kOne;
    std::optional<Size> literal;
    for_each_read(node, [&](VarId id) {
      const size_t rank = graph_.type(id).rank();
      if (rank <= from_back) return;
      const std::optional<Size> size = size_of(id, rank, rank - 1 - from_back);
      if (size && size->is_literal() && size->number > 1) literal = size;
      if (common && size != kOne) common = *common == kOne || common == size ? size : std::nullopt;
    });
    return literal ? literal : common;
  }

  // The last size of a result, if the weights settle it.
  std::optional<int64_t> features_of(const Node& node) const {
    if (node.is(kLayerNorm) && !node.args[1].members.empty()) return node.args[1].members.back().as_int();
    if (const std::optional<FusedLayer> layer = fused_layer_of(graph_, node)) {
      // A residual can stretch one feature.
      return layer->window.empty() && layer->last.channels > 1 ? std::optional<int64_t>(layer->last.channels)
                                                               : std::nullopt;
    }
    const std::optional<Dot> dot = dot_of(node);
    if (!dot || graph_.type(dot->weights).dynamic || graph_.type(dot->weights).rank() != 2)
      return std::nullopt;
    return graph_.type(dot->weights).sizes[dot->is_by_columns ? 1 : 0];
  }

  std::optional<Size> explain(const Node& node, size_t rank, size_t dim) const {
    const VarId input = node.args[0].var;
    const bool expands = node.is("aten::expand_copy.out");
    if (expands || node.is_view()) {
      const std::vector<Argument>& sizes = node.args[1].members;
      if (sizes.size() != rank) return std::nullopt;
      return expands && sizes[dim].as_int() == -1 ? size_of(input, rank, dim) : value_of(sizes[dim]);
    }
    if (const auto permutation = permutation_of(graph_, node))
      return size_of(input, rank, static_cast<size_t>((*permutation)[dim]));
    if (const std::optional<int64_t> features = features_of(node); features && dim + 1 == rank)
      return Size{kNoVar, *features};
    if (node.is(kLayerNorm)) return size_of(input, rank, dim);
    if (node.is("aten::bmm.out")) return size_of(node.args[dim == 2 ? 1 : 0].var, rank, dim);
    if (is_plain_copy(node) || node.is("aten::_softmax.out")) return size_of(input, rank, dim);
    if (node.is("wick::integer_table.out")) return size_of(input, rank, dim);
    return is_position_blind(node) || converts(node) ? broadcast(node, rank - 1 - dim) : std::nullopt;
  }

  Graph& graph_;
  const Uses uses_;
};

// The number of matrices along the dimensions from `first` on, if it is a literal; else 0.
int64_t stack_height(const TensorType& type, size_t first = 0) {
  Shape leading;
  for (size_t dim = first; dim + 2 < type.rank(); ++dim)
    leading.push_back(type.size(dim).is_literal() ? type.size(dim).number : 0);
  return leading.numel();
}

bool covers_within(int steps, const Graph& graph, const Uses& uses, const Size& size, const Size& target) {
  if (size == target) return true;
  const NodeId producer =
      steps > 0 && !size.is_literal() && graph.vars[size.var].is_tensor() ? uses.producer(size.var) : kNoNode;
  if (producer == kNoNode || !is_position_blind(graph.nodes[producer])) return false;
  // Broadcasting gives 1 only if every operand has that.
  bool found = false;
  for_each_read(graph.nodes[producer], [&](VarId id) {
    found = found || (graph.vars[id].is_tensor() && graph.type(id).rank() == graph.type(size.var).rank() &&
                      !uses.is_mutable(id) &&
                      covers_within(steps - 1, graph, uses,
                                    graph.type(id).size(static_cast<size_t>(size.number)), target));
  });
  return found;
}

}  // namespace

void prove_sizes(Graph& graph) { Prover(graph).run(); }

bool covers(const Graph& graph, const Uses& uses, VarId tensor, size_t dim, const Size& target) {
  constexpr int kMostSteps = 6;
  return covers_within(kMostSteps, graph, uses, graph.type(tensor).size(dim), target);
}

bool hold_same_matrices(const TensorType& a, const TensorType& b) {
  if (a.rank() < 2 || b.rank() < 2 || a.numel() == 0) return false;
  // They have as many elements, so two of three factors settle the third.
  int equal = 0;
  for (const size_t back : {size_t{1}, size_t{2}}) {
    const Size first = a.size(a.rank() - back);
    const Size second = b.size(b.rank() - back);
    if (first.is_literal() && second.is_literal() && first != second) return false;
    equal += first == second ? 1 : 0;
  }
  return equal == 2 || (equal == 1 && stack_height(a) > 0 && stack_height(a) == stack_height(b));
}

bool have_same_batch(const TensorType& a, const TensorType& b) {
  if (a.sizes[0] != b.sizes[0]) return false;
  const int64_t heads = stack_height(a, 1);
  return a.size(0) == b.size(0) || (heads > 0 && heads == stack_height(b, 1));
}

}  // namespace wick::opt
