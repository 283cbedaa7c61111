#include "optimizer/lower/fusion/layer.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <unordered_set>

#include "kernels/core/compute.h"
#include "kernels/layers/images.h"
#include "optimizer/ir/encodings.h"
#include "optimizer/ir/patterns.h"
#include "optimizer/ir/sizes.h"

namespace wick::opt {
namespace {

bool suits_fused_operators(const Layer& layer, const Slide& axis) {
  const int64_t largest =
      std::max({axis.taps, axis.stride, axis.dilation, axis.pad_before, std::abs(axis.pad_after)});
  return largest <= (layer.is_depthwise ? layers::kMaxDepthwiseWindow : layers::kMaxWindow) &&
         (axis.dilation == 1 || !layer.is_transposed);
}

bool is_layers_dtype(DType dtype) {
  return dtype == DType::Float32 || dtype == DType::Float16 || dtype == DType::BFloat16;
}

class LayerFinder {
 public:
  explicit LayerFinder(const Matcher& matcher) : m_(matcher), activations_(find_activations(matcher)) {}

  std::optional<Layer> find(const Node& node) {
    Layer layer;
    layer.first = layer.product = layer.end = &node;
    const bool is_layer =
        m_.near(m_.index_of(node), node) != nullptr &&
        (read_convolution(node, layer) || read_linear(node, layer) || read_dynamic(node, layer));
    if (!is_layer) return std::nullopt;
    layer.out = node.sole_result();
    if (!has_expected_types(layer)) return std::nullopt;
    extend(layer);
    return layer;
  }

 private:
  const Var& var(VarId id) const { return m_.graph().vars[id]; }

  // Whether it has a number for each channel, `back` dimensions before its last.
  bool is_by_channel(VarId id, int32_t channels, size_t back = 0) const {
    const TensorType& type = m_.type(id);
    return var(id).is_known() && is_layers_dtype(type.dtype) && !type.dynamic && type.rank() > back &&
           type.sizes[type.rank() - 1 - back] == channels && type.numel() == static_cast<uint64_t>(channels);
  }

  bool read_weights(VarId filter, size_t rank, VarId bias, Layer& layer) const {
    const std::optional<Weights> found = find_weights(m_.graph(), m_.uses(), filter);
    if (!found || found->is_quantized() || !var(found->stored).is_known()) return false;
    const TensorType& type = m_.type(found->stored);
    if (type.dtype != m_.type(layer.input).dtype || type.rank() != rank || type.numel() == 0 ||
        type.numel() > INT32_MAX / 2)
      return false;
    layer.is_by_columns = layer.is_by_columns != found->is_transposed;
    const int64_t channels =
        layer.is_transposed ? type.sizes[1] * layer.groups : type.sizes[layer.is_by_columns ? 1 : 0];
    layer.last = {found->stored, static_cast<int32_t>(channels), bias};
    return bias == kNoVar || (is_by_channel(bias, layer.last.channels) && m_.type(bias).rank() <= 2);
  }

  bool read_linear(const Node& node, Layer& layer) const {
    const std::optional<Dot> dot = dot_of(node);
    if (!dot) return false;
    layer.input = dot->input;
    layer.is_by_columns = dot->is_by_columns;
    return read_weights(dot->weights, 2, dot->bias, layer);
  }

  // Such a layer has been raised earlier, with no epilogue but its bias.
  bool read_dynamic(const Node& node, Layer& layer) const {
    const std::optional<FusedLayer> raised = fused_layer_of(m_.graph(), node);
    if (!raised || raised->kind != Layer::Kind::DynamicDot || raised->residual != kNoVar ||
        raised->last.activation.clamps() || raised->last.activation.curve != dot::Curve::None)
      return false;
    static_cast<FusedLayer&>(layer) = *raised;
    return layer.last.bias == kNoVar || is_by_channel(layer.last.bias, layer.last.channels);
  }

  bool read_convolution(const Node& node, Layer& layer) const {
    const std::optional<Conv> conv = conv_of(m_.graph(), node);
    if (!conv) return false;
    layer.kind = Layer::Kind::Conv;
    layer.input = conv->input;
    layer.window = conv->window;
    layer.groups = conv->groups;
    layer.is_transposed = conv->is_transposed;
    if (!read_weights(conv->weights, 4, conv->bias, layer)) return false;
    const int64_t outputs_in_group = layer.last.channels / layer.groups;
    layer.is_depthwise = layer.groups > 1 && !layer.is_transposed && outputs_in_group == 1 &&
                         m_.type(conv->weights).sizes[1] == 1;
    // Each group has panels of its own, most of which would be empty.
    constexpr int64_t kFewestOutputs = 4;
    if (layer.groups > 1 && !layer.is_depthwise && outputs_in_group < kFewestOutputs) return false;
    for (size_t axis = 0; axis < layer.window.size(); ++axis) {
      layer.window[axis].pad_after -= conv->output_padding[axis];
      if (!suits_fused_operators(layer, layer.window[axis])) return false;
    }
    if (!layer.is_transposed) take_in_padding(layer);
    return true;
  }

