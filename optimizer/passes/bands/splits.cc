#include "optimizer/passes/bands/splits.h"

#include <algorithm>
#include <numeric>

#include "optimizer/ir/conversions.h"
#include "optimizer/ir/layers.h"
#include "optimizer/ir/patterns.h"

namespace wick::opt {
namespace {

int64_t product_before(const TensorType& type, size_t dim) {
  return std::accumulate(type.sizes.begin(), type.sizes.begin() + static_cast<ptrdiff_t>(dim), int64_t{1},
                         std::multiplies<>());
}

bool is_elementwise(const Node& node) {
  return is_position_blind(node) || is_plain_copy(node) || converts(node) ||
         node.is("wick::integer_table.out");
}

std::optional<Split> elementwise(ArgumentSplit split) {
  const std::vector<Argument>& args = split.node().args;
  // The table is no operand.
  const size_t count = split.node().is("wick::integer_table.out") ? 1 : args.size();
  for (size_t i = 0; i < count; ++i) {
    if (args[i].kind != Kind::Tensor || args[i].access != Access::Read) continue;
    if (split.graph().type(args[i].var).rank() > split.result().rank()) return std::nullopt;
    split.read_broadcast(i);
  }
  Split found = split.finish();
  // Such as full_like, or a call that takes its shape from elsewhere.
  return found.reads.empty() ? std::nullopt : std::optional(std::move(found));
}

// The rows of a reshape are those of its operand if as many elements come before and after each.
std::optional<Split> reshape(ArgumentSplit split) {
  const VarId input = split.node().args[0].var;
  const TensorType& from = split.graph().type(input);
  for (size_t dim = 0; dim < from.rank(); ++dim) {
    if (from.sizes[dim] != split.result().sizes[split.dim()] ||
        product_before(from, dim) != product_before(split.result(), split.dim()))
      continue;
    split.read(0, {input, dim});
    return split.finish([sizes = split.result().sizes, own = split.dim()](Rows rows, Node& call) {
      call.args[1] = Argument::of_ints(sizes);
      call.args[1].members[own] = Argument::of_int(rows.count());
    });
  }
  return std::nullopt;
}

// Whether `argument` names dimensions, of which the split one is none.
bool spares(const ArgumentSplit& split, const Argument& argument) {
  const std::optional<std::vector<int>> dims = dims_in(argument, split.result().rank());
  return dims && !dims->empty() && std::count(dims->begin(), dims->end(), static_cast<int>(split.dim())) == 0;
}

std::optional<Split> concatenation(ArgumentSplit split) {
  const std::vector<Argument>& parts = split.node().args[0].members;
  if (!spares(split, split.node().args[1])) return std::nullopt;
  for (size_t i = 0; i < parts.size(); ++i) {
    if (split.graph().type(parts[i].var).rank() != split.result().rank()) return std::nullopt;
    split.read(0, {parts[i].var, split.dim()}, i);
  }
  return split.finish();
}

// The call works along other dimensions of its first argument.
bool works_across(const ArgumentSplit& split) {
  const Node& node = split.node();
  const size_t from_back = split.result().rank() - 1 - split.dim();
  if (norm_of(node)) return split.dim() != 1;
  if (node.is("aten::native_layer_norm.out")) return from_back >= node.args[1].members.size();
  if (node.is("aten::constant_pad_nd.out")) {
    const std::vector<Argument>& pads = node.args[1].members;
    return 2 * from_back >= pads.size() ||
           (pads[2 * from_back].as_int() == 0 && pads[2 * from_back + 1].as_int() == 0);
  }
  return is_one_of(node, {"aten::_softmax.out", "aten::_log_softmax.out", "aten::slice_copy.Tensor_out",
                          "aten::mean.out", "aten::sum.IntList_out", "aten::amax.out"}) &&
         spares(split, node.args[1]);
}

}  // namespace

ArgumentSplit::ArgumentSplit(const Graph& graph, const Node& node, size_t dim)
    : graph_(graph), node_(node), split_{main_result_of(graph, node), dim, {}, {}} {}

void ArgumentSplit::read_broadcast(size_t argument) {
  const VarId id = node_.args[argument].var;
  const size_t missing = result().rank() - graph_.type(id).rank();
  if (dim() >= missing && graph_.type(id).sizes[dim() - missing] == result().sizes[dim()])
    read(argument, {id, dim() - missing});
}

void ArgumentSplit::read(size_t argument, Split::Read read, size_t member) {
  split_.reads.push_back(std::move(read));
  places_.emplace_back(argument, member);
}

Split ArgumentSplit::finish(std::function<void(Rows rows, Node& call)> adapt, bool has_weights) {
  split_.has_weights = has_weights;
  split_.call = [whole = &node_, result = split_.result, places = std::move(places_),
                 adapt = std::move(adapt)](Rows rows, const std::vector<VarId>& pieces, VarId out) {
    Node call = *whole;
    for (size_t i = 0; i < places.size(); ++i) {
      Argument& argument = call.args[places[i].first];
      (argument.has_members() ? argument.members[places[i].second] : argument).var = pieces[i];
    }
    for_each_write(call, [&](VarId& id) { id = id == result ? out : id; });
    if (adapt) adapt(rows, call);
    return call;
  };
  return std::move(split_);
}

VarId main_result_of(const Graph& graph, const Node& node) {
  VarId result = kNoVar;
  bool suits = node.kind == NodeKind::Kernel && !node.has(kRandom | kDataDependent | kInPlace | kUpdates);
  for (const Argument& argument : node.args) {
    suits &= argument.access == Access::Read || (argument.access == Access::Write && !argument.has_members());
    if (argument.access == Access::Write && result == kNoVar) result = argument.var;
    for_each_var(argument, [&](VarId id, Access /*access*/) {
      suits &= graph.vars[id].is_tensor() && !graph.type(id).dynamic;
    });
  }
  return suits && result != kNoVar && graph.type(result).numel() > 0 ? result : kNoVar;
}

std::optional<Split> split_of(const Graph& graph, const Node& node, size_t dim) {
  if (std::optional<Split> found = layer_split_of(graph, node, dim)) return found;
  ArgumentSplit split(graph, node, dim);
  if (is_elementwise(node)) return elementwise(std::move(split));
  if (node.is_view() || node.is("aten::view_copy.out")) return reshape(std::move(split));
  if (node.is("aten::cat.out")) return concatenation(std::move(split));
  const VarId input = node.args[0].var;
  if (node.args[0].kind != Kind::Tensor || graph.type(input).rank() != split.result().rank())
    return std::nullopt;
  if (const std::optional<std::vector<int>> permutation = permutation_of(graph, node)) {
    split.read(0, {input, static_cast<size_t>((*permutation)[dim])});
  } else if (works_across(split)) {
    split.read(0, {input, dim});
  } else {
    return std::nullopt;
  }
  return split.finish();
}

}  // namespace wick::opt
