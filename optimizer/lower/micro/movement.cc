#include "optimizer/lower/micro/movement.h"

#include <algorithm>

#include "optimizer/ir/patterns.h"
#include "optimizer/lower/micro/layers.h"

namespace wick::opt {
namespace {

bool reshapes(const Node& node) {
  return node.is_view() || is_one_of(node, {"aten::view_copy.out", "aten::squeeze_copy.dim_out",
                                            "aten::squeeze_copy.dims_out", "aten::unsqueeze_copy.out"});
}

// The order in which a reshape of the tensor lies, if it only adds or drops dimensions of size 1.
std::optional<DimOrder> order_after(const std::vector<int32_t>& from, const DimOrder& order,
                                    const std::vector<int32_t>& to) {
  DimOrder result;
  std::vector<uint8_t> new_dim(from.size());
  size_t old = 0;
  for (size_t dim = 0; dim < to.size(); ++dim) {
    if (to[dim] == 1) {
      result.push_back(static_cast<uint8_t>(dim));
      continue;
    }
    while (old < from.size() && from[old] == 1) ++old;
    if (old == from.size() || from[old] != to[dim]) return std::nullopt;
    new_dim[old++] = static_cast<uint8_t>(dim);
  }
  for (const uint8_t dim : order) {
    if (from[dim] != 1) result.push_back(new_dim[dim]);
  }
  return result;
}

class Mover {
 public:
  Mover(const Graph& graph, const Node& node, StepList& steps)
      : graph_(graph), node_(node), steps_(steps), out_(node.sole_result()), type_(graph.type(out_)) {}

  bool run() {
    if (node_.is("aten::cat.out")) return concatenate();
    if (node_.is("aten::constant_pad_nd.out")) return pad();
    if (node_.is("aten::slice_copy.Tensor_out")) return slice();
    if (node_.is("aten::select_copy.int_out")) return select();
    if (!rearranges(graph_, node_)) return false;
    const VarId input = node_.args[0].var;
    const std::vector<int32_t>& sizes = graph_.type(input).sizes;
    if (const auto dims = permutation_of(graph_, node_)) {
      Placed placed = steps_.preferring(input, c_order(sizes.size()));
      for (uint8_t& dim : placed.order)
        dim = static_cast<uint8_t>(std::find(dims->begin(), dims->end(), dim) - dims->begin());
      steps_.alias(out_, std::move(placed));
      return true;
    }
    const Placed placed = steps_.preferring(input, c_order(sizes.size()));
    const std::optional<DimOrder> order = order_after(sizes, placed.order, type_.sizes);
    steps_.alias(out_, order ? Placed{placed.buffer, *order}
                             : Placed{steps_.in_order(input, c_order(sizes.size())), c_order(type_.rank())});
    return true;
  }

 private:
  Placed operand(VarId id) const { return steps_.preferring(id, channels_last_of(type_.rank())); }

  // Copies a whole operand to its place in the result.
  void put(VarId id, BufferId out, const DimOrder& order, const std::vector<int64_t>& corner) const {
    const std::vector<int32_t>& sizes = graph_.type(id).sizes;
    const Placed from = operand(id);
    const std::vector<int32_t> strides = strides_of(type_.sizes, order);
    micro::Copy step = copy_of(sizes, strides_of(sizes, from.order), strides);
    for (size_t dim = 0; dim < corner.size(); ++dim)
      step.out += static_cast<int32_t>(corner[dim]) * strides[dim];
    steps_.add(WICK_MICRO_CALL(copy), step, {{step.in, from.buffer}, {step.out, out}});
  }

  bool concatenate() const {
    const std::optional<std::vector<int>> dims = dims_in(node_.args[1], type_.rank());
    if (!dims) return false;
    const auto dim = static_cast<size_t>(dims->front());
    const DimOrder order = operand(node_.args[0].members[0].var).order;
    const BufferId out = steps_.add_result(out_, order);
    std::vector<int64_t> corner(type_.rank());
    for (const Argument& part : node_.args[0].members) {
      put(part.var, out, order, corner);
      corner[dim] += graph_.type(part.var).sizes[dim];
    }
    return true;
  }

