#include "optimizer/lower/delegation/selection.h"

#include <algorithm>

#include "backends/xnnpack/payload/kinds.h"
#include "optimizer/lower/delegation/subgraph_builder.h"

namespace wick::opt {
namespace {

using Op = xnn::NodeKind;

class Selector {
 public:
  Selector(Graph& graph, const Uses& uses, const Options& options)
      : graph_(graph), uses_(uses), options_(options), choices_(graph.nodes.size()) {}

  std::vector<Choice> run() && {
    for (size_t i = 0; i < choices_.size(); ++i) {
      Node& node = graph_.nodes[i];
      if (node.kind != NodeKind::Kernel || !options_.target.has_xnnpack) continue;
      std::optional<Candidate> candidate = find_candidate(graph_, uses_, node, node.reason);
      if (!candidate) continue;
      node.reason = objection_to(*candidate, xnn::Trust::Everything);  // It may yet become an int8 node.
      if (!node.reason.empty()) continue;
      std::optional<Candidate> quantized = with_dynamic_scales(*candidate);
      if (quantized) quantized->stands_alone = options_.target.trust != xnn::Trust::Everything;
      choices_[i].candidate = std::move(quantized && is_accepted(*quantized) ? quantized : candidate);
    }
    for (Choice& choice : choices_) {
      if (!choice.candidate || choice.is_absorbed) continue;
      // ExecuTorch's own kernels are slow enough for everything to pay.
      choice.candidate->pays |= !options_.target.has_wick;
      if (!fuse_quantization(*choice.candidate) && choice.candidate->pays) fuse_activation(*choice.candidate);
    }
    if (options_.target.trust != xnn::Trust::Everything) drop_float_nodes();
    absorb_unread();
    return std::move(choices_);
  }

 private:
  // If the input is rounded at run time, the same layer on the float tensor, which XNNPACK then quantizes.
  std::optional<Candidate> with_dynamic_scales(Candidate layer) const {
    if (!layer.filter || !layer.filter->is_quantized() || layer.filter->axis != 0) return std::nullopt;
    VarId input = layer.inputs[0];
    const TensorType& type = graph_.type(input);
    const bool is_matrix = layer.node.kind == Op::FullyConnected &&
                           (layer.node.flags & xnn::kTransposed) == 0 && type.rank() == 2;
    // XNNPACK would give each image of a batch its own scale.
    const bool is_one_image = layer.node.kind == Op::Conv && type.sizes[0] == 1;
    if (!is_matrix && !is_one_image) return std::nullopt;
    // A linear layer flattens its leading dimensions after the quantization. That the rows stay as they
    // are shows only in a size that is not computed.
    const NodeId producer = uses_.producer(input);
    if (is_matrix && producer != kNoNode && graph_.nodes[producer].is("executorch_prim::et_view.default")) {
      const std::vector<Argument>& args = graph_.nodes[producer].args;
      input = args[0].var;
      const TensorType& base = graph_.type(input);
      if (base.rank() == 0 || args[1].members.size() != 2 || args[1].members[1].as_int() != base.sizes.back())
        return std::nullopt;
    }
    const std::optional<Rounded> rounded = find_rounded(graph_, uses_, input);
    if (!rounded || (is_one_image && rounded->scales == Scales::Row)) return std::nullopt;
    layer.inputs[0] = rounded->source;
    layer.dynamic_scales = is_matrix && type.sizes[0] == 1 ? Scales::Row : rounded->scales;
    layer.pays = true;
    return layer;
  }

  // Builds the node without its weights, and asks the backend. Empty if all is well.
  std::string objection_to(const Candidate& candidate, xnn::Trust trust) {
    if (candidate.filter && !candidate.pays && options_.target.has_wick)
      return "it is too small to pay for a delegate";
    char text[256];
    Diagnostic diag(text);
    Workshop workshop(options_, diag);
    ConstantMaker constants(graph_, uses_, workshop, true);
    SubgraphBuilder builder(graph_, constants);
    if (builder.add(candidate, 0) != Status::Ok) return text;
    const xnn::Graph& subgraph = builder.subgraph();
    for (const xnn::Node& node : subgraph.nodes) {
      if (xnn::check_node(subgraph, node, diag) != Status::Ok)
        return std::string("XNNPACK refuses it: ") + text;
      if (!xnn::runs_in_executorch(subgraph, node)) return "XNNPACK has no kernel for these sizes or scales";
    }
    const auto is_too_large = [](const xnn::Value& value) { return value.shape.numel() > INT32_MAX; };
    if (std::any_of(subgraph.values.begin(), subgraph.values.end(), is_too_large))
      return "a tensor can pass 2^31 elements";
    // Its XNNPACK turns a 1 x 1 convolution into a fully connected node, which has a scale for each row.
    if (!options_.target.has_wick && candidate.dynamic_scales == Scales::Tensor)
      return "ExecuTorch would choose other scales";
    if (!options_.target.has_wick && !has_common_orders(candidate))
      return "ExecuTorch's delegate does not take its dim order";
    builder.add_output(candidate.output);
    return xnn::is_exact(subgraph, trust) ? "" : "XNNPACK would mistreat a NaN or an infinity";
  }

