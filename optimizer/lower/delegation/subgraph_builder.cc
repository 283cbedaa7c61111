#include "optimizer/lower/delegation/subgraph_builder.h"

#include <algorithm>

#include "backends/xnnpack/payload/native.h"

namespace wick::opt {
namespace {

uint32_t position_of(size_t dim, const DimOrder& order) {
  return static_cast<uint32_t>(std::find(order.begin(), order.end(), dim) - order.begin());
}

void reorder(std::vector<uint32_t>& by_dim, const DimOrder& order) {
  const std::vector<uint32_t> logical = by_dim;
  for (size_t i = 0; i < by_dim.size(); ++i) by_dim[i] = logical[order[i]];
}

}  // namespace

xnn::Value SubgraphBuilder::value_like(VarId id, const DimOrder& order) const {
  const TensorType& type = graph_.type(id);
  xnn::Value value = xnn::internal(xnn::Type::F32, in_memory(type.sizes, order));
  if (type.encoding) {
    value.type = type.dtype == DType::Int8 ? xnn::Type::QInt8 : xnn::Type::QUInt8;
    value.quantization.scale = type.encoding->scale;
    value.quantization.zero_point = type.encoding->zero_point;
  }
  return value;
}

const std::vector<SubgraphBuilder::Form>& SubgraphBuilder::forms_of(VarId id) {
  std::vector<Form>& forms = forms_[id];
  if (forms.empty()) {
    const DimOrder& order = graph_.type(id).dim_order;
    forms.push_back({order, subgraph_.add(value_like(id, order))});
    subgraph_.values.back().role = xnn::Role::Input;
    inputs_.emplace_back(id, forms[0].value);
  }
  return forms;
}

xnn::Id SubgraphBuilder::in_order(VarId id, const DimOrder& order) {
  for (const Form& form : forms_of(id)) {
    if (form.order == order) return form.value;
  }
  const Form first = forms_[id].front();
  const xnn::Id transposed = subgraph_.add(value_like(id, order));
  xnn::Node& node = subgraph_.add(xnn::NodeKind::Transpose, {first.value}, transposed);
  node.debug_handle = handle_;
  for (const uint8_t dim : order) node.permutation.push_back(position_of(dim, first.order));
  forms_[id].push_back({order, transposed});
  return transposed;
}

// Broadcasting aligns ranks from the right, which only works in C order, unless a constant can be reshaped.
DimOrder SubgraphBuilder::choose_order(const Candidate& candidate) {
  if (candidate.layout == Layout::ChannelsLast) return channels_last();
  const size_t rank = graph_.type(candidate.output).rank();
  DimOrder order = c_order(rank);
  if (candidate.layout == Layout::C) return order;
  for (const VarId id : candidate.inputs) {
    if (graph_.vars[id].role == Role::Constant) continue;
    if (graph_.type(id).rank() != rank) return c_order(rank);
    if (std::is_sorted(order.begin(), order.end())) order = forms_of(id).front().order;
  }
  return order;
}

Status SubgraphBuilder::add_weights(const Candidate& candidate, xnn::Node& node) {
  const std::optional<Encoding> encoding = graph_.type(candidate.inputs[0]).encoding;
  const std::optional<float> input_scale = encoding ? std::optional(encoding->scale) : std::nullopt;
  // XNNPACK multiplies floats by int8 weights too, which keeps the weights small.
  const bool takes_int8 = input_scale || candidate.dynamic_scales ||
                          (node.kind == xnn::NodeKind::FullyConnected &&
                           (node.flags & xnn::kTransposed) == 0 && candidate.filter->axis == 0);
  xnn::Value filter;
  WICK_TRY(constants_.filter(candidate, takes_int8 && candidate.filter->is_quantized(), filter));
  node.inputs.push_back(subgraph_.add(filter));
  if (candidate.bias == kNoVar) return Status::Ok;
  xnn::Value bias;
  WICK_TRY(constants_.bias(candidate, filter, input_scale, bias));
  node.inputs.push_back(subgraph_.add(std::move(bias)));
  return Status::Ok;
}

// XNNPACK works out the size of `free_dim`, which may be dynamic.
xnn::Id SubgraphBuilder::reshaped(xnn::Id value, const Shape& shape, int free_dim) {
  if (subgraph_.values[value].shape == shape) return value;
  const xnn::Id result = subgraph_.add(xnn::internal(xnn::Type::F32, shape));
  xnn::Node& node = subgraph_.add(xnn::NodeKind::Reshape, {value}, result);
  node.debug_handle = handle_;
  for (int dim = 0; dim < shape.rank(); ++dim)
    node.sizes.push_back(dim == free_dim ? 0 : static_cast<uint32_t>(shape[dim]));
  return result;
}

// A fully connected node has a scale for each row. To have one for all, the rows become the pixels of
// an image, and the node a 1 x 1 convolution.
void SubgraphBuilder::add_dynamically_quantized(xnn::Node node, Scales scales, VarId output) {
  const Shape result = subgraph_.values[node.output].shape;
  const bool is_matrix = node.kind == xnn::NodeKind::FullyConnected;
  const bool as_image = is_matrix && scales == Scales::Tensor;
  if (is_matrix) {
    const int64_t depth = subgraph_.values[node.inputs[1]].shape[1];
    node.inputs[0] = as_image ? reshaped(node.inputs[0], {1, result[0], 1, depth}, 1)
                              : reshaped(node.inputs[0], {result[0], depth}, 0);
    if (as_image) {
      node.kind = xnn::NodeKind::Conv;
      subgraph_.values[node.inputs[1]].shape = {result[1], 1, 1, depth};
      subgraph_.values[node.output].shape = {1, result[0], 1, result[1]};
    }
  }
  xnn::Value quantized = xnn::internal(xnn::Type::QDInt8, subgraph_.values[node.inputs[0]].shape);
  quantized.quantization.nonbatch_dims = scales == Scales::Tensor ? 3 : 1;
  const xnn::Id integers = subgraph_.add(std::move(quantized));
  subgraph_.add(xnn::NodeKind::Convert, {node.inputs[0]}, integers).debug_handle = handle_;
  node.inputs[0] = integers;
  subgraph_.nodes.push_back(node);
  if (as_image) forms_[output].front().value = reshaped(node.output, result, 0);
}

Status SubgraphBuilder::add(const Candidate& candidate, uint32_t handle) {
  xnn::Node node = candidate.node;
  node.debug_handle = handle_ = handle;
  const DimOrder order = choose_order(candidate);
  const auto order_for = [&](VarId id) {
    return graph_.type(id).rank() == order.size() ? order : c_order(graph_.type(id).rank());
  };
  for (const VarId id : candidate.inputs) {
    if (graph_.vars[id].role != Role::Constant) {
      node.inputs.push_back(in_order(id, order_for(id)));
      continue;
    }
    xnn::Value value = value_like(id, graph_.type(id).dim_order);
    WICK_TRY(constants_.operand(id, order, value));
    node.inputs.push_back(subgraph_.add(std::move(value)));
  }
  if (candidate.filter) WICK_TRY(add_weights(candidate, node));
  if (node.kind == xnn::NodeKind::Concatenate) node.axis = position_of(node.axis, order);
  if (candidate.layout == Layout::Any) {
    for (std::vector<uint32_t>* by_dim : {&node.before, &node.after, &node.sizes}) reorder(*by_dim, order);
  }
  node.output = subgraph_.add(value_like(candidate.output, order_for(candidate.output)));
  forms_[candidate.output] = {{order_for(candidate.output), node.output}};
  const auto type_of = [&](size_t input) { return subgraph_.values[node.inputs[input]].type; };
  if (candidate.dynamic_scales) {
    add_dynamically_quantized(std::move(node), *candidate.dynamic_scales, candidate.output);
  } else if (candidate.bias != kNoVar && type_of(0) == xnn::Type::F32 && type_of(1) == xnn::Type::QCInt8) {
    xnn::Node sum = xnn::split_off_bias(subgraph_, node);
    subgraph_.nodes.push_back(std::move(node));
    subgraph_.nodes.push_back(std::move(sum));
  } else {
    subgraph_.nodes.push_back(std::move(node));
  }
  return Status::Ok;
}

void SubgraphBuilder::add_output(VarId id) {
  const xnn::Id value = in_order(id, graph_.type(id).dim_order);
  subgraph_.values[value].role = xnn::Role::Output;
  outputs_.emplace_back(id, value);
}

Node SubgraphBuilder::finish() && {
  Node node;
  node.kind = NodeKind::Delegate;
  for (const auto& [side, access] :
       {std::pair(&inputs_, Access::Read), std::pair(&outputs_, Access::Write)}) {
    for (const auto& [id, value] : *side) {
      subgraph_.values[value].argument = static_cast<uint32_t>(node.args.size());
      node.args.push_back(Argument::tensor(id, access));
    }
  }
  node.subgraph = std::make_shared<xnn::Graph>(std::move(subgraph_));
  return node;
}

}  // namespace wick::opt
