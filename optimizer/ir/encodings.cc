#include "optimizer/ir/encodings.h"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "kernels/core/dtypes.h"
#include "optimizer/ir/patterns.h"

namespace wick::opt {
namespace {

bool is_usable(float scale) { return scale > 0 && std::isnormal(scale); }

std::optional<Conversion> conversion_making(const Graph& graph, const Uses& uses, VarId id,
                                            Direction direction) {
  const NodeId producer = id != kNoVar ? uses.producer(id) : kNoNode;
  const auto conversion = producer != kNoNode ? conversion_of(graph.nodes[producer]) : std::nullopt;
  return conversion && conversion->direction == direction ? conversion : std::nullopt;
}

std::vector<float> floats_in(const Graph& graph, const Argument& argument) {
  if (const std::optional<double> number = argument.as_double()) return {static_cast<float>(*number)};
  const bool is_known = argument.kind == Kind::Tensor && graph.vars[argument.var].is_known() &&
                        is_numeric(graph.type(argument.var).dtype);
  return is_known ? floats_of(graph.vars[argument.var]) : std::vector<float>();
}

bool read_quantization(const Graph& graph, const Conversion& dequantize, Weights& weights) {
  if (dequantize.scales != Scales::Literal && dequantize.scales != Scales::Channel) return false;
  weights.stored = dequantize.integers;
  const TensorType& stored = graph.type(weights.stored);
  // Nothing has checked the shapes of a node with a computed argument.
  if (stored.sizes != graph.type(dequantize.reals).sizes) return false;
  weights.scales = floats_in(graph, *dequantize.scale);
  const std::vector<float> zero_points =
      dequantize.zero_point->is_none() ? std::vector<float>{0} : floats_in(graph, *dequantize.zero_point);
  if (dequantize.axis != nullptr) {
    const auto axis = dims_in(*dequantize.axis, stored.rank());
    if (!axis) return false;
    weights.axis = static_cast<size_t>(axis->front());
    if (weights.scales.size() != static_cast<size_t>(stored.sizes[weights.axis])) return false;
  }
  return stored.dtype == DType::Int8 && !weights.scales.empty() && !zero_points.empty() &&
         std::all_of(zero_points.begin(), zero_points.end(), [](float point) { return point == 0; }) &&
         std::all_of(weights.scales.begin(), weights.scales.end(), is_usable);
}

}  // namespace

std::optional<Quantized> quantized_side(const Graph& graph, const Node& node) {
  const std::optional<Conversion> conversion = conversion_of(node);
  if (!conversion || conversion->scales != Scales::Literal) return std::nullopt;
  const DType dtype = graph.type(conversion->integers).dtype;
  const auto scale = static_cast<float>(conversion->scale->as_double().value_or(0));
  if ((dtype != DType::Int8 && dtype != DType::UInt8) || !is_usable(scale)) return std::nullopt;
  const int64_t lowest = dtype == DType::Int8 ? INT8_MIN : 0;
  const int64_t levels[] = {conversion->zero_point->as_int().value_or(INT64_MAX),
                            conversion->low.value_or(INT64_MAX), conversion->high.value_or(INT64_MAX)};
  const auto fits = [&](int64_t level) { return level >= lowest && level <= lowest + UINT8_MAX; };
  const auto [zero_point, low, high] = levels;
  if (!std::all_of(std::begin(levels), std::end(levels), fits) || low > high) return std::nullopt;
  return Quantized{
      {scale, static_cast<int32_t>(zero_point), static_cast<int32_t>(low), static_cast<int32_t>(high)},
      conversion->integers};
}

void find_encodings(Graph& graph) {
  for (Var& var : graph.vars) var.type.encoding.reset();
  std::unordered_set<VarId> unusable;
  for (const Node& node : graph.nodes) {
    const std::optional<Conversion> conversion = conversion_of(node);
    if (!conversion || conversion->scales != Scales::Literal) continue;
    const std::optional<Quantized> side = quantized_side(graph, node);
    // Dequantizing takes no notice of the limits.
    if (side && (conversion->direction == Direction::Dequantize || side->high - side->low == UINT8_MAX)) {
      std::optional<Encoding>& known = graph.vars[side->var].type.encoding;
      if (!known) known = *side;
      if (known->scale == side->scale && known->zero_point == side->zero_point) continue;
    }
    unusable.insert(conversion->integers);
  }
  for (const VarId id : unusable) graph.vars[id].type.encoding.reset();
}

std::optional<Rounded> find_rounded(const Graph& graph, const Uses& uses, VarId operand) {
  const auto dequantize = conversion_making(graph, uses, operand, Direction::Dequantize);
  if (!dequantize) return std::nullopt;
  const auto quantize = conversion_making(graph, uses, dequantize->integers, Direction::Quantize);
  if (!quantize || quantize->scale->var == kNoVar) return std::nullopt;
  const NodeId chooser = uses.producer(quantize->scale->var);
  const auto choice = chooser != kNoNode ? scale_choice_of(graph.nodes[chooser]) : std::nullopt;
  if (!choice) return std::nullopt;
  const auto follows_choice = [&](const Conversion& conversion) {
    return conversion.scales == choice->scales && conversion.scale->var == choice->scale &&
           conversion.zero_point->var == choice->zero_point;
  };
  const VarId source = quantize->reals;
  const bool matches = choice->reals == source && follows_choice(*quantize) && follows_choice(*dequantize) &&
                       quantize->low == INT8_MIN && quantize->high == INT8_MAX;
  const bool is_float_value = graph.type(source).dtype == DType::Float32 && !uses.is_mutable(source) &&
                              graph.vars[source].role != Role::Constant;
  return matches && is_float_value ? std::optional(Rounded{source, choice->scales, choice->least_scale})
                                   : std::nullopt;
}

// A matrix of one row or one column, as in a layer with a single result, is transposed by a view.
static bool transposes(const Graph& graph, const Node& node) {
  if (!node.is_view()) return permutation_of(graph, node) == std::vector<int>{1, 0};
  const std::vector<int32_t>& from = graph.type(node.args[0].var).sizes;
  return from.size() == 2 && (from[0] == 1) != (from[1] == 1) &&
         graph.type(node.args.back().var).sizes == std::vector{from[1], from[0]};
}

std::optional<Weights> find_weights(const Graph& graph, const Uses& uses, VarId operand) {
  const DType dtype = graph.type(operand).dtype;
  if (!is_floating(dtype) || graph.type(operand).dynamic) return std::nullopt;
  Weights weights;
  weights.stored = operand;
  const NodeId producer = uses.producer(operand);
  if (producer != kNoNode && transposes(graph, graph.nodes[producer])) {
    weights.is_transposed = true;
    weights.stored = graph.nodes[producer].args[0].var;
  }
  if (graph.vars[weights.stored].role != Role::Constant) {
    const auto dequantize = conversion_making(graph, uses, weights.stored, Direction::Dequantize);
    if (!dequantize || dtype != DType::Float32 || !read_quantization(graph, *dequantize, weights))
      return std::nullopt;
  }
  const Var& stored = graph.vars[weights.stored];
  return stored.role == Role::Constant && !stored.type.dynamic ? std::optional(weights) : std::nullopt;
}

}  // namespace wick::opt
