#include "backends/xnnpack/payload/native.h"

#include <algorithm>
#include <cmath>

#include "backends/xnnpack/payload/constants.h"
#include "backends/xnnpack/payload/kinds.h"

namespace wick::xnn {
namespace {

bool within(float ratio, float least, float limit) { return ratio >= least && ratio < limit; }

// XNNPACK refuses a range whose ends round to the same float16.
bool survives_float16(Range range) {
  constexpr float kLargest = 65504;
  const float min = std::clamp(range.min, -kLargest, kLargest);
  const float max = std::clamp(range.max, -kLargest, kLargest);
  return max - min > std::max({std::abs(min), std::abs(max), 0x1p-14F}) * 0x1p-9F;
}

// And it asserts that the ends of an 8-bit range differ.
bool survives_int8(Range range, const Value& result) {
  const float least = result.type == Type::QInt8 ? -128 : 0;
  const auto level = [&](float number) {
    const Quantization& q = result.quantization;
    return std::clamp(number / q.scale + static_cast<float>(q.zero_point), least, least + 255);
  };
  return level(range.max) - level(range.min) > 1;
}

bool is_native_convert(const Value& from, const Value& to) {
  if (is_int8(from.type) && from.type == to.type) {
    return within(from.quantization.scale / to.quantization.scale, 0x1p-8F, 0x1p7F);
  }
  if (from.type == Type::F16 && to.type == Type::QDInt8) return true;
  return from.type == Type::F32 || (to.type == Type::F32 && (is_float(from.type) || is_int8(from.type)));
}

bool is_native_int8_filter(const Value& x, const Value& filter, const Value* bias, const Value& y) {
  const bool per_channel = filter.type == Type::QCInt8;
  if (y.type != x.type || (per_channel ? x.type != Type::QInt8 : filter.type != x.type)) return false;
  if (filter.type == Type::QInt8 && filter.quantization.zero_point != 0) return false;
  if (bias != nullptr &&
      (bias->type != (per_channel ? Type::QCInt32 : Type::QInt32) || bias->shape.rank() != 1)) {
    return false;
  }
  for (size_t i = 0; i < scale_count(filter); ++i) {
    const float ratio = x.quantization.scale * scale_at(filter, i) / y.quantization.scale;
    if (!within(ratio, 0x1p-32F, 0x1p8F)) return false;
  }
  return true;
}

bool is_native_filter(const Graph& graph, const Node& node) {
  const Value& x = graph.values[node.inputs[0]];
  const Value& filter = graph.values[node.inputs[1]];
  const Value* bias = node.inputs.size() > 2 ? &graph.values[node.inputs[2]] : nullptr;
  const Value& y = graph.values[node.output];
  const auto bias_is = [&](Type type) { return bias == nullptr || bias->type == type; };
  const bool is_dense = node.kind == NodeKind::FullyConnected;
  const bool is_packed = packs_weights(graph, node);

  if (is_float(filter.type)) {
    if (x.type != y.type || !bias_is(filter.type)) return false;
    if (x.type == Type::F32) return filter.type == Type::F32;
    return x.type == Type::F16 && is_packed &&
           (filter.type == Type::F32 || (is_dense && filter.type == Type::F16));
  }
  if (!is_packed) return false;
  if (is_per_channel(filter.type) &&
      filter.quantization.channel_dim != output_channel_dim(node.kind, node.flags)) {
    return false;
  }
  if (is_int8(x.type)) return is_native_int8_filter(x, filter, bias, y);

  // With an odd number of columns, the kernels count the spare nibble at the end of each row.
  const bool has_nibbles =
      bits_of(filter.type) == 4 && is_dense && node.flags == 0 && filter.shape[1] % 2 == 0;
  if (!bias_is(Type::F32) || (filter.type != Type::QCInt8 && !has_nibbles)) return false;
  // For a float input, the kernels multiply the bias by the weights' scale.
  if (x.type == Type::F32)
    return is_dense && y.type == Type::F32 && filter.type != Type::QBInt4 && bias == nullptr;
  return x.type == Type::QDInt8 && x.quantization.nonbatch_dims == (is_dense ? 1 : 3) &&
         node.kind != NodeKind::DepthwiseConv &&
         (y.type == Type::F32 || (y.type == Type::F16 && node.kind != NodeKind::TransposedConv));
}

// All of the node's values have the same 8-bit type.
bool is_native_int8(const Graph& graph, const Node& node) {
  const Value& y = graph.values[node.output];
  const auto scale = [&](size_t input) { return graph.values[node.inputs[input]].quantization.scale; };
  const auto ratio = [&](size_t input) { return scale(input) / y.quantization.scale; };
  if (is_movement(node.kind) || node.kind == NodeKind::MaxPool || node.kind == NodeKind::ResizeBilinear) {
    return std::all_of(node.inputs.begin(), node.inputs.end(),
                       [&](Id id) { return same_encoding(graph.values[id], y); });
  }
  switch (node.kind) {
    case NodeKind::Add:
    case NodeKind::Subtract: return within(ratio(0), 0x1p-10F, 0x1p8F) && within(ratio(1), 0x1p-10F, 0x1p8F);
    case NodeKind::Multiply: return within(scale(0) * scale(1) / y.quantization.scale, 0x1p-16F, 0x1p8F);
    case NodeKind::GlobalAveragePool: return within(ratio(0), 0x1p-8F, 0x1p8F);
    case NodeKind::LeakyRelu:
      return within(ratio(0), 0x1p-8F, 127) && within(std::abs(ratio(0) * node.scalar), 0x1p-8F, 127);
    default: return is_unary(node.kind);  // By a table.
  }
}

bool is_native_float16(NodeKind kind) {
  switch (kind) {
    case NodeKind::ArgMaxPool:
    // These have only scalar loops.
    case NodeKind::Cos:
    case NodeKind::Exp:
    case NodeKind::Gelu:
    case NodeKind::Log:
    case NodeKind::Sin: return false;
    default: return true;
  }
}

bool needs_sse41(const Graph& graph, const Node& node) {
  const Type x = graph.values[node.inputs[0]].type;
  if (has_filter(node.kind)) return x == Type::F32 && !is_float(graph.values[node.inputs[1]].type);
  return node.kind == NodeKind::GlobalAveragePool && is_int8(x);
}

}  // namespace

bool is_native(const Graph& graph, const Node& node, Cpu cpu) {
  const Value& x = graph.values[node.inputs[0]];
  const Value& y = graph.values[node.output];
  if (node.kind == NodeKind::Convert) {
    return is_native_convert(x, y) && (cpu.has_float16 || x.type != Type::F16 || y.type == Type::F32);
  }
  if (y.type == Type::F16 && !is_movement(node.kind) &&
      !(cpu.has_float16 && is_native_float16(node.kind) && survives_float16(node.range))) {
    return false;
  }
  if (is_int8(y.type) && !survives_int8(node.range, y)) return false;
  if (cpu.is_early_x86 && needs_sse41(graph, node)) return false;
  if (has_filter(node.kind)) return is_native_filter(graph, node);
  for (const Id id : node.inputs) {
    if (graph.values[id].type != y.type) return false;
  }
  if (is_int8(y.type)) return is_native_int8(graph, node);
  return y.type != Type::BF16 || node.kind == NodeKind::Copy || node.kind == NodeKind::Reshape;
}

bool runs_in_executorch(const Graph& graph, const Node& node) {
  return node.kind != NodeKind::Attention && is_native(graph, node, Cpu());
}

Node split_off_bias(Graph& graph, Node& layer) {
  Node sum = layer;
  layer.output = graph.add(internal(Type::F32, graph.values[sum.output].shape));
  sum.kind = NodeKind::Add;
  sum.inputs = {layer.output, layer.inputs.back()};
  sum.flags = 0;
  layer.inputs.pop_back();
  layer.range = {};
  return sum;
}

}  // namespace wick::xnn
