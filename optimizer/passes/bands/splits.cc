#include "optimizer/passes/bands/splits.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "kernels/core/dtypes.h"
#include "optimizer/ir/conversions.h"
#include "optimizer/ir/layers.h"
#include "optimizer/ir/patterns.h"

namespace wick::opt {
namespace {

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
    if (!split.read_broadcast(i)) return std::nullopt;
  }
  Split found = split.finish();
  found.broadcasts = true;
  // Such as full_like, or a call that takes its shape from elsewhere.
  return found.reads.empty() ? std::nullopt : std::optional(std::move(found));
}

// The sizes of some dimensions, but for those that can only be 1.
std::vector<Size> sizes_between(const TensorType& type, size_t begin, size_t end) {
  std::vector<Size> sizes;
  for (size_t dim = begin; dim < end; ++dim) {
    if (type.sizes[dim] != 1) sizes.push_back(type.size(dim));
  }
  return sizes;
}

// Whether two lists of sizes have the same product in every run.
bool hold_as_many(const std::vector<Size>& a, const std::vector<Size>& b) {
  const auto product = [](const std::vector<Size>& sizes) {
    Shape shape;
    for (const Size& size : sizes) shape.push_back(size.is_literal() ? size.number : 0);
    return shape.numel();
  };
  return a == b || (product(a) > 0 && product(a) == product(b));
}

// The rows of a reshape are those of its operand if as many elements come before and after each.
bool keeps_rows(const TensorType& from, size_t from_dim, const TensorType& to, size_t dim) {
  return from.sizes[from_dim] == to.sizes[dim] &&
         hold_as_many(sizes_between(from, 0, from_dim), sizes_between(to, 0, dim)) &&
         (from.size(from_dim) == to.size(dim) || hold_as_many(sizes_between(from, from_dim + 1, from.rank()),
                                                              sizes_between(to, dim + 1, to.rank())));
}

std::optional<Split> reshape(ArgumentSplit split) {
  const VarId input = split.node().args[0].var;
  const TensorType& from = split.graph().type(input);
  const TensorType& to = split.result();
  const size_t own = split.dim();
  const Argument sizes = to.dynamic ? split.node().args[1] : Argument::of_ints(to.sizes);
  for (size_t dim = 0; dim < from.rank() && sizes.members.size() == to.rank(); ++dim) {
    if (!keeps_rows(from, dim, to, own)) continue;
    split.read(0, {input, dim});
    Split found = split.finish([=](Band& band, Node& call) {
      call.args[1] = sizes;
      call.args[1].members[own] = band.numbers.size_of(band.pieces[0], dim);
    });
    if (from.size(dim) != to.size(own) && sizes.members[own].as_int() != -1)
      found.stated_size = sizes.members[own];
    return found;
  }
  return std::nullopt;
}

// A call that adds `before` and `after` rows, or cuts them off if those are negative, and keeps at most
// `most`. Its readers then read its operand. `others` is what it does to other dimensions, if it does
// anything.
std::optional<Split> shift(ArgumentSplit split, int64_t before, int64_t after, int64_t most, double fill,
                           std::function<void(Band& band, Node& call)> others = {}) {
  const VarId input = split.node().args[0].var;
  const TensorType& from = split.graph().type(input);
  constexpr int64_t kFarthest = INT32_MAX / 2;
  const bool is_as_read = from.dtype == split.result().dtype && from.dim_order == split.result().dim_order;
  if (std::max(std::abs(before), std::abs(after)) > kFarthest || (!others && !is_as_read))
    return std::nullopt;
  const auto reach = [before](Rows rows) { return Rows{rows.begin - before, rows.end - before}; };
  split.read(0, {input, split.dim(), reach, fill, after, true});
  const bool has_call = others != nullptr;
  Split found = split.finish(std::move(others));
  if (!has_call) found.call = nullptr;
  found.size_rule = {1, before + after, 1, 0, most};
  return found;
}

// (self, dim, start, end, step, out)
std::optional<Split> slice_along(ArgumentSplit split) {
  const std::vector<Argument>& args = split.node().args;
  const int64_t size = split.graph().type(args[0].var).sizes[split.dim()];
  const std::optional<int64_t> start = args[2].is_none() ? 0 : args[2].as_int();
  const std::optional<int64_t> end = args[3].is_none() ? INT64_MAX : args[3].as_int();
  const bool is_along = dims_in(args[1], split.result().rank()) == std::vector{static_cast<int>(split.dim())};
  if (!is_along || !start || args[4].as_int() != 1 || !end || *start < (split.result().dynamic ? 0 : -size) ||
      *start >= size || *end < -size)
    return std::nullopt;
  const int64_t first = *start < 0 ? *start + size : *start;
  const int64_t most = *end < 0 || *end > size ? INT32_MAX : std::max<int64_t>(*end - first, 0);
  return shift(std::move(split), -first, std::min<int64_t>(*end, 0), most, 0);
}

