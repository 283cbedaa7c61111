#include "optimizer/ir/fused_layers.h"

#include <algorithm>

#include "kernels/core/compute.h"
#include "optimizer/ir/joins.h"

namespace wick::opt {
namespace {

using LayerKind = FusedLayer::Kind;

// In the order of FusedLayer::Kind.
constexpr std::string_view kOperators[] = {"wick::fused_linear.bias_out", "wick::fused_linear_dynamic.out",
                                           "wick::fused_conv2d.bias_out", "wick::fused_separable.bias_out",
                                           "wick::fused_conv2d.part_out"};
constexpr std::string_view kIntegerConvolution = "wick::integer_convolution.out";
constexpr std::string_view kIntegerPart = "wick::integer_convolution.part_out";

constexpr int64_t Slide::*kWindowFields[] = {&Slide::taps, &Slide::stride, &Slide::dilation,
                                             &Slide::pad_before, &Slide::pad_after};

// The operators' signatures. `visit` is given each field, in the order of the arguments.
template <class Layer, class Visit>
void for_each_argument(Layer& layer, Visit visit) {
  visit.tensor(layer.input);
  if (layer.kind == LayerKind::Separable) {
    visit.optional(layer.expansion.weights).optional(layer.expansion.bias)(layer.expansion.activation);
    visit.tensor(layer.depthwise.weights)(layer.depthwise.channels).optional(layer.depthwise.bias);
    visit(layer.window)(layer.depthwise.activation).optional(layer.last.weights);
  } else {
    visit.tensor(layer.last.weights);
  }
  if (layer.kind == LayerKind::DynamicDot) {
    visit.tensor(layer.dynamic.weight_scales).optional(layer.last.bias);
    visit(layer.dynamic.is_by_row)(layer.dynamic.least_scale);
  } else {
    visit(layer.last.channels).optional(layer.last.bias);
  }
  const bool is_part = layer.kind == LayerKind::ConvPart;
  const bool is_conv = is_part || layer.kind == LayerKind::Conv;
  if (is_conv) visit(layer.window)(layer.groups)(layer.is_transposed);
  if (!is_part) visit.optional(layer.residual);
  visit(layer.last.activation);
  if (layer.kind == LayerKind::Dot || is_conv) visit.optional(layer.slopes);
  if (is_part) visit(layer.source).optional(layer.slot.rest)(layer.slot.first)(layer.slot.total);
  visit.tensor(layer.out);
}

struct WriteField {
  std::vector<Argument>& args;

  WriteField& add(Argument argument) {
    args.push_back(std::move(argument));
    return *this;
  }
  WriteField& tensor(VarId id) { return add(Argument::tensor(id)); }
  WriteField& optional(VarId id) { return add(Argument::tensor_or_none(id)); }
  WriteField& operator()(bool flag) { return add(Argument::of_bool(flag)); }
  WriteField& operator()(int32_t number) { return add(Argument::of_int(number)); }
  WriteField& operator()(int64_t number) { return add(Argument::of_int(number)); }
  WriteField& operator()(double number) { return add(Argument::of(Value::of_double(number))); }
  WriteField& operator()(const dot::Activation& activation) {
    const std::string_view name = dot::kCurveNames[static_cast<size_t>(activation.curve)];
    add(Argument::of(Value::of_items(Kind::String, name.data(), name.size())));
    return (*this)(double{activation.min})(double{activation.max});
  }
  WriteField& operator()(const Source& source) {
    return add(Argument::of_ints(std::vector{source.first, source.y_factor, source.x_factor}));
  }
  WriteField& operator()(const Window& window) {
    std::vector<int64_t> numbers;
    for (const Slide& axis : window) {
      for (const auto field : kWindowFields) numbers.push_back(axis.*field);
    }
    return add(Argument::of_ints(numbers));
  }
};

struct ReadField {
  ArgumentReader& reader;

