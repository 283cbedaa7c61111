// One sweep, with two rules. A node that only moves dequantized elements moves the integers instead, and
// dequantizes after. A node that computes on dequantized elements, and whose result only leads to a quantize
// node, becomes an integer operator. The dequantize nodes that this leaves unread are dead code.
#include <algorithm>
#include <cmath>
#include <utility>

#include "optimizer/ir/layers.h"
#include "optimizer/ir/patterns.h"
#include "optimizer/passes/integer_calls.h"
#include "optimizer/passes/passes.h"

namespace wick::opt {
namespace {

bool reads_only_sizes(const Node& node) { return is_one_of(node, {"aten::sym_size.int", "aten::sym_numel"}); }

// The way from a node's result to the quantize node that it ends in.
struct Tail {
  /// Those that pick elements. The clamps are in the limits of `result`.
  std::vector<NodeId> moves;
  std::vector<NodeId> absorbed;
  Quantized result;
};

class Rewriter {
 public:
  explicit Rewriter(Graph& graph)
      : graph_(graph),
        uses_(graph),
        old_(graph.nodes),
        readers_(graph.vars.size()),
        is_replaced_(old_.size()) {
    for (NodeId index = 0; index < old_.size(); ++index) {
      if (!reads_only_sizes(old_[index]))
        for_each_read(old_[index], [&](VarId id) { readers_[id].push_back(index); });
    }
  }

  void run() {
    for (NodeId index = 0; index < old_.size(); ++index) {
      Node& node = old_[index];
      for_each_read(node, [&](VarId& id) { id = lookup(duplicates_, id); });
      if (reads_only_sizes(node)) node.args[0].var = lookup(stand_ins_, node.args[0].var);
      if (is_replaced_[index]) {
        if (node.op != nullptr) nodes_.push_back(node);
      } else if (!is_regular(node) || !(move_integers(node) || compute_on_integers(index))) {
        note_source(node);
        nodes_.push_back(node);
      }
    }
    graph_.nodes = std::move(nodes_);
  }

 private:
  using Names = std::unordered_map<VarId, VarId>;

  static VarId lookup(const Names& names, VarId id) {
    const auto found = names.find(id);
    return found != names.end() ? found->second : id;
  }

  bool is_max_pool(const Node& node) const {
    const std::optional<Pool> pool = pool_of(graph_, node);
    return pool && pool->kind == Pool::Kind::Max;
  }

  // Max pooling counts as having one result if nothing reads its indices.
  VarId result_of(const Node& node) const {
    const std::optional<Pool> pool = pool_of(graph_, node);
    if (!pool || pool->indices == kNoVar) return node.sole_result();
    return uses_.read_count(pool->indices) == 0 ? pool->out : kNoVar;
  }

  // Whether it gives one value, which is dynamic only if an argument is, and has memory or can be given some.
  bool is_regular(const Node& node) const {
    const VarId result = node.kind == NodeKind::Kernel ? result_of(node) : kNoVar;
    if (result == kNoVar || !graph_.vars[result].is_tensor() || uses_.is_mutable(result)) return false;
    bool varies = false;
    for_each_read(node, [&](VarId id) { varies |= !graph_.vars[id].is_tensor() || graph_.type(id).dynamic; });
    return (varies || !graph_.type(result).dynamic) &&
           (graph_.vars[result].is_planned() || !uses_.is_output(result));
  }

  // Whether each element of its result is one of its first argument's, so that it commutes with quantizing.
  bool picks_elements(const Node& node) const {
    const bool picks =
        node.is_view() || is_plain_copy(node) || permutation_of(graph_, node) || is_max_pool(node) ||
        is_one_of(node,
                  {"aten::view_copy.out", "aten::squeeze_copy.dim_out", "aten::squeeze_copy.dims_out",
                   "aten::unsqueeze_copy.out", "aten::expand_copy.out", "aten::slice_copy.Tensor_out",
                   "aten::select_copy.int_out", "aten::flip.out", "aten::pixel_shuffle.out",
                   "aten::pixel_unshuffle.out", "aten::reflection_pad1d.out", "aten::reflection_pad2d.out",
                   "aten::replication_pad1d.out", "aten::replication_pad2d.out"});
    return picks && graph_.type(result_of(node)).dtype == DType::Float32;
  }