  // aten::constant_pad_nd(input, [left, right, top, bottom, ...], value, out)
  void take_in_padding(Layer& layer) const {
    const Node* pad = m_.producer(layer.input, *layer.product);
    if (pad == nullptr || !pad->is("aten::constant_pad_nd.out") || pad->args[2].as_double() != 0) return;
    const std::optional<std::vector<int64_t>> pads = pad->args[1].as_ints();
    const TensorType& source = m_.type(pad->args[0].var);
    if (!pads || source.dtype != DType::Float32 || source.rank() != 4 || source.numel() == 0 ||
        m_.uses().read_count(layer.input) != 1) {
      return;
    }
    Window window = layer.window;
    for (size_t i = 0; i < pads->size(); ++i) {
      if ((*pads)[i] < 0 || (*pads)[i] > (i < 4 ? layers::kMaxWindow : 0)) return;
      Slide& axis = window[i < 2 ? 1 : 0];
      (i % 2 == 0 ? axis.pad_before : axis.pad_after) += (*pads)[i];
    }
    for (const Slide& axis : window) {
      // A dynamic image can be empty. The fused operators refuse it, even if its padding alone fills a
      // window.
      if (!suits_fused_operators(layer, axis) || (source.dynamic && axis.places(0) > 0)) return;
    }
    layer.window = std::move(window);
    layer.input = pad->args[0].var;
    layer.first = pad;
  }

  // Nothing has checked the shapes of a node that depends on data.
  bool has_expected_types(const Layer& layer) const {
    const TensorType& in = m_.type(layer.input);
    const TensorType& out = m_.type(layer.out);
    const bool has_rank = layer.is_linear() ? in.rank() > 0 : in.rank() == 4;
    return is_layers_dtype(in.dtype) && out.dtype == in.dtype && has_rank && in.rank() == out.rank() &&
           in.numel() > 0;
  }

  // The order is that of the fused operators: constants, residual, clamp, and curve or slopes.
  void extend(Layer& layer) {
    const Node* view = nullptr;
    bool is_activated = false;
    for (VarId result = layer.out;;) {
      const Node* next = m_.sole_reader(result, *layer.product);
      if (const Node* end = take_activation(layer, result)) {
        next = end;
        is_activated = true;
      } else if (next != nullptr && can_look_through(*next, layer, result)) {
        view = next;
        result = next->sole_result();
        continue;
      } else if (next == nullptr || is_activated ||
                 !(take_constant(layer, *next, result) || take_residual(layer, *next, result, view))) {
        return;
      }
      layer.end = next;
      layer.view = view;
      result = layer.out = next->sole_result();
    }
  }

  bool can_look_through(const Node& view, const Layer& layer, VarId result) const {
    return layer.is_linear() && view.is_view() && view.args[0].var == result &&
           m_.type(result).is_contiguous() && m_.type(view.sole_result()).is_contiguous() &&
           m_.type(layer.input).dynamic == m_.type(layer.product->sole_result()).dynamic;
  }

  // After a view, the last result is a view of the product too.
  bool can_end_at(const Node& node, const Layer& layer) const {
    const Var& out = var(node.sole_result());
    return m_.near(m_.index_of(node), *layer.product) != nullptr &&
           (!layer.is_linear() || (out.type.is_contiguous() &&
                                   (out.is_planned() || layer.product->sole_result() == node.args[0].var)));
  }

  const Node* take_activation(Layer& layer, VarId result) const {
    const auto found = activations_.find(result);
    if (found == activations_.end() || layer.has_slopes() || !can_end_at(*found->second.last, layer))
      return nullptr;
    const FoundActivation& next = found->second;
    if (!next.slope && next.slopes == kNoVar)
      return append_activation(layer.last.activation, next.activation) ? next.last : nullptr;
    const bool fits =
        !layer.is_depthwise && layer.kind != Layer::Kind::DynamicDot &&
        layer.last.activation.curve == dot::Curve::None &&
        (next.slope || (is_by_channel(next.slopes, layer.last.channels, layer.is_linear() ? 0 : 2) &&
                        (!layer.is_linear() || ends_in_channels(result, layer))));
    if (!fits) return nullptr;
    layer.slope = next.slope;
    layer.slopes = next.slopes;
    return next.last;
  }

  bool ends_in_channels(VarId result, const Layer& layer) const {
    const size_t rank = m_.type(result).rank();
    return result == layer.product->sole_result() ||
           (rank > 0 && m_.type(result).size(rank - 1) == Size{kNoVar, layer.last.channels});
  }

