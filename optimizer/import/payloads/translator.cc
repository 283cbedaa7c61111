#include "optimizer/import/payloads/translator.h"

#include <algorithm>
#include <cfloat>

#include "backends/xnnpack/payload/kinds.h"
#include "backends/xnnpack/payload/watch.h"
#include "kernels/dot/integer_loops.h"
#include "kernels/integer/fixed_point.h"
#include "optimizer/import/payloads/float_nodes.h"
#include "optimizer/import/payloads/sub_delegate.h"
#include "optimizer/ir/conversions.h"
#include "optimizer/ir/fused_layers.h"

namespace wick::opt {
namespace {

// A linear layer that quantizes its input as it runs, and that wick has a kernel for.
bool is_dynamic_dot(const xnn::Graph& payload, const xnn::Node& node) {
  if (node.kind != xnn::NodeKind::FullyConnected || node.flags != 0 ||
      !xnn::is_dynamically_quantized(payload, node))
    return false;
  const xnn::Value& weights = payload.values[node.inputs[1]];
  if (payload.values[node.inputs[0]].quantization.nonbatch_dims != 1 ||
      !xnn::is_float(payload.values[node.output].type) || weights.role != xnn::Role::Constant ||
      weights.shape.rank() != 2 || weights.shape.numel() == 0 || weights.quantization.channel_dim != 0)
    return false;
  const auto terms = static_cast<uint64_t>(weights.shape[1]);
  switch (weights.type) {
    case xnn::Type::QCInt4:
    case xnn::Type::QBInt4: return terms % dot::kNibbleBlock == 0;
    case xnn::Type::QInt8: return weights.quantization.zero_point == 0 && terms <= integer::kMaxProducts;
    case xnn::Type::QCInt8: return terms <= integer::kMaxProducts;
    default: return false;
  }
}

// wick's kernels take neither uint8 weights nor transposed filters in integers.
bool stays_in_integers(const xnn::Graph& payload, const xnn::Node& node) {
  if (!xnn::has_filter(node.kind)) return true;
  const xnn::Value& weights = payload.values[node.inputs[1]];
  return node.kind != xnn::NodeKind::TransposedConv && (node.flags & xnn::kTransposed) == 0 &&
         xnn::is_int8(payload.values[node.inputs[0]].type) && weights.role == xnn::Role::Constant &&
         (weights.type == xnn::Type::QCInt8 ||
          (weights.type == xnn::Type::QInt8 && weights.quantization.zero_point == 0));
}

class Translator {
 public:
  Translator(Graph& graph, const xnn::Graph& payload, const Target& target, PayloadConstants& constants)
      : payload_(payload),
        target_(target),
        values_(graph, payload, constants),
        sub_delegate_(values_),
        unquantized_(payload.values.size(), xnn::kNoId),
        last_read_(payload.values.size()) {
    for (size_t index = 0; index < payload.nodes.size(); ++index) {
      const xnn::Node& node = payload.nodes[index];
      if (type_of(node.output) == xnn::Type::QDInt8) unquantized_[node.output] = node.inputs[0];
      for (const xnn::Id id : node.inputs)
        last_read_[unquantized_[id] != xnn::kNoId ? unquantized_[id] : id] = index;
    }
  }

  bool run(const Node& delegate, std::vector<Node>& nodes) {
    values_.bind_inputs(delegate);
    for (; next_ < payload_.nodes.size() && !values_.has_failed(); ++next_) translate(payload_.nodes[next_]);
    if (!values_.has_failed()) close_sub_delegate();
    if (!values_.has_failed()) values_.write_outputs(delegate);
    if (values_.has_failed()) return false;
    std::move(values_.nodes().begin(), values_.nodes().end(), std::back_inserter(nodes));
    return true;
  }

 private:
  xnn::Type type_of(xnn::Id id) const { return payload_.values[id].type; }

  bool has_integer_activation(const xnn::Node& node) const {
    const auto is_integer = [&](xnn::Id id) {
      const bool is_weights = id != node.inputs[0] && xnn::has_filter(node.kind) && values_.is_constant(id);
      return !is_weights && (xnn::is_int8(type_of(id)) || type_of(id) == xnn::Type::Int32);
    };
    return is_integer(node.output) || std::any_of(node.inputs.begin(), node.inputs.end(), is_integer);
  }