  bool is_accepted(const Candidate& candidate) {
    return objection_to(candidate, options_.target.trust).empty();
  }

  void drop_float_nodes() {
    for (size_t i = 0; i < choices_.size(); ++i) {
      std::optional<Candidate>& candidate = choices_[i].candidate;
      if (!candidate || choices_[i].is_absorbed || candidate->node.kind == Op::Convert) continue;
      std::string& reason = graph_.nodes[i].reason;
      reason =
          candidate->pays ? objection_to(*candidate, options_.target.trust) : "wick's own kernel is as fast";
      if (!reason.empty()) candidate.reset();
    }
  }

  bool has_common_orders(const Candidate& candidate) const {
    const auto is_common = [&](VarId id) {
      const DimOrder& order = graph_.type(id).dim_order;
      return graph_.vars[id].role == Role::Constant || std::is_sorted(order.begin(), order.end()) ||
             order == channels_last();
    };
    return is_common(candidate.output) &&
           std::all_of(candidate.inputs.begin(), candidate.inputs.end(), is_common);
  }

  Choice* choice_at(NodeId index, Op kind) {
    if (index == kNoNode) return nullptr;
    Choice& choice = choices_[index];
    return choice.candidate && !choice.is_absorbed && choice.candidate->node.kind == kind ? &choice : nullptr;
  }

  // The Clamp that alone reads the candidate's result, if the candidate can do its work.
  Choice* fusable_clamp(const Candidate& candidate) {
    const bool has_room = xnn::info_of(candidate.node.kind).has_range && candidate.node.range.is_everything();
    Choice* clamp = has_room ? choice_at(uses_.sole_reader(candidate.output), Op::Clamp) : nullptr;
    return clamp != nullptr && clamp->candidate->inputs[0] == candidate.output ? clamp : nullptr;
  }

  static void take_over(Candidate& candidate, const Choice& clamp) {
    candidate.node.range = clamp.candidate->node.range;
    candidate.output = clamp.candidate->output;
  }

  void fuse_activation(Candidate& candidate) {
    Choice* clamp = fusable_clamp(candidate);
    if (clamp == nullptr) return;
    Candidate fused = candidate;
    take_over(fused, *clamp);
    if (!is_accepted(fused)) return;
    candidate = std::move(fused);
    clamp->is_absorbed = true;
  }

  // Turns dequantize -> operator [-> clamp] -> quantize into the operator on integers.
  bool fuse_quantization(Candidate& candidate) {
    if (candidate.node.kind == Op::Convert || candidate.dynamic_scales ||
        (candidate.filter && !candidate.filter->is_quantized()))
      return false;
    Candidate fused = candidate;
    for (VarId& input : fused.inputs) {
      // A dequantize that is still a candidate has an encoding. One of a constant is not, and stays.
      const Choice* dequantize = choice_at(uses_.producer(input), Op::Convert);
      if (dequantize == nullptr || uses_.is_mutable(dequantize->candidate->inputs[0])) return false;
      input = dequantize->candidate->inputs[0];
    }
    Choice* clamp = fusable_clamp(fused);
    if (clamp != nullptr) take_over(fused, *clamp);
    Choice* quantize = choice_at(uses_.sole_reader(fused.output), Op::Convert);
    if (quantize == nullptr) return false;
    fused.output = quantize->candidate->output;
    fused.pays = true;
    if (!is_accepted(fused)) return false;
    candidate = std::move(fused);
    quantize->is_absorbed = true;
    for (const VarId input : candidate.inputs) {
      if (Choice* source = choice_at(uses_.producer(input), Op::Convert)) source->candidate->pays = true;
    }
    if (clamp != nullptr) clamp->is_absorbed = true;
    return true;
  }

  // The dequantize and transpose nodes that fusing has left without a reader. A candidate that does
  // not pay may yet stay a kernel, but then it reads the same variables.
  void absorb_unread() {
    std::vector<bool> is_read(graph_.vars.size());
    for (size_t i = choices_.size(); i-- > 0;) {
      const Node& node = graph_.nodes[i];
      Choice& choice = choices_[i];
      bool is_needed = !uses_.is_pure(node);
      const auto note = [&](VarId id) { is_needed = is_needed || is_read[id] || uses_.is_output(id); };
      choice.candidate ? note(choice.candidate->output) : for_each_write(node, note);
      choice.is_absorbed = choice.is_absorbed || !is_needed;
      if (!choice.is_absorbed) for_each_chosen_read(node, choice, [&](VarId id) { is_read[id] = true; });
    }
  }

  Graph& graph_;
  const Uses& uses_;
  const Options& options_;
  std::vector<Choice> choices_;
};

}  // namespace

std::vector<Choice> select_candidates(Graph& graph, const Uses& uses, const Options& options) {
  return Selector(graph, uses, options).run();
}

}  // namespace wick::opt