  VarId add_twin(VarId real, VarId like) {
    TensorType type = graph_.type(real);
    type.dtype = graph_.type(like).dtype;
    return graph_.add_temporary(std::move(type));
  }

  // A node of the same kind that writes `result`. Its operands are still the float ones.
  Node writing(Node node, VarId result) const {
    if (is_max_pool(node)) node = Node::call("wick::integer_max_pool2d.out", without_indices(node).args);
    node.args.back().var = result;
    return node;
  }

  // The 8-bit side of a conversion, if the other is float32 and lies alike.
  std::optional<Quantized> side_of(const Node& node) const {
    const std::optional<Quantized> side = quantized_side(graph_, node);
    if (!side) return std::nullopt;
    TensorType twin = graph_.type(side->var);
    twin.dtype = DType::Float32;
    const VarId reals = (converts(node, Direction::Quantize) ? node.args.front() : node.args.back()).var;
    return twin == graph_.type(reals) ? side : std::nullopt;
  }

  void note_source(const Node& node) {
    const std::optional<Quantized> source =
        converts(node, Direction::Dequantize) ? side_of(node) : std::nullopt;
    const VarId result = source ? node.args.back().var : kNoVar;
    if (!source || uses_.is_mutable(source->var) || uses_.is_mutable(result)) return;
    sources_[result] = *source;
    stand_ins_[result] = source->var;
  }

  // The source of the tensors in an argument, if they are activations that are encoded alike.
  std::optional<Quantized> common_source(const Argument& argument) const {
    std::optional<Quantized> common;
    bool agree = true;
    for_each_var(argument, [&](VarId id, Access /*access*/) {
      const auto found = sources_.find(id);
      if (!common && found != sources_.end()) common = found->second;
      agree = agree && found != sources_.end() && graph_.vars[found->second.var].role != Role::Constant &&
              is_encoded_alike(found->second, *common);
    });
    return agree ? common : std::nullopt;
  }

  bool is_encoded_alike(const Quantized& a, const Quantized& b) const {
    return a.scale == b.scale && a.zero_point == b.zero_point &&
           graph_.type(a.var).dtype == graph_.type(b.var).dtype;
  }

  bool move_integers(const Node& node) {
    const VarId real = result_of(node);
    const bool pads_with_zero = node.is("aten::constant_pad_nd.out") && node.args[2].as_double() == 0;
    if (!(picks_elements(node) || pads_with_zero || node.is("aten::cat.out")) ||
        graph_.type(real).dtype != DType::Float32) {
      return false;
    }
    const std::optional<Quantized> source = common_source(node.args[0]);
    if (!source) return false;
    const VarId twin = add_twin(real, source->var);
    Node& moved = nodes_.emplace_back(writing(node, twin));
    for_each_var(moved.args[0], [&](VarId& id, Access /*access*/) { id = sources_.at(id).var; });
    if (pads_with_zero) moved.args[2] = Argument::of_int(source->zero_point);

    give_memory(real);
    nodes_.push_back(dequantize_call(graph_, twin, *source, real));
    note_source(nodes_.back());
    return true;
  }

  // A view has none of its own.
  void give_memory(VarId id) {
    if (!graph_.vars[id].is_planned()) graph_.vars[id].place.arena = 1;
  }

  // `start` is part of its own tail if it is a clamp or a quantize node.
  std::optional<Tail> find_tail(NodeId start) const {
    Tail tail;
    Bounds bounds{-HUGE_VAL, HUGE_VAL};
    for (NodeId index = start;;) {
      const Node& node = old_[index];
      if (!is_regular(node)) return std::nullopt;
      const VarId result = result_of(node);
      if (converts(node, Direction::Quantize)) {
        const std::optional<Quantized> side = side_of(node);
        if (!side) return std::nullopt;
        tail.absorbed.push_back(index);
        tail.result = {
            {side->scale, side->zero_point, side->level_of(bounds.low), side->level_of(bounds.high)},
            side->var};
        return tail;
      }
      if (graph_.type(result).dtype != DType::Float32) return std::nullopt;
      if (const std::optional<Bounds> clamp = clamp_bounds(node)) {
        if (graph_.type(node.args[0].var) != graph_.type(result)) return std::nullopt;
        bounds = {std::clamp(bounds.low, clamp->low, clamp->high),
                  std::clamp(bounds.high, clamp->low, clamp->high)};
        tail.absorbed.push_back(index);
      } else if (index != start) {
        if (!picks_elements(node)) return std::nullopt;
        tail.moves.push_back(index);
      }
      if (readers_[result].size() != 1 || uses_.is_output(result) || readers_[result][0] <= index)
        return std::nullopt;
      index = readers_[result][0];
    }
  }