  // (input, [left, right, top, bottom, ...], value, out)
  bool pad() const {
    const std::optional<std::vector<int64_t>> pads = node_.args[1].as_ints();
    const std::optional<int64_t> level = node_.args[2].as_int();
    if (!pads || !level || std::any_of(pads->begin(), pads->end(), [](int64_t pad) { return pad < 0; }))
      return false;
    if (graph_.type(node_.args[0].var).sizes == type_.sizes) {
      steps_.alias(out_, operand(node_.args[0].var));
      return true;
    }
    std::vector<int64_t> corner(type_.rank());
    for (size_t i = 0; i < pads->size(); i += 2) corner[type_.rank() - 1 - i / 2] = (*pads)[i];
    const DimOrder order = operand(node_.args[0].var).order;
    const BufferId out = steps_.add_result(out_, order);
    const micro::Fill step{0, static_cast<int32_t>(type_.numel()), static_cast<int8_t>(*level)};
    steps_.add(WICK_MICRO_CALL(fill), step, {{step.out, out}});
    put(node_.args[0].var, out, order, corner);
    return true;
  }

  // (input, dim, start, end, step, out)
  bool slice() const {
    const std::vector<int32_t>& sizes = graph_.type(node_.args[0].var).sizes;
    const std::optional<std::vector<int>> dims = dims_in(node_.args[1], sizes.size());
    const std::optional<int64_t> start = node_.args[2].is_none() ? 0 : node_.args[2].as_int();
    const std::optional<int64_t> gap = node_.args[4].as_int();
    if (!dims || !start || !gap) return false;
    const auto dim = static_cast<size_t>(dims->front());
    const Placed from = operand(node_.args[0].var);
    std::vector<int32_t> strides = strides_of(sizes, from.order);
    const auto first =
        static_cast<int32_t>(*start < 0 ? std::max<int64_t>(*start + sizes[dim], 0) : *start) * strides[dim];
    strides[dim] *= static_cast<int32_t>(std::min<int64_t>(*gap, sizes[dim]));
    micro::Copy step = copy_of(type_.sizes, strides, strides_of(type_.sizes, from.order));
    step.in = first;
    steps_.add(WICK_MICRO_CALL(copy), step,
               {{step.in, from.buffer}, {step.out, steps_.add_result(out_, from.order)}});
    return true;
  }

  // (input, dim, index, out)
  bool select() const {
    const std::vector<int32_t>& sizes = graph_.type(node_.args[0].var).sizes;
    const std::optional<std::vector<int>> dims = dims_in(node_.args[1], sizes.size());
    const std::optional<int64_t> index = node_.args[2].as_int();
    if (!dims || !index) return false;
    const auto dim = static_cast<size_t>(dims->front());
    const Placed from = steps_.preferring(node_.args[0].var, channels_last_of(sizes.size()));
    std::vector<int32_t> strides = strides_of(sizes, from.order);
    const auto first = static_cast<int32_t>(*index < 0 ? *index + sizes[dim] : *index) * strides[dim];
    strides.erase(strides.begin() + dims->front());
    const DimOrder order = c_order(type_.rank());
    micro::Copy step = copy_of(type_.sizes, strides, strides_of(type_.sizes, order));
    step.in = first;
    steps_.add(WICK_MICRO_CALL(copy), step,
               {{step.in, from.buffer}, {step.out, steps_.add_result(out_, order)}});
    return true;
  }

  const Graph& graph_;
  const Node& node_;
  StepList& steps_;
  VarId out_;
  const TensorType& type_;
};

}  // namespace

bool rearranges(const Graph& graph, const Node& node) {
  return (reshapes(node) || is_plain_copy(node) || permutation_of(graph, node)) &&
         graph.type(node.args[0].var).dtype == graph.type(node.args.back().var).dtype;
}

bool add_movement(const Graph& graph, const Node& node, StepList& steps) {
  return Mover(graph, node, steps).run();
}

}  // namespace wick::opt
