// Each node that is not native gets the cheapest change that makes it so. The last resort is to
// compute it in float32 between converts, which works for all.
#include <algorithm>
#include <cfloat>
#include <unordered_map>
#include <utility>

#include "backends/xnnpack/payload/constants.h"
#include "backends/xnnpack/payload/kinds.h"
#include "backends/xnnpack/run/rewrite.h"

namespace wick::xnn {
namespace {

class Lowering {
 public:
  Lowering(Graph& graph, Cpu cpu, Budget& budget, Diagnostic& diag)
      : graph_(graph), cpu_(cpu), budget_(budget), diag_(diag) {}

  /// Once the budget has run out, constants are left as they are, and the graph is of no use.
  Status status() const { return status_; }

  void lower(Node node) {
    handle_ = node.debug_handle;
    if (has_bias_to_add_apart(node)) return add_bias_apart(std::move(node));
    const Id result = node.output;
    if (!is_native(graph_, node, cpu_)) make_native(node);
    if (value(result).type == Type::QDInt8) unquantized_[result] = node.inputs[0];
    const Id computed = node.output;
    graph_.nodes.push_back(std::move(node));
    if (computed == result) return;
    convert(computed, result);
    // The next node in float32 need not round to 16 bits and back.
    if (is_float(value(result).type)) as_float_[result] = computed;
  }

 private:
  const Value& value(Id id) const { return graph_.values[id]; }

  bool can_convert(Id id, size_t element_bytes) {
    const uint64_t bytes = static_cast<uint64_t>(value(id).shape.numel()) * element_bytes;
    if (status_ == Status::Ok) status_ = budget_.take(bytes, "a constant in another type", diag_);
    return status_ == Status::Ok;
  }

  // Without its bias, a layer of float inputs can keep its weights quantized.
  bool has_bias_to_add_apart(const Node& node) const {
    return node.kind == NodeKind::FullyConnected && node.inputs.size() == 3 &&
           value(node.inputs[0]).type == Type::F32 && is_per_channel(value(node.inputs[1]).type) &&
           value(node.inputs[2]).shape.rank() == 1 && value(node.inputs[2]).role == Role::Constant;
  }

  void add_bias_apart(Node product) {
    Node sum = split_off_bias(graph_, product);
    lower(std::move(product));
    lower(std::move(sum));
  }

  void make_native(Node& node) {
    if (has_filter(node.kind)) {
      adapt_integer_weights(node);
      if (is_native(graph_, node, cpu_)) return;
      for (size_t i = 1; i < node.inputs.size(); ++i) {
        if (is_float(value(node.inputs[i]).type)) node.inputs[i] = as_float(node.inputs[i]);
      }
      if (is_native(graph_, node, cpu_)) return;
    }
    if (node.kind != NodeKind::Convert && value(node.output).type != Type::F32) {
      node.output = graph_.add(internal(Type::F32, value(node.output).shape));
    }
    // In order, so that quantized weights stay as they are if float activations are enough.
    for (size_t i = 0; i < node.inputs.size() && !is_native(graph_, node, cpu_); ++i) {
      node.inputs[i] = as_float(node.inputs[i]);
    }
  }

  void adapt_integer_weights(Node& node) {
    const bool is_static = is_int8(value(node.inputs[0]).type);
    const Value& filter = value(node.inputs[1]);
    if (filter.type == Type::QCInt4 && (is_static || node.flags != 0 || filter.shape[1] % 2 != 0) &&
        can_convert(node.inputs[1], 1)) {
      node.inputs[1] = graph_.add(to_int8(filter));
    }
    if (is_static && node.inputs.size() > 2) retype_bias(node);
  }

  // An integer bias is in units of the input's scale times the filter's, whatever it declares, and
  // XNNPACK wants it quantized the way the filter is.
  void retype_bias(Node& node) {
    const Value& filter = value(node.inputs[1]);
    Value bias = value(node.inputs[2]);
    const bool per_channel = is_per_channel(filter.type) &&
                             filter.quantization.channel_dim == output_channel_dim(node.kind, node.flags) &&
                             filter.shape[filter.quantization.channel_dim] == bias.shape.numel();
    if ((bias.type != Type::QInt32 && bias.type != Type::QCInt32) || !(per_channel || is_int8(filter.type)))
      return;
    if (scale_count(filter) == 0 || !can_convert(node.inputs[2], sizeof(float))) return;
    std::vector<float> scales(scale_count(filter));
    for (size_t i = 0; i < scales.size(); ++i) {
      scales[i] =
          std::clamp(value(node.inputs[0]).quantization.scale * scale_at(filter, i), FLT_MIN, FLT_MAX);
    }
    bias.type = per_channel ? Type::QCInt32 : Type::QInt32;
    bias.shape = {bias.shape.numel()};
    bias.quantization = {};
    bias.quantization.scale = scales[0];
    bias.quantization.scales = Data::copy(scales);
    node.inputs[2] = graph_.add(std::move(bias));
  }

  void convert(Id from, Id to) { graph_.add(NodeKind::Convert, {from}, to).debug_handle = handle_; }

  Id as_float(Id id) {
    if (value(id).type == Type::QDInt8) id = unquantized_[id];
    if (value(id).type == Type::F32) return id;
    const auto [entry, is_new] = as_float_.try_emplace(id);
    if (is_new && value(id).role == Role::Constant) {
      entry->second = can_convert(id, sizeof(float)) ? graph_.add(to_float32(value(id))) : id;
    } else if (is_new) {
      entry->second = graph_.add(internal(Type::F32, value(id).shape));
      convert(id, entry->second);
    }
    return entry->second;
  }

  Graph& graph_;
  Cpu cpu_;
  Budget& budget_;
  Diagnostic& diag_;
  Status status_ = Status::Ok;
  uint32_t handle_ = 0;
  std::unordered_map<Id, Id> as_float_;
  std::unordered_map<Id, Id> unquantized_;  // What each QDInt8 value was made from.
};

}  // namespace

Status lower_types(Graph& graph, Cpu cpu, Budget& budget, Diagnostic& diag) {
  Lowering lowering(graph, cpu, budget, diag);
  for (Node& node : std::exchange(graph.nodes, {})) {
    lowering.lower(std::move(node));
    WICK_TRY(lowering.status());
  }
  return Status::Ok;
}

}  // namespace wick::xnn
