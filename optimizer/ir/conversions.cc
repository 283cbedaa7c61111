#include "optimizer/ir/conversions.h"

#include <algorithm>
#include <cfloat>

namespace wick::opt {
namespace {

// Each takes (input, scale, zero_point, [axis,] low, high, dtype, [out_dtype,] out).
struct Converter {
  std::string_view name;
  Direction direction;
  Scales scales;
};

constexpr Converter kConverters[] = {
    {"quantized_decomposed::quantize_per_tensor.out", Direction::Quantize, Scales::Literal},
    {"quantized_decomposed::quantize_per_tensor.Tensor_out", Direction::Quantize, Scales::Tensor},
    {"quantized_decomposed::quantize_per_channel.out", Direction::Quantize, Scales::Channel},
    {"quantized_decomposed::quantize_per_token.out", Direction::Quantize, Scales::Row},
    {"quantized_decomposed::dequantize_per_tensor.out", Direction::Dequantize, Scales::Literal},
    {"quantized_decomposed::dequantize_per_tensor.Tensor_out", Direction::Dequantize, Scales::Tensor},
    {"quantized_decomposed::dequantize_per_channel.out", Direction::Dequantize, Scales::Channel},
    {"quantized_decomposed::dequantize_per_token.out", Direction::Dequantize, Scales::Row},
};
constexpr size_t kAxis = 3;

// (input, low, high, eps, dtype, scale, zero_point) and (input, dtype, scale, zero_point)
constexpr std::string_view kChooseForTensor = "quantized_decomposed::choose_qparams.Tensor_out";
constexpr std::string_view kChooseForRows = "quantized_decomposed::choose_qparams_per_token_asymmetric.out";

std::string_view name_of(Direction direction, Scales scales) {
  const auto fits = [&](const Converter& row) { return row.direction == direction && row.scales == scales; };
  return std::find_if(std::begin(kConverters), std::end(kConverters), fits)->name;
}

Argument of_dtype(DType dtype) { return Argument::of_int(static_cast<int>(dtype)); }
Argument written(VarId id) { return Argument::tensor(id, Access::Write); }

}  // namespace

std::optional<Conversion> conversion_of(const Node& node) {
  if (node.op == nullptr) return std::nullopt;
  const std::string_view name = node.op->name;
  const Converter* row = std::find_if(std::begin(kConverters), std::end(kConverters),
                                      [&](const Converter& converter) { return converter.name == name; });
  if (row == std::end(kConverters)) return std::nullopt;
  const bool quantizes = row->direction == Direction::Quantize;
  const bool has_axis = row->scales == Scales::Channel;
  const size_t limits = has_axis ? kAxis + 1 : kAxis;
  return Conversion{row->direction,
                    row->scales,
                    (quantizes ? node.args.front() : node.args.back()).var,
                    (quantizes ? node.args.back() : node.args.front()).var,
                    &node.args[1],
                    &node.args[2],
                    has_axis ? &node.args[kAxis] : nullptr,
                    node.args[limits].as_int(),
                    node.args[limits + 1].as_int()};
}

bool converts(const Node& node, Direction direction) { return node.is(name_of(direction, Scales::Literal)); }

std::optional<ScaleChoice> scale_choice_of(const Node& node) {
  const bool is_for_tensor =
      node.is(kChooseForTensor) && node.args[1].as_int() == INT8_MIN && node.args[2].as_int() == INT8_MAX;
  if (!is_for_tensor && !node.is(kChooseForRows)) return std::nullopt;
  return ScaleChoice{is_for_tensor ? Scales::Tensor : Scales::Row, node.args.front().var,
                     node.args[node.args.size() - 2].var, node.args.back().var,
                     is_for_tensor ? node.args[3].as_double().value_or(0) : double{FLT_EPSILON}};
}

Node reapplied(Node conversion, VarId from, VarId to, size_t axis) {
  conversion.args.front().var = from;
  conversion.args.back().var = to;
  const std::optional<Conversion> fields = conversion_of(conversion);
  if (fields && fields->axis != nullptr)
    conversion.args[kAxis] = Argument::of_int(static_cast<int64_t>(axis));
  return conversion;
}

Node quantize_call(const Graph& graph, VarId reals, const Encoding& encoding, VarId integers) {
  return Node::call(
      name_of(Direction::Quantize, Scales::Literal),
      {Argument::tensor(reals), Argument::of(Value::of_double(encoding.scale)),
       Argument::of_int(encoding.zero_point), Argument::of_int(encoding.low), Argument::of_int(encoding.high),
       of_dtype(graph.type(integers).dtype), written(integers)});
}

Node dequantize_call(VarId integers, VarId scales, size_t axis, VarId reals) {
  return Node::call(name_of(Direction::Dequantize, Scales::Channel),
                    {Argument::tensor(integers), Argument::tensor(scales), Argument(),
                     Argument::of_int(static_cast<int64_t>(axis)), Argument::of_int(INT8_MIN),
                     Argument::of_int(INT8_MAX), of_dtype(DType::Int8), Argument(), written(reals)});
}

Node dequantize_call(const Graph& graph, VarId integers, const Encoding& encoding, VarId reals) {
  return Node::call(
      name_of(Direction::Dequantize, Scales::Literal),
      {Argument::tensor(integers), Argument::of(Value::of_double(encoding.scale)),
       Argument::of_int(encoding.zero_point), Argument::of_int(encoding.low), Argument::of_int(encoding.high),
       of_dtype(graph.type(integers).dtype), Argument(), written(reals)});
}

std::vector<Node> rounding_calls(const RoundingTensors& tensors, Scales by) {
  const Argument reals = Argument::tensor(tensors.reals);
  const Argument scales = Argument::tensor(tensors.scales);
  const Argument zero_points = Argument::tensor(tensors.zero_points);
  const Argument low = Argument::of_int(INT8_MIN);
  const Argument high = Argument::of_int(INT8_MAX);
  const Argument int8 = of_dtype(DType::Int8);
  const Argument least_scale = Argument::of(Value::of_double(FLT_EPSILON));
  std::vector choice =
      by == Scales::Row ? std::vector{reals, int8} : std::vector{reals, low, high, least_scale, int8};
  choice.insert(choice.end(), {written(tensors.scales), written(tensors.zero_points)});
  return {Node::call(by == Scales::Row ? kChooseForRows : kChooseForTensor, std::move(choice)),
          Node::call(name_of(Direction::Quantize, by),
                     {reals, scales, zero_points, low, high, int8, written(tensors.integers)}),
          Node::call(name_of(Direction::Dequantize, by),
                     {Argument::tensor(tensors.integers), scales, zero_points, low, high, int8,
                      of_dtype(DType::Float32), written(tensors.rounded)})};
}

}  // namespace wick::opt
