#include "optimizer/import/payloads/values.h"

#include <algorithm>

#include "backends/xnnpack/payload/argument_order.h"
#include "backends/xnnpack/payload/constants.h"
#include "backends/xnnpack/payload/kinds.h"
#include "backends/xnnpack/payload/shapes.h"
#include "kernels/core/dtypes.h"
#include "optimizer/import/payloads/image_layout.h"
#include "optimizer/ir/conversions.h"
#include "optimizer/ir/node_call.h"
#include "runtime/dim_order.h"
#include "runtime/file/flatbuffer.h"

namespace wick::opt {
namespace {

// The dimensions for permute_copy.
Argument permutation(const DimOrder& from, const DimOrder& to) {
  std::vector<int> dims(from.size());
  for (size_t i = 0; i < from.size(); ++i) dims[to[i]] = from[i];
  return Argument::of_ints(dims);
}

bool is_channels_last(const TensorType& type) {
  constexpr uint8_t kChannelsLast[] = {0, 2, 3, 1};
  return type.rank() == 4 && !type.is_contiguous() &&
         same_layout(type.shape(), type.dim_order.data(), kChannelsLast);
}

Encoding encoding_of(const xnn::Value& value) {
  const int32_t low = value.type == xnn::Type::QUInt8 ? 0 : INT8_MIN;
  return {value.quantization.scale, value.quantization.zero_point, low, low + UINT8_MAX};
}

}  // namespace

bool has_uncommon_order(const TensorType& type) { return !type.is_contiguous() && !is_channels_last(type); }

DType dtype_for(xnn::Type type) {
  switch (type) {
    case xnn::Type::F16: return DType::Float16;
    case xnn::Type::BF16: return DType::BFloat16;
    case xnn::Type::QInt8: return DType::Int8;
    case xnn::Type::QUInt8: return DType::UInt8;
    case xnn::Type::Int32: return DType::Int32;
    default: return DType::Float32;
  }
}

PayloadValues::PayloadValues(Graph& graph, const xnn::Graph& payload, PayloadConstants& constants)
    : graph_(graph), payload_(payload), constants_(constants), held_(payload.values.size()) {
  shapes_.reserve(payload.values.size());
  for (const xnn::Value& value : payload.values) shapes_.push_back(value.shape);
}

void PayloadValues::go_back_to(size_t count) {
  nodes_.resize(count);
  has_failed_ = false;
}

DimOrder PayloadValues::order_in_payload(const TensorType& type, const xnn::Value& value) const {
  if (constants_.are_exported && has_uncommon_order(type)) return c_order(type.rank());
  const uint8_t* order = xnn::argument_order(type.shape(), type.dim_order.data(), value.shape);
  return {order, order + type.rank()};
}

// A payload declares a tensor of rank 0 as [1].
VarId PayloadValues::argument_for(const xnn::Value& value, const Node& delegate) {
  if (value.argument >= delegate.args.size() || delegate.args[value.argument].kind != Kind::Tensor)
    return kNoVar;
  const VarId var = delegate.args[value.argument].var;
  const TensorType& type = graph_.type(var);
  const bool fits =
      type.shape().rank() == value.shape.rank() || (type.rank() == 0 && value.shape == Shape{1});
  return fits ? var : kNoVar;
}

void PayloadValues::bind_inputs(const Node& delegate) {
  size_t count = 0;
  std::vector<xnn::Id> images;
  for (xnn::Id id = 0; id < payload_.values.size(); ++id) {
    const xnn::Value& value = payload_.values[id];
    if (value.role != xnn::Role::Input && value.role != xnn::Role::Output) continue;
    count = std::max<size_t>(count, value.argument + 1);
    const VarId var = argument_for(value, delegate);
    if (var == kNoVar) return fail();
    const TensorType& type = graph_.type(var);
    if (is_channels_last(type)) images.push_back(id);
    if (value.role == xnn::Role::Output) continue;
    if (type.dtype != dtype_for(value.type)) return fail();
    is_dynamic_ = is_dynamic_ || type.dynamic;
    held_[id] = {var, order_in_payload(type, value)};
    shapes_[id] = {};
    for (const uint8_t dim : held_[id].order) shapes_[id].push_back(type.sizes[dim]);
  }
  // An input that the payload does not use leaves a gap, but the outputs come last.
  if (count != delegate.args.size()) fail();
  if (constants_.are_exported && std::any_of(payload_.nodes.begin(), payload_.nodes.end(), is_models_softmax))
    is_channels_last_ = find_channels_last(payload_, std::move(images));
}

size_t PayloadValues::softmax_dim(const xnn::Node& node) const {
  const bool is_misplaced =
      !is_channels_last_.empty() && is_channels_last_[node.output] && is_models_softmax(node);
  return is_misplaced && rank(node.output) == 4 ? 2 : rank(node.output) - 1;
}

void PayloadValues::write_outputs(const Node& delegate) {
  for (xnn::Id id = 0; id < payload_.values.size(); ++id) {
    if (payload_.values[id].role != xnn::Role::Output) continue;
    const Held& held = held_[id];
    if (held.var == kNoVar) return fail();
    const VarId var = argument_for(payload_.values[id], delegate);
    const TensorType& type = graph_.type(var);
    const Argument out = Argument::tensor(var, Access::Write);
    if (held.order.size() == type.rank()) {
      const Argument dims = permutation(held.order, order_in_payload(type, payload_.values[id]));
      append(Node::call("aten::permute_copy.out", {Argument::tensor(held.var), dims, out}));
    } else if (type.numel() == 1) {
      append(Node::call("aten::view_copy.out",
                        {Argument::tensor(held.var), Argument::of_ints(type.sizes), out}));
    } else {
      fail();
    }
  }
}

void PayloadValues::infer_shape(const xnn::Node& node) {
  Diagnostic ignored;
  const Status status = xnn::infer_shape(node, shapes_, ignored);
  if (status == Status::Ok) return;
  // Dynamic sizes that must go together need not have bounds that do. The run checks them.
  if (status != Status::InvalidArgument || !is_dynamic_ || node.indices != xnn::kNoId) return fail();
  const Shape& declared = payload_.values[node.output].shape;
  const int rank = node.kind == xnn::NodeKind::Reshape ? static_cast<int>(node.sizes.size())
                   : xnn::is_binary(node.kind)
                       ? std::max(shapes_[node.inputs[0]].rank(), shapes_[node.inputs[1]].rank())
                       : shapes_[node.inputs[0]].rank();
  if (declared.rank() != rank) return fail();
  shapes_[node.output] = declared;
  fits_at_bounds_ = false;
}

std::vector<int32_t> PayloadValues::sizes_in(const Shape& shape, const DimOrder& order) {
  std::vector<int32_t> sizes(order.size(), 1);
  const auto rank = static_cast<size_t>(shape.rank());
  if (rank > order.size()) fail();
  for (size_t dim = 0; dim < rank && rank <= order.size(); ++dim) {
    const int64_t size = shape[static_cast<int>(dim)];
    if (size < 0 || size > INT32_MAX) fail();
    sizes[order[order.size() - rank + dim]] = static_cast<int32_t>(std::clamp<int64_t>(size, 0, INT32_MAX));
  }
  return sizes;
}

VarId PayloadValues::stored(const Data& data, TensorType type) {
  const Bytes bytes = data.blob.bytes;
  const auto key = std::tuple(bytes.data(), type.dtype, type.sizes, type.dim_order);
  if (const auto found = constants_.stored.find(key); found != constants_.stored.end()) return found->second;
  if (has_failed_ || type.nbytes() > bytes.size() || !constants_.take(type.nbytes())) {
    fail();
    return graph_.add_temporary(std::move(type));
  }
  const Bytes used = bytes.subspan(0, static_cast<size_t>(type.nbytes()));
  const bool lies_well = is_aligned(bytes.data(), element_size(type.dtype));
  const VarId id =
      graph_.add_constant(std::move(type), lies_well ? Data{{used, data.blob.padded}, {}, data.owner}
                                                     : Data::copy(used.data(), used.size()));
  // Bytes that are not the file's may be freed, and their address used again.
  if (data.owner == nullptr) constants_.stored[key] = id;
  return id;
}

VarId PayloadValues::scales_of(const xnn::Value& value) {
  if (xnn::is_per_tensor(value.type))
    return stored(Data::copy(std::vector{value.quantization.scale}),
                  TensorType::in_c_order(DType::Float32, {1}));
  const auto count = static_cast<int64_t>(xnn::scale_count(value));
  const bool has_groups = value.type == xnn::Type::QBInt4;
  const Shape shape = has_groups ? Shape{value.shape[0], count / value.shape[0]} : Shape{count};
  return stored(value.quantization.scales,
                TensorType::in_c_order(has_groups ? DType::BFloat16 : DType::Float32,
                                       sizes_in(shape, c_order(static_cast<size_t>(shape.rank())))));
}

VarId PayloadValues::dequantized_constant(xnn::Id id, const DimOrder& order) {
  const xnn::Value& value = payload_.values[id];
  const std::vector<int32_t> sizes = sizes_in(shapes_[id], order);
  const DType dtype = value.type == xnn::Type::QUInt8 ? DType::UInt8 : DType::Int8;
  const VarId integers = stored(value.data, {dtype, sizes, order, false});
  const VarId reals = add_temporary(DType::Float32, sizes, false);
  if (has_failed_) return reals;
  const size_t axis = order.size() - rank(id) + static_cast<size_t>(value.quantization.channel_dim);
  append(xnn::is_per_tensor(value.type) ? dequantize_call(graph_, integers, encoding_of(value), reals)
                                        : dequantize_call(integers, scales_of(value), order[axis], reals));
  return reals;
}

VarId PayloadValues::constant(xnn::Id id, const DimOrder& order, DType dtype) {
  const xnn::Value& value = payload_.values[id];
  if (constants_.keeps_integers && dtype == DType::Float32 &&
      (xnn::is_int8(value.type) || value.type == xnn::Type::QCInt8))
    return dequantized_constant(id, order);
  const Bytes bytes = value.data.blob.bytes;
  const bool is_stored_so = xnn::is_float(value.type) && dtype == dtype_for(value.type);
  if (!is_stored_so && dtype != DType::Float32) return cast(constant(id, order, DType::Float32), dtype);

  TensorType type{dtype, sizes_in(shapes_[id], order), order, false};
  const auto key = std::tuple(bytes.data(), value.quantization.scales.blob.bytes.data(), value.type, dtype,
                              type.sizes, order);
  // The key lacks the one scale of such a value.
  const auto found = xnn::is_per_tensor(value.type) ? constants_.floats.end() : constants_.floats.find(key);
  if (found != constants_.floats.end()) return found->second;
  Data data{value.data.blob, {}, value.data.owner};
  if (!is_stored_so || !is_aligned(bytes.data(), element_size(dtype))) {
    if (has_failed_ || !constants_.take(type.nbytes())) {
      fail();
    } else {
      data = is_stored_so ? Data::copy(bytes.data(), bytes.size()) : xnn::to_float32(value).data;
    }
  }
  if (has_failed_) return graph_.add_temporary(std::move(type));
  return constants_.floats[key] = graph_.add_constant(std::move(type), std::move(data));
}

VarId PayloadValues::get(xnn::Id id, const DimOrder& order, DType dtype) {
  if (is_constant(id)) return constant(id, order, dtype);
  const Held& held = held_[id];
  if (held.var == kNoVar || held.order.size() != order.size()) {
    fail();
    return add_temporary(dtype, sizes_in(shapes_[id], order), false);
  }
  if (held.order == order) return in_dtype(id, held.var, dtype);
  const VarId permuted =
      call("aten::permute_copy.out", {Argument::tensor(held.var), permutation(held.order, order)},
           graph_.type(held.var).dtype, sizes_in(shapes_[id], order));
  return in_dtype(id, permuted, dtype);
}

VarId PayloadValues::in_dtype(xnn::Id id, VarId var, DType dtype) {
  const xnn::Value& value = payload_.values[id];
  const TensorType type = graph_.type(var);
  if (!xnn::is_int8(value.type) || dtype != DType::Float32) return cast(var, dtype);
  const VarId reals = add_temporary(dtype, type.sizes, type.dynamic);
  append(dequantize_call(graph_, var, encoding_of(value), reals));
  return reals;
}

void PayloadValues::hold_as_declared(xnn::Id id, const Held& floats, DType dtype) {
  const xnn::Value& value = payload_.values[id];
  const TensorType type = graph_.type(floats.var);
  if (!xnn::is_int8(value.type) || type.dtype == dtype)
    return hold(id, {cast(floats.var, dtype), floats.order});
  const VarId integers = add_temporary(dtype, type.sizes, type.dynamic);
  append(quantize_call(graph_, floats.var, encoding_of(value), integers));
  hold(id, {integers, floats.order});
}

VarId PayloadValues::bias_of(const xnn::Node& layer, DType dtype) {
  const xnn::Value& input = payload_.values[layer.inputs[0]];
  const xnn::Value& weights = payload_.values[layer.inputs[1]];
  const xnn::Value& bias = payload_.values[layer.inputs[2]];
  const bool is_integer = bias.type == xnn::Type::QInt32 || bias.type == xnn::Type::QCInt32;
  if (!is_integer || !xnn::is_int8(input.type) || !is_constant(layer.inputs[2]))
    return get(layer.inputs[2], c_order(rank(layer.inputs[2])), dtype);
  const Bytes integers = bias.data.blob.bytes;
  std::vector<float> reals(constants_.take(integers.size()) ? static_cast<size_t>(bias.shape.numel()) : 0);
  if (reals.empty()) fail();
  for (size_t i = 0; i < reals.size(); ++i) {
    const double unit = double{input.quantization.scale} * xnn::scale_at(weights, i);
    reals[i] = static_cast<float>(read_number<int32_t>(integers, i * sizeof(int32_t)) * unit);
  }
  return graph_.add_constant(TensorType::in_c_order(DType::Float32, {static_cast<int32_t>(reals.size())}),
                             Data::copy(reals));
}

bool PayloadValues::are_encoded_alike(const xnn::Node& node) const {
  const xnn::Value& result = payload_.values[node.output];
  return std::all_of(node.inputs.begin(), node.inputs.end(), [&](xnn::Id id) {
    const xnn::Value& value = payload_.values[id];
    return !is_constant(id) && value.type == result.type &&
           value.quantization.scale == result.quantization.scale &&
           value.quantization.zero_point == result.quantization.zero_point;
  });
}

VarId PayloadValues::cast(VarId var, DType dtype) {
  const TensorType type = graph_.type(var);
  if (type.dtype == dtype) return var;
  // Integers are quantized values, or the indices of an argmax, and a cast would change their meaning.
  if (!is_floating(type.dtype) || !is_floating(dtype)) fail();
  return call("aten::_to_copy.out", {Argument::tensor(var), Argument::of_bool(false), {}}, dtype, type.sizes);
}

VarId PayloadValues::add_temporary(DType dtype, std::vector<int32_t> sizes, bool dynamic) {
  constexpr int64_t kMostElements = int64_t{1} << 40;
  const bool has_sizes = !sizes.empty();
  TensorType type = TensorType::in_c_order(dtype, std::move(sizes), dynamic && has_sizes);
  if (const int64_t count = type.shape().numel(); count < 0 || count > kMostElements) {
    fail();
    std::fill(type.sizes.begin(), type.sizes.end(), 1);
  }
  return graph_.add_temporary(std::move(type));
}

VarId PayloadValues::call(const char* name, std::vector<Argument> args, DType dtype,
                          std::vector<int32_t> sizes) {
  bool dynamic = false;
  for (const Argument& argument : args)
    for_each_var(argument,
                 [&](VarId id, Access /*access*/) { dynamic = dynamic || graph_.type(id).dynamic; });
  const VarId out = add_temporary(dtype, std::move(sizes), dynamic);
  args.push_back(Argument::tensor(out, Access::Write));
  append(Node::call(name, std::move(args)));
  return out;
}

// Its own prepare step has the last word on each node.
void PayloadValues::append(Node call_to_check) {
  const Node& node = nodes_.emplace_back(std::move(call_to_check));
  if (has_failed_) return;
  NodeCall call(graph_, node);
  Diagnostic ignored;
  Context ctx(ignored, nullptr, nullptr, nullptr);
  if (call.check_kinds(ignored) != Status::Ok) return fail();
  const Status status = call.call().infer(ctx);
  if (status != Status::Ok && (fits_at_bounds_ || status != Status::InvalidArgument)) fail();
}

}  // namespace wick::opt