  void close_sub_delegate() {
    sub_delegate_.close(
        [&](xnn::Id id) { return last_read_[id] >= next_ || payload_.values[id].role == xnn::Role::Output; });
  }

  void translate(const xnn::Node& original) {
    values_.infer_shape(original);
    // Each layer that reads such a value quantizes the floats for itself.
    if (values_.has_failed() || type_of(original.output) == xnn::Type::QDInt8) return;
    xnn::Node node = original;
    const xnn::Id x = original.inputs[0];
    const bool is_dynamic = unquantized_[x] != xnn::kNoId;
    for (xnn::Id& id : node.inputs) id = unquantized_[id] != xnn::kNoId ? unquantized_[id] : id;
    if (has_integer_activation(node))
      return is_dynamic ? values_.fail() : translate_integers(std::move(node));

    const bool keeps_weights = target_.has_xnnpack && xnn::has_filter(node.kind) &&
                               xnn::is_quantized(payload_, original) && stays_as_float32_layer(original);
    if (keeps_weights || reads_sub_delegate(node)) close_sub_delegate();
    if (values_.has_failed()) return;
    if (target_.fuses_integers && is_dynamic_dot(payload_, original) &&
        succeeds([&] { raise_dynamic_dot(node); }))
      return;
    if (keeps_weights) return keep_layer(std::move(node), is_dynamic ? &payload_.values[x] : nullptr);
    const bool is_by_row = is_dynamic && node.kind == xnn::NodeKind::FullyConnected &&
                           payload_.values[x].quantization.nonbatch_dims == 1;
    if (is_by_row || (is_dynamic && !target_.has_xnnpack)) {
      values_.hold(x, rounded(std::exchange(node.inputs[0], x), is_by_row ? Scales::Row : Scales::Tensor));
      if (!values_.has_failed()) lift_float_node(values_, node);
    } else if (!succeeds([&] { lift_float_node(values_, node); })) {
      sub_delegate_.add(std::move(node));
    }
  }

  bool reads_sub_delegate(const xnn::Node& node) const {
    return std::any_of(node.inputs.begin(), node.inputs.end(),
                       [&](xnn::Id id) { return sub_delegate_.makes(id); });
  }

  // As in a plain export: dequantize, the float operator, and quantize. The passes take it from there.
  void translate_integers(xnn::Node node) {
    const bool is_better_off =
        !target_.has_xnnpack || (target_.fuses_integers && stays_in_integers(payload_, node));
    if (is_better_off && node.indices == xnn::kNoId) {
      if (reads_sub_delegate(node)) close_sub_delegate();
      if (values_.has_failed() || succeeds([&] { lift_float_node(values_, node); })) return;
    }
    sub_delegate_.add(std::move(node));
  }

  // To int8 steps, for a layer that then runs in float.
  Held rounded(xnn::Id id, Scales scales) {
    const DimOrder order = c_order(values_.rank(id));
    const VarId reals = values_.get(id, order, DType::Float32);
    const TensorType type = values_.graph().type(reals);
    std::vector<int32_t> rows = scales == Scales::Row ? type.sizes : std::vector{1};
    if (!rows.empty()) rows.back() = 1;
    const bool rows_vary = type.dynamic && scales == Scales::Row;
    const RoundingTensors tensors{reals, values_.add_temporary(DType::Float64, rows, rows_vary),
                                  values_.add_temporary(DType::Int64, rows, rows_vary),
                                  values_.add_temporary(DType::Int8, type.sizes, type.dynamic),
                                  values_.add_temporary(DType::Float32, type.sizes, type.dynamic)};
    for (Node& node : rounding_calls(tensors, scales)) values_.append(std::move(node));
    return {tensors.rounded, order};
  }

  template <class Step>
  bool succeeds(const Step& step) {
    const size_t count = values_.nodes().size();
    step();
    if (!values_.has_failed()) return true;
    values_.go_back_to(count);
    return false;
  }