// (self, pads from the last dimension on, value, out)
std::optional<Split> padding_along(ArgumentSplit split) {
  std::vector<int64_t> pads = split.node().args[1].as_ints().value_or(std::vector<int64_t>());
  const size_t place = 2 * (split.result().rank() - 1 - split.dim());
  const std::optional<double> fill = split.node().args[2].as_double();
  // A join has its fill as a double, which not every integer is.
  if (place + 1 >= pads.size() || !fill || std::min(pads[place], pads[place + 1]) < 0 ||
      (!is_floating(split.result().dtype) && std::abs(*fill) > INT32_MAX))
    return std::nullopt;
  const int64_t before = std::exchange(pads[place], 0);
  const int64_t after = std::exchange(pads[place + 1], 0);
  if (std::all_of(pads.begin(), pads.end(), [](int64_t pad) { return pad == 0; })) {
    if (std::optional<Split> found = shift(split, before, after, INT32_MAX, *fill)) return found;
  }
  return shift(std::move(split), before, after, INT32_MAX, *fill,
               [pads](Band& /*band*/, Node& call) { call.args[1] = Argument::of_ints(pads); });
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
    const TensorType& part = split.graph().type(parts[i].var);
    if (part.rank() != split.result().rank() || part.sizes[split.dim()] != split.result().sizes[split.dim()])
      return std::nullopt;
    split.read(0, {parts[i].var, split.dim()}, i);
  }
  return parts.empty() ? std::nullopt : std::optional(split.finish());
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

bool ArgumentSplit::read_broadcast(size_t argument) {
  const VarId id = node_.args[argument].var;
  const TensorType& type = graph_.type(id);
  if (type.rank() > result().rank()) return false;
  const size_t missing = result().rank() - type.rank();
  if (dim() < missing || type.sizes[dim() - missing] == 1) return true;
  read(argument, {id, dim() - missing});
  return type.sizes[dim() - missing] == result().sizes[dim()];
}

void ArgumentSplit::read(size_t argument, Split::Read read, size_t member) {
  split_.reads.push_back(std::move(read));
  places_.emplace_back(argument, member);
}

Split ArgumentSplit::finish(std::function<void(Band& band, Node& call)> adapt, bool has_weights) {
  split_.has_weights = has_weights;
  split_.call = [whole = &node_, result = split_.result, places = std::move(places_),
                 adapt = std::move(adapt)](Band& band) {
    Node call = *whole;
    for (size_t i = 0; i < places.size(); ++i) {
      Argument& argument = call.args[places[i].first];
      (argument.has_members() ? argument.members[places[i].second] : argument).var = band.pieces[i];
    }
    for_each_write(call, [&](VarId& id) { id = id == result ? band.out : id; });
    if (adapt) adapt(band, call);
    return call;
  };
  return std::move(split_);
}

VarId main_result_of(const Graph& graph, const Node& node) {
  VarId result = kNoVar;
  bool suits = node.kind == NodeKind::Kernel && !node.has(kRandom | kDataDependent | kInPlace | kUpdates);
  bool reads_dynamic = false;
  for (const Argument& argument : node.args) {
    suits &= argument.access == Access::Read ||
             (argument.access == Access::Write && argument.kind == Kind::Tensor);
    if (argument.access == Access::Write && result == kNoVar) result = argument.var;
  }
  if (!suits || result == kNoVar || graph.type(result).numel() == 0) return kNoVar;
  const bool is_dynamic = graph.type(result).dynamic;
  for_each_read(node, [&](VarId id) {
    reads_dynamic |= graph.type(id).dynamic;
    suits &= graph.vars[id].is_tensor() ? !graph.type(id).dynamic || graph.type(id).numel() > 0 : is_dynamic;
  });
  return suits && reads_dynamic == is_dynamic ? result : kNoVar;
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
  } else if (node.is("aten::slice_copy.Tensor_out")) {
    return slice_along(std::move(split));
  } else {
    return node.is("aten::constant_pad_nd.out") ? padding_along(std::move(split)) : std::nullopt;
  }
  return split.finish();
}

}  // namespace wick::opt
