#include <algorithm>
#include <unordered_map>

#include "kernels/integer/fixed_point.h"
#include "optimizer/ir/encodings.h"
#include "optimizer/ir/fused_layers.h"
#include "optimizer/passes/passes.h"

namespace wick::opt {
namespace {

class Raiser {
 public:
  explicit Raiser(Graph& graph) : graph_(graph), uses_(graph) {}

  void run() {
    for (const Node& node : graph_.nodes) {
      const std::optional<Dot> dot = dot_of(node);
      if (!dot || !uses_.is_pure(node) || !raise(*dot)) nodes_.push_back(node);
    }
    graph_.nodes = std::move(nodes_);
  }

 private:
  bool are_usable(const Weights& weights, const Dot& dot) const {
    const Var& stored = graph_.vars[weights.stored];
    if (!weights.is_quantized() || weights.is_transposed != dot.is_by_columns ||
        (weights.scales.size() > 1 && weights.axis != 0) || !stored.is_known() || stored.type.rank() != 2 ||
        !stored.type.is_contiguous() || stored.type.numel() == 0)
      return false;
    return static_cast<size_t>(stored.type.sizes[1]) <= integer::kMaxProducts &&
           (dot.bias == kNoVar ||
            graph_.type(dot.bias) == TensorType::in_c_order(DType::Float32, {stored.type.sizes[0]}));
  }

  // A linear layer flattens its leading dimensions after the quantization.
  const Node* flattening_of(VarId input) const {
    const NodeId producer = uses_.producer(input);
    const Node* view = producer != kNoNode ? &graph_.nodes[producer] : nullptr;
    if (view == nullptr || !view->is_view() || view->args[1].members.empty()) return nullptr;
    const TensorType& base = graph_.type(view->args[0].var);
    return base.rank() > 0 && view->args[1].members.back().as_int() == base.sizes.back() ? view : nullptr;
  }

  bool raise(const Dot& dot) {
    const std::optional<Weights> weights = find_weights(graph_, uses_, dot.weights);
    if (!weights || !are_usable(*weights, dot)) return false;
    const Node* view = flattening_of(dot.input);
    const VarId operand = view != nullptr ? view->args[0].var : dot.input;
    const std::optional<Rounded> rounded = find_rounded(graph_, uses_, operand);
    if (!rounded || graph_.type(rounded->source) != graph_.type(operand) ||
        graph_.type(dot.out).dtype != DType::Float32 ||
        !(rounded->least_scale >= 0x1p-126 && rounded->least_scale <= 1))
      return false;
    FusedLayer layer{FusedLayer::Kind::DynamicDot, rounded->source, dot.out, {weights->stored, 0, dot.bias}};
    layer.dynamic = {scales_of(*weights), rounded->scales == Scales::Row, rounded->least_scale};
    if (view != nullptr) {
      layer.input = graph_.add_temporary(TensorType(graph_.type(dot.input)));
      nodes_.push_back(Node::view(rounded->source, view->args[1], layer.input));
    }
    nodes_.push_back(call_of(layer));
    return true;
  }

  VarId scales_of(const Weights& weights) {
    VarId& made = scales_.try_emplace(weights.stored, kNoVar).first->second;
    if (made == kNoVar || floats_of(graph_.vars[made]) != weights.scales) {
      made = graph_.add_constant(
          TensorType::in_c_order(DType::Float32, {static_cast<int32_t>(weights.scales.size())}),
          Data::copy(weights.scales));
    }
    return made;
  }

  Graph& graph_;
  const Uses uses_;
  std::vector<Node> nodes_;
  std::unordered_map<VarId, VarId> scales_;  // By the weights.
};

}  // namespace

Status raise_dynamic_layers(Graph& graph, Workshop& /*workshop*/) {
  Raiser(graph).run();
  return Status::Ok;
}

}  // namespace wick::opt