  template <class Field, class Found>
  ReadField& set(Field& field, Found found) {
    field = found;
    return *this;
  }
  ReadField& tensor(VarId& id) { return set(id, reader.tensor()); }
  ReadField& optional(VarId& id) { return set(id, reader.optional_tensor()); }
  ReadField& operator()(bool& flag) { return set(flag, reader.integer() != 0); }
  ReadField& operator()(int32_t& number) { return set(number, reader.integer()); }
  ReadField& operator()(int64_t& number) { return set(number, reader.integer()); }
  ReadField& operator()(double& number) { return set(number, reader.real()); }
  ReadField& operator()(dot::Activation& activation) { return set(activation, reader.activation()); }
  ReadField& operator()(Source& source) {
    const std::vector<int64_t> numbers = reader.integers(3);
    return set(source, Source{numbers[0], numbers[1], numbers[2]});
  }
  ReadField& operator()(Window& window) {
    window.resize(2);
    const std::vector<int64_t> numbers = reader.integers(window.size() * std::size(kWindowFields));
    auto next = numbers.begin();
    for (Slide& axis : window) {
      for (const auto field : kWindowFields) axis.*field = *next++;
    }
    return *this;
  }
};

bool fits_int32(int64_t number) { return number >= INT32_MIN && number <= INT32_MAX; }

}  // namespace

Node call_of(const FusedLayer& layer) {
  std::vector<Argument> args;
  for_each_argument(layer, WriteField{args});
  args.back().access = Access::Write;
  return Node::call(kOperators[static_cast<size_t>(layer.kind)], std::move(args));
}

Node call_of(const FusedLayer& layer, size_t axis, const Argument& pad_after) {
  Node call = call_of(layer);
  // The window is the only list, and that padding is the last field of an axis.
  for (Argument& argument : call.args) {
    if (argument.has_members()) argument.members[(axis + 1) * std::size(kWindowFields) - 1] = pad_after;
  }
  return call;
}

std::optional<FusedLayer> fused_layer_of(const Graph& graph, const Node& node) {
  if (node.op == nullptr) return std::nullopt;
  const std::string_view* name = std::find(std::begin(kOperators), std::end(kOperators), node.op->name);
  if (name == std::end(kOperators)) return std::nullopt;
  FusedLayer layer{static_cast<LayerKind>(name - std::begin(kOperators))};
  ArgumentReader reader(node);
  for_each_argument(layer, ReadField{reader});
  if (reader.has_failed()) return std::nullopt;
  if (layer.expansion.weights != kNoVar) layer.expansion.channels = layer.depthwise.channels;
  if (layer.kind == LayerKind::DynamicDot && graph.type(layer.last.weights).rank() > 0)
    layer.last.channels = graph.type(layer.last.weights).sizes[0];
  return layer;
}

bool is_own_convolution(const Graph& graph, const Node& node) {
  const std::optional<FusedLayer> layer = fused_layer_of(graph, node);
  return layer ? !layer->window.empty() : node.is(kIntegerConvolution) || node.is(kIntegerPart);
}

std::optional<int32_t> integer_channels_of(const Graph& graph, const Node& node) {
  if (!node.is(kIntegerConvolution)) return std::nullopt;
  const TensorType& filter = graph.type(node.args[2].var);
  return filter.rank() == 4 && !filter.dynamic ? std::optional(filter.sizes[0]) : std::nullopt;
}

std::optional<Node> integer_convolution_into(const Graph& graph, const Node& node, const Slot& slot,
                                             VarId out) {
  if (!integer_channels_of(graph, node)) return std::nullopt;
  // (input, zero_point, weight, bias, stride, padding, dilation, groups, ...)
  if (node.args[7].as_int() != 1 && graph.type(node.args[2].var).sizes[1] == 1) return std::nullopt;
  std::vector<Argument> args(node.args.begin(), node.args.end() - 1);
  args.insert(args.end(), {Argument::tensor_or_none(slot.rest), Argument::of_int(slot.first),
                           Argument::of_int(slot.total), Argument::tensor(out, Access::Write)});
  return Node::call(kIntegerPart, std::move(args));
}

VarId begun_result_of(const Graph& graph, const Node& node) {
  // Both end with (rest, first, total, out).
  if (node.is(kOperators[static_cast<size_t>(LayerKind::ConvPart)]) || node.is(kIntegerPart))
    return node.args[node.args.size() - 4].var;
  const std::optional<Join> join = join_of(graph, node);
  return join ? begun_part_of(graph, *join) : kNoVar;
}

const Argument& ArgumentReader::next() {
  static const Argument none;
  expect(position_ < args_.size());
  return has_failed_ ? none : args_[position_++];
}

VarId ArgumentReader::tensor() {
  const VarId id = optional_tensor();
  expect(id != kNoVar);
  return id;
}

VarId ArgumentReader::optional_tensor() {
  const Argument& argument = next();
  expect(argument.kind == Kind::Tensor || argument.is_none());
  return has_failed_ ? kNoVar : argument.var;
}

int32_t ArgumentReader::integer() {
  const int64_t number = next().as_int().value_or(INT64_MAX);
  expect(fits_int32(number));
  return has_failed_ ? 0 : static_cast<int32_t>(number);
}

std::vector<int64_t> ArgumentReader::integers(size_t count) {
  std::vector<int64_t> numbers = next().as_ints().value_or(std::vector<int64_t>());
  expect(numbers.size() == count && std::all_of(numbers.begin(), numbers.end(), fits_int32));
  return has_failed_ ? std::vector<int64_t>(count) : numbers;
}

const Argument& ArgumentReader::list() {
  const Argument& argument = next();
  expect(argument.has_members() && (argument.members.empty() || argument.as_ints()));
  return argument;
}

double ArgumentReader::real() {
  const std::optional<double> number = next().as_double();
  expect(number.has_value());
  return number.value_or(0);
}

dot::Activation ArgumentReader::activation() {
  const Argument& curve = next();
  const std::string_view* name = std::find(std::begin(dot::kCurveNames), std::end(dot::kCurveNames),
                                           curve.kind == Kind::String ? curve.literal.as_string() : "");
  expect(name != std::end(dot::kCurveNames));
  const dot::Activation found{scalar_as<float>(real()), scalar_as<float>(real()),
                              static_cast<dot::Curve>(name - std::begin(dot::kCurveNames))};
  return has_failed_ ? dot::Activation() : found;
}

}  // namespace wick::opt