  // Whether the layer is exact in the form that keep_layer() gives it.
  bool stays_as_float32_layer(xnn::Node layer) const {
    xnn::Graph trial;
    for (xnn::Id& id : layer.inputs) id = trial.add(payload_.values[id]);
    if (xnn::is_float(trial.values[0].type)) trial.values[0].type = xnn::Type::F32;
    layer.output = trial.add(xnn::internal(xnn::Type::F32, values_.shape(layer.output)));
    layer.range = {};
    return xnn::is_exact(trial, layer, target_.trust);
  }

  // A delegate of its own has the layer's input and result as its arguments, so a Watch can see them.
  void keep_layer(xnn::Node layer, const xnn::Value* quantized) {
    const xnn::Id result = layer.output;
    const xnn::Range range = quantized != nullptr ? xnn::Range() : std::exchange(layer.range, {});
    sub_delegate_.add_float_layer(std::move(layer), quantized);
    sub_delegate_.close([](xnn::Id /*id*/) { return true; });
    hold_float32(result, values_.held(result), range);
  }

  void hold_float32(xnn::Id id, const Held& floats, xnn::Range range) {
    const Held clamped = clamp_to_range(values_, floats, range);
    values_.hold(id, {values_.cast(clamped.var, dtype_for(type_of(id))), clamped.order});
  }

  void raise_dynamic_dot(const xnn::Node& node) {
    const auto floats = [&](xnn::Id id) {
      return values_.get(id, c_order(values_.rank(id)), DType::Float32);
    };
    const xnn::Value& weights = payload_.values[node.inputs[1]];
    const bool has_nibbles = xnn::bits_of(weights.type) == 4;
    std::vector<int32_t> sizes = values_.sizes_in(weights.shape, c_order(2));
    sizes[1] /= has_nibbles ? 2 : 1;
    const DimOrder order = c_order(values_.rank(node.output));
    FusedLayer layer{FusedLayer::Kind::DynamicDot, floats(node.inputs[0])};
    layer.out = values_.add_temporary(DType::Float32, values_.sizes_in(values_.shape(node.output), order),
                                      values_.graph().type(layer.input).dynamic);
    layer.last.weights =
        values_.stored(weights.data, TensorType::in_c_order(has_nibbles ? DType::UInt8 : DType::Int8, sizes));
    if (node.inputs.size() > 2) layer.last.bias = floats(node.inputs[2]);
    layer.dynamic = {values_.scales_of(weights), true, FLT_EPSILON};
    values_.append(call_of(layer));
    hold_float32(node.output, {layer.out, order}, node.range);
  }

  const xnn::Graph& payload_;
  const Target& target_;
  PayloadValues values_;
  SubDelegate sub_delegate_;
  std::vector<xnn::Id> unquantized_;  // What each QDInt8 value is made from.
  std::vector<size_t> last_read_;     // The index of a node.
  size_t next_ = 0;
};

}  // namespace

bool has_layer_to_fuse(const xnn::Graph& payload, const Target& target) {
  return target.fuses_integers &&
         std::any_of(payload.nodes.begin(), payload.nodes.end(), [&](const xnn::Node& node) {
           return is_dynamic_dot(payload, node) ||
                  (xnn::has_filter(node.kind) && stays_in_integers(payload, node));
         });
}

bool gains_from_lifting(const xnn::Graph& payload, const Target& target) {
  // Float layers are lifted even where they are exact, as the fused operators are faster.
  return !target.has_xnnpack ||
         std::none_of(payload.nodes.begin(), payload.nodes.end(),
                      [&](const xnn::Node& node) { return xnn::is_quantized(payload, node); }) ||
         !xnn::is_exact(payload, std::min(target.trust, xnn::Trust::IntegerWeights)) ||
         has_layer_to_fuse(payload, target);
}

bool translate_payload(Graph& graph, const Node& delegate, const xnn::Graph& payload, const Target& target,
                       PayloadConstants& constants, std::vector<Node>& nodes) {
  return Translator(graph, payload, target, constants).run(delegate, nodes);
}

}  // namespace wick::opt