  // The kernel broadcasts a residual, but only in the shape of its own result. So with a view of sizes that
  // are not known, it is the input that takes on the view's shape.
  bool can_add_residual(const Layer& layer, VarId result) const {
    const VarId product = layer.product->sole_result();
    if (!m_.type(result).dynamic) return !m_.type(product).dynamic;
    return !layer.is_linear() || (m_.type(layer.input).is_contiguous() && m_.type(layer.input).dynamic &&
                                  ends_in_channels(result, layer));
  }

  // One number for each channel. Empty if the operand is anything else.
  std::vector<float> by_channel(const Argument& operand, const Layer& layer, VarId result) const {
    const auto channels = static_cast<size_t>(layer.last.channels);
    if (const std::optional<double> number = m_.number_in(operand))
      return std::vector(channels, scalar_as<float>(*number));
    const bool fits = operand.kind == Kind::Tensor &&
                      is_by_channel(operand.var, layer.last.channels, layer.is_linear() ? 0 : 2) &&
                      (!layer.is_linear() || ends_in_channels(result, layer));
    return fits ? floats_of(var(operand.var)) : std::vector<float>();
  }

  // Scaled weights are a copy, and none of them may overflow or become denormal for it.
  bool can_scale(const Layer& layer, const std::vector<float>& gains) const {
    const Var& weights = var(layer.last.weights);
    const auto is_modest = [](float x) {
      return x == 0 || (std::abs(x) >= 0x1p-30F && std::abs(x) <= 0x1p30F);
    };
    const auto is_small = [](float x) { return std::abs(x) <= 0x1p90F; };
    return layer.kind != Layer::Kind::DynamicDot && !layer.is_transposed &&
           weights.type.dtype == DType::Float32 && m_.uses().read_count(layer.last.weights) == 1 &&
           std::all_of(gains.begin(), gains.end(), is_modest) &&
           std::all_of(weights.elements<float>().begin(), weights.elements<float>().end(), is_small);
  }

  // A sum or a product with a constant for each channel, such as a frozen batch norm or a layer scale.
  bool take_constant(Layer& layer, const Node& node, VarId result) const {
    const bool scales = is_one_of(node, {"aten::mul.out", "aten::mul.Scalar_out"});
    if ((!scales && !is_plain_sum(node)) || layer.residual != kNoVar ||
        !m_.are_alike(result, node.sole_result()) || !can_end_at(node, layer))
      return false;
    const std::vector<float> numbers =
        by_channel(node.args[node.args[0].var == result ? 1 : 0], layer, result);
    if (numbers.empty()) return false;
    std::vector<float> gains = layer.gains;
    std::vector<float> shifts =
        layer.shifts.empty() && layer.last.bias != kNoVar ? floats_of(var(layer.last.bias)) : layer.shifts;
    shifts.resize(numbers.size());
    if (scales) gains.resize(numbers.size(), 1);
    for (size_t i = 0; i < numbers.size(); ++i) {
      shifts[i] = scales ? shifts[i] * numbers[i] : shifts[i] + numbers[i];
      if (scales) gains[i] *= numbers[i];
    }
    if (scales && !can_scale(layer, gains)) return false;
    layer.gains = std::move(gains);
    layer.shifts = std::move(shifts);
    return true;
  }

  bool take_residual(Layer& layer, const Node& sum, VarId result, const Node* view) {
    if (!is_plain_sum(sum) || layer.is_depthwise || layer.residual != kNoVar ||
        !m_.are_alike(result, sum.sole_result()) || !can_end_at(sum, layer) || sums_.count(&sum) > 0) {
      return false;
    }
    const VarId other = sum.args[sum.args[0].var == result ? 1 : 0].var;
    const TensorType& type = m_.type(other);
    // It may lack leading dimensions of size 1, as in a recurrent layer.
    const bool is_as_large =
        m_.are_alike(result, other) || (type.dtype == DType::Float32 && !type.dynamic &&
                                        !m_.type(result).dynamic && type.numel() == m_.type(result).numel());
    if (!is_as_large || !can_add_residual(layer, result) || (layer.is_linear() && !type.is_contiguous()))
      return false;
    layer.residual = other;
    if (m_.type(result).dynamic) layer.view_at_sum = view;
    sums_.insert(&sum);
    return true;
  }

  const Matcher& m_;
  std::unordered_map<VarId, FoundActivation> activations_;
  std::unordered_set<const Node*> sums_;  // Both operands of one can be layers.
};

}  // namespace

bool Layer::is_pointwise() const {
  const auto is_identity = [](const Slide& axis) {
    return axis.taps == 1 && axis.stride == 1 && axis.padded(0) == 0;
  };
  return kind == Kind::Conv && groups == 1 && !is_transposed && !has_slopes() &&
         std::all_of(window.begin(), window.end(), is_identity);
}

std::vector<Layer> find_layers(const Matcher& matcher) {
  LayerFinder finder(matcher);
  std::vector<Layer> layers;
  for (const Node& node : matcher.graph().nodes) {
    if (std::optional<Layer> layer = finder.find(node)) layers.push_back(std::move(*layer));
  }
  return layers;
}

}  // namespace wick::opt