  // Quantizing what was dequantized in the same way gives the same integers.
  bool drop_round_trip(const Node& node, const Quantized& result) {
    const std::optional<Quantized> source =
        converts(node, Direction::Quantize) ? common_source(node.args[0]) : std::nullopt;
    if (!source || !is_encoded_alike(*source, result) || result.high - result.low != UINT8_MAX ||
        uses_.is_output(result.var)) {
      return false;
    }
    duplicates_[result.var] = source->var;
    calls_.erase(source->var);
    return true;
  }

  // A clamp between two tensors that are encoded alike only narrows the limits of the call before it.
  bool fold_clamp(const Node& node, const Tail& tail) {
    const std::optional<Quantized> source = clamp_bounds(node) ? common_source(node.args[0]) : std::nullopt;
    const auto call = source ? calls_.find(source->var) : calls_.end();
    if (call == calls_.end() || !tail.moves.empty() || !is_encoded_alike(*source, tail.result) ||
        uses_.read_count(source->var) != 1 || readers_[node.args[0].var].size() != 1 ||
        uses_.is_output(node.args[0].var) || uses_.is_output(tail.result.var) ||
        graph_.type(source->var) != graph_.type(tail.result.var))
      return false;
    narrow_result(nodes_[call->second], tail.result.low, tail.result.high);
    duplicates_[tail.result.var] = source->var;
    calls_.erase(call);  // Its result has other readers now.
    absorb(tail);
    return true;
  }

  void absorb(const Tail& tail) {
    for (const NodeId index : tail.absorbed) {
      stand_ins_[result_of(old_[index])] = lookup(stand_ins_, old_[index].args[0].var);
      old_[index] = {};
      is_replaced_[index] = true;
    }
    stand_ins_.erase(tail.result.var);
  }

  bool compute_on_integers(NodeId start) {
    const Node node = old_[start];
    bool reads_integers = false;
    for_each_read(node, [&](VarId id) { reads_integers |= sources_.count(id) > 0; });
    const std::optional<Tail> tail = reads_integers ? find_tail(start) : std::nullopt;
    if (!tail) return false;
    if (drop_round_trip(node, tail->result) || fold_clamp(node, *tail)) return true;
    std::optional<Node> call = integer_call(graph_, uses_, sources_, node, tail->result);
    if (!call) return false;

    // The quantize node's result is written by the last move, or by the call if there is none.
    const VarId last = tail->result.var;
    VarId integers = tail->moves.empty() ? last : add_twin(result_of(node), last);
    call->args.back().var = integers;
    calls_[integers] = nodes_.size();
    nodes_.push_back(std::move(*call));
    stand_ins_[result_of(node)] = integers;
    for (const NodeId index : tail->moves) {
      const VarId real = result_of(old_[index]);
      const VarId twin = index == tail->moves.back() ? last : add_twin(real, last);
      old_[index] = writing(old_[index], twin);
      old_[index].args[0].var = std::exchange(integers, twin);
      stand_ins_[real] = twin;
      is_replaced_[index] = true;
    }
    absorb(*tail);
    return true;
  }

  Graph& graph_;
  const Uses uses_;
  std::vector<Node> old_;
  std::vector<Node> nodes_;
  std::vector<std::vector<NodeId>> readers_;  // Of a variable's elements.
  std::vector<bool> is_replaced_;             // By what `old_` now holds, which may be nothing.
  Sources sources_;
  std::unordered_map<VarId, size_t> calls_;  // The place in `nodes_` of the integer call that makes a tensor.
  Names stand_ins_;   // An 8-bit tensor of the same shape as a float one, which may be gone.
  Names duplicates_;  // An earlier tensor with the same integers.
};

}  // namespace

Status fold_quantization(Graph& graph, Workshop& /*workshop*/) {
  Rewriter(graph).run();
  return Status::Ok;
}

}  // namespace wick::opt
