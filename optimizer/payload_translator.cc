// A payload has its images as [N, H, W, C], and transposes them at its borders. ATen's are [N, C, H, W]. So a
// value is held as a variable and a permutation that has yet to be applied to it. Transposes only change
// that, and most of them cancel.
#include "optimizer/payload_translator.h"

#include <algorithm>
#include <cmath>

#include "backends/xnnpack/kinds.h"
#include "backends/xnnpack/shapes.h"
#include "optimizer/nibble_weights.h"
#include "optimizer/node_call.h"

namespace wick::opt {
namespace {

using Op = xnn::NodeKind;

/// Dimension i of the value is dimension `order[i]` of the variable.
struct Held {
  VarId var = kNoVar;
  DimOrder order;
};

Argument real(double number) { return Argument::of(Value::of_double(number)); }
Argument flag(bool truth) { return Argument::of(Value::of_bool(truth)); }
Argument pair(uint32_t height, uint32_t width) { return Argument::of_ints(std::vector{height, width}); }

Data unnamed(const Data& data) { return {data.blob, {}, data.owner}; }

const char* same_in_aten(Op kind) {
  switch (kind) {
    case Op::Add: return "aten::add.out";
    case Op::Subtract: return "aten::sub.out";
    case Op::Multiply: return "aten::mul.out";
    case Op::Divide: return "aten::div.out";
    case Op::Minimum: return "aten::minimum.out";
    case Op::Maximum: return "aten::maximum.out";
    case Op::Abs: return "aten::abs.out";
    case Op::Ceiling: return "aten::ceil.out";
    case Op::Cos: return "aten::cos.out";
    case Op::Exp: return "aten::exp.out";
    case Op::Floor: return "aten::floor.out";
    case Op::Log: return "aten::log.out";
    case Op::Negate: return "aten::neg.out";
    case Op::ReciprocalSquareRoot: return "aten::rsqrt.out";
    case Op::Sigmoid: return "aten::sigmoid.out";
    case Op::Sin: return "aten::sin.out";
    case Op::SquareRoot: return "aten::sqrt.out";
    case Op::Tanh: return "aten::tanh.out";
    default: return nullptr;
  }
}

class Translator {
 public:
  Translator(Graph& graph, const xnn::Graph& payload, PayloadConstants& constants)
      : graph_(graph),
        payload_(payload),
        constants_(constants),
        held_(payload.values.size()),
        shapes_(payload.values.size()) {}

  bool run(const Node& delegate, std::vector<Node>& nodes) {
    size_t arguments = 0;
    for (xnn::Id id = 0; id < payload_.values.size(); ++id) {
      const xnn::Role role = payload_.values[id].role;
      arguments += role == xnn::Role::Input || role == xnn::Role::Output ? 1 : 0;
      if (!admit(id, delegate)) return false;
    }
    for (const xnn::Node& node : payload_.nodes) {
      Diagnostic ignored;
      if (xnn::infer_shape(node, shapes_, ignored) != Status::Ok) return false;
      node_ = &node;
      Held& result = held_[node.output] = translate(node);
      if (!node.range.is_everything() && result.var != kNoVar)
        result = clamped(result, node.range.min, node.range.max);
      if (result.var == kNoVar || has_failed_) return false;
    }
    for (xnn::Id id = 0; id < payload_.values.size(); ++id) {
      if (payload_.values[id].role == xnn::Role::Output)
        write_output(id, delegate.args[payload_.values[id].argument].var);
    }
    if (has_failed_ || arguments != delegate.args.size()) return false;
    std::move(nodes_.begin(), nodes_.end(), std::back_inserter(nodes));
    return true;
  }

 private:
  static DimOrder image() { return {0, 2, 3, 1}; }
  size_t rank_of(xnn::Id id) const { return static_cast<size_t>(shapes_[id].rank()); }

  bool admit(xnn::Id id, const Node& delegate) {
    const xnn::Value& value = payload_.values[id];
    shapes_[id] = value.shape;
    if (value.type == xnn::Type::QDInt8)
      return value.role == xnn::Role::Internal && value.quantization.nonbatch_dims == 1;
    if (value.type != xnn::Type::F32) return are_usable_nibbles(value);
    if (value.role == xnn::Role::Constant)
      return value.shape.numel() > 0 &&
             reinterpret_cast<uintptr_t>(value.data.blob.bytes.data()) % sizeof(float) == 0;
    if (value.role == xnn::Role::Internal) return true;
    if (value.argument >= delegate.args.size() || delegate.args[value.argument].kind != Kind::Tensor)
      return false;
    const VarId var = delegate.args[value.argument].var;
    const TensorType& type = graph_.type(var);
    if (type.rank() == 0 && value.shape == Shape{1}) shapes_[id] = {};  // A payload has no 0-d values.
    if (type.dtype != DType::Float32 || type.rank() != rank_of(id) || type.numel() == 0) return false;
    if (value.role == xnn::Role::Output) return true;
    held_[id] = {var, type.dim_order};
    for (size_t i = 0; i < type.rank(); ++i) shapes_[id][static_cast<int>(i)] = type.sizes[type.dim_order[i]];
    return true;
  }

  std::vector<int32_t> sizes_in(const Shape& shape, const DimOrder& order) {
    std::vector<int32_t> sizes(order.size(), 1);
    const size_t missing = order.size() - static_cast<size_t>(shape.rank());
    for (size_t i = missing; i < order.size(); ++i) {
      const int64_t size = shape[static_cast<int>(i - missing)];
      has_failed_ = has_failed_ || size < 1 || size > INT32_MAX;
      sizes[order[i]] = static_cast<int32_t>(std::clamp<int64_t>(size, 1, INT32_MAX));
    }
    return sizes;
  }

  // Its own prepare step has the last word on each node.
  void append(const char* name, std::vector<Argument> args, VarId out) {
    args.push_back(Argument::tensor(out, Access::Write));
    const Node& node = nodes_.emplace_back(Node::call(name, std::move(args)));
    if (has_failed_) return;
    NodeCall call(graph_, node);
    Diagnostic ignored;
    Context ctx(ignored, nullptr, nullptr, nullptr);
    has_failed_ = call.check_kinds(ignored) != Status::Ok || call.call().infer(ctx) != Status::Ok;
  }

  VarId call(const char* name, std::vector<Argument> args, std::vector<int32_t> sizes) {
    bool dynamic = false;
    for (const Argument& argument : args)
      for_each_var(argument,
                   [&](VarId id, Access /*access*/) { dynamic = dynamic || graph_.type(id).dynamic; });
    TensorType type = TensorType::in_c_order(DType::Float32, std::move(sizes), dynamic);
    has_failed_ = has_failed_ || type.shape().numel() < 0 || type.shape().numel() > INT32_MAX;
    const VarId out = graph_.add_temporary(std::move(type));
    append(name, std::move(args), out);
    return out;
  }

  // A call that gives the shape of the node's result.
  Held result(const char* name, std::vector<Argument> args, DimOrder order) {
    return {call(name, std::move(args), sizes_in(shapes_[node_->output], order)), std::move(order)};
  }

  // The dimensions for permute_copy.
  static Argument permutation(const DimOrder& from, const DimOrder& to) {
    std::vector<int> dims(from.size());
    for (size_t i = 0; i < from.size(); ++i) dims[to[i]] = from[i];
    return Argument::of_ints(dims);
  }

  // A variable that holds the value in this order. A constant can have a lower rank than the order.
  Argument in_order(xnn::Id id, const DimOrder& order) {
    const xnn::Value& value = payload_.values[id];
    std::vector<int32_t> sizes = sizes_in(shapes_[id], order);
    if (value.role == xnn::Role::Constant) {
      const auto [entry, is_new] =
          constants_.floats.emplace(std::tuple(value.data.blob.bytes.data(), sizes, order), kNoVar);
      if (is_new)
        entry->second =
            graph_.add_constant({DType::Float32, std::move(sizes), order, false}, unnamed(value.data));
      return Argument::tensor(entry->second);
    }
    const Held& held = held_[id];
    if (held.order == order) return Argument::tensor(held.var);
    return Argument::tensor(call("aten::permute_copy.out",
                                 {Argument::tensor(held.var), permutation(held.order, order)},
                                 std::move(sizes)));
  }
  Argument input(size_t index, const DimOrder& order) { return in_order(node_->inputs[index], order); }
  Argument plain_input(size_t index) {
    return index < node_->inputs.size() ? input(index, c_order(rank_of(node_->inputs[index]))) : Argument();
  }

  // The order in which a node that minds none needs the fewest permutations.
  DimOrder easiest_order() const {
    const DimOrder plain = c_order(rank_of(node_->output));
    DimOrder easiest = plain;
    for (const xnn::Id id : node_->inputs) {
      if (payload_.values[id].role == xnn::Role::Constant || rank_of(id) == 0) continue;
      if (held_[id].order.size() != plain.size()) return plain;
      if (easiest == plain) easiest = held_[id].order;
    }
    return easiest;
  }

  void write_output(xnn::Id id, VarId out) {
    const Held held = held_[id];
    has_failed_ = has_failed_ || held.var == kNoVar || held.order.size() != graph_.type(out).rank();
    if (has_failed_) return;
    const DimOrder order = graph_.type(out).dim_order;
    append("aten::permute_copy.out", {Argument::tensor(held.var), permutation(held.order, order)}, out);
  }

  Held clamped(const Held& x, float min, float max) {
    return result("aten::clamp.out", {Argument::tensor(x.var), real(min), real(max)}, x.order);
  }

  bool has_type(xnn::Id id, xnn::Type type) const { return payload_.values[id].type == type; }

  // A value that is quantized at run time is held as the floats, which the layer that reads it quantizes.
  Held quantized(const xnn::Node& node) {
    if (node.kind == Op::Convert && has_type(node.inputs[0], xnn::Type::F32))
      return {input(0, easiest_order()).var, easiest_order()};
    if (node.kind != Op::FullyConnected || node.flags != 0 || !has_type(node.inputs[0], xnn::Type::QDInt8) ||
        !has_type(node.inputs[1], xnn::Type::QBInt4) || !has_type(node.output, xnn::Type::F32)) {
      return {};
    }
    const xnn::Value& weights = payload_.values[node.inputs[1]];
    const Data& scales = weights.quantization.scales;
    const std::vector<int32_t> sizes = sizes_in(weights.shape, c_order(2));
    const int32_t groups = sizes[1] / weights.quantization.group_size;
    if (weights.data.blob.bytes.size() > constants_.nibble_bytes_left) return {};
    const auto [entry, is_new] =
        constants_.nibbles.emplace(std::tuple(weights.data.blob.bytes.data(), scales.blob.bytes.data(),
                                              std::vector{sizes[0], sizes[1], groups}),
                                   kNoVar);
    if (is_new) {
      constants_.nibble_bytes_left -= weights.data.blob.bytes.size();
      entry->second = graph_.add_constant(TensorType::in_c_order(DType::UInt8, {sizes[0], sizes[1] / 2}),
                                          unnamed(weights.data));
      graph_.add_constant(TensorType::in_c_order(DType::BFloat16, {sizes[0], groups}), unnamed(scales));
      graph_.add_constant(TensorType::in_c_order(DType::Float32, {sizes[0]}), Data::copy(row_sums(weights)));
    }
    const VarId first = entry->second;
    return result("wick::fused_linear_4bit.out",
                  {plain_input(0), Argument::tensor(first), Argument::tensor(first + 1),
                   Argument::tensor(first + 2), plain_input(2)},
                  c_order(rank_of(node.output)));
  }

  Held translate(const xnn::Node& node) {
    const auto is_float = [&](xnn::Id id) { return has_type(id, xnn::Type::F32); };
    if (!is_float(node.output) || !std::all_of(node.inputs.begin(), node.inputs.end(), is_float))
      return quantized(node);
    if (xnn::is_binary(node.kind)) return binary(node);
    if (xnn::is_unary(node.kind)) return unary(node);
    if (xnn::is_conv(node.kind)) return convolution(node);
    switch (node.kind) {
      case Op::FullyConnected: {
        const DimOrder of_weights = (node.flags & xnn::kTransposed) != 0 ? DimOrder{1, 0} : DimOrder{0, 1};
        return result("aten::linear.out", {plain_input(0), input(1, of_weights), plain_input(2)},
                      c_order(rank_of(node.output)));
      }
      case Op::BatchMatMul: {
        if (rank_of(node.inputs[0]) != 3 || rank_of(node.inputs[1]) != 3) return {};
        const DimOrder of_right = (node.flags & xnn::kTransposed) != 0 ? DimOrder{0, 2, 1} : c_order(3);
        return result("aten::bmm.out", {plain_input(0), input(1, of_right)}, c_order(3));
      }
      case Op::MaxPool:
      case Op::AveragePool: return pool(node);
      case Op::GlobalAveragePool: return global_pool(node);
      case Op::Softmax: {
        const DimOrder order = easiest_order();
        return result("aten::_softmax.out", {input(0, order), Argument::of_int(order.back()), flag(false)},
                      order);
      }
      case Op::ResizeBilinear:
        return result("aten::upsample_bilinear2d.vec_out",
                      {input(0, image()),
                       Argument::of_ints(node.sizes),
                       flag((node.flags & xnn::kAlignCorners) != 0),
                       {}},
                      image());
      default: return xnn::is_movement(node.kind) ? movement(node) : Held();
    }
  }

  Held binary(const xnn::Node& node) {
    if (same_in_aten(node.kind) == nullptr) return {};
    const DimOrder order = easiest_order();
    std::vector<Argument> args;
    for (const xnn::Id id : node.inputs)
      args.push_back(
          in_order(id, order == c_order(order.size()) || rank_of(id) == 0 ? c_order(rank_of(id)) : order));
    if (node.kind == Op::Add || node.kind == Op::Subtract) args.push_back(Argument::of_int(1));
    return result(same_in_aten(node.kind), std::move(args), order);
  }

  Held unary(const xnn::Node& node) {
    static constexpr std::string_view kErfForm = "none";
    const DimOrder order = easiest_order();
    const Argument x = input(0, order);
    const Argument one = Argument::of_int(1);
    switch (node.kind) {
      case Op::Clamp: return {x.var, order};
      case Op::Elu: return result("aten::elu.out", {x, real(node.scalar), one, one}, order);
      case Op::LeakyRelu: return result("aten::leaky_relu.out", {x, real(node.scalar)}, order);
      case Op::Square: return result("aten::mul.out", {x, x}, order);
      case Op::Gelu:
        return result("aten::gelu.out",
                      {x, Argument::of(Value::of_items(Kind::String, kErfForm.data(), kErfForm.size()))},
                      order);
      case Op::HardSwish: {
        const Held gate = clamped(result("aten::add.Scalar_out", {x, real(3), one}, order), 0, 6);
        const Held product = result("aten::mul.out", {x, Argument::tensor(gate.var)}, order);
        return result("aten::div.Scalar_out", {Argument::tensor(product.var), real(6)}, order);
      }
      default:
        return same_in_aten(node.kind) != nullptr ? result(same_in_aten(node.kind), {x}, order) : Held();
    }
  }

  static bool is_evenly_padded(const xnn::Window& window) {
    return window.height.pad_before == window.height.pad_after &&
           window.width.pad_before == window.width.pad_after;
  }

  Argument padded_image(const xnn::Window& window, float filling) {
    const auto& [y, x] = window;
    Shape shape = shapes_[node_->inputs[0]];
    shape[1] += int64_t{y.pad_before} + y.pad_after;
    shape[2] += int64_t{x.pad_before} + x.pad_after;
    const Argument pads =
        Argument::of_ints(std::vector{x.pad_before, x.pad_after, y.pad_before, y.pad_after});
    return Argument::tensor(call("aten::constant_pad_nd.out", {input(0, image()), pads, real(filling)},
                                 sizes_in(shape, image())));
  }

  Held convolution(const xnn::Node& node) {
    const auto& [y, x] = node.window;
    const bool is_transposed = node.kind == Op::TransposedConv;
    const bool is_even = is_evenly_padded(node.window);
    if (is_transposed && (node.groups != 1 || !is_even)) return {};
    return result(
        "aten::convolution.out",
        {is_even ? input(0, image()) : padded_image(node.window, 0),
         input(1, node.kind == Op::Conv ? image() : DimOrder{1, 2, 3, 0}), plain_input(2),
         pair(y.stride, x.stride), is_even ? pair(y.pad_before, x.pad_before) : pair(0, 0),
         pair(y.dilation, x.dilation), flag(is_transposed),
         is_transposed ? pair(y.adjustment, x.adjustment) : pair(0, 0), Argument::of_int(node.groups)},
        image());
  }

  Held pool(const xnn::Node& node) {
    const auto& [y, x] = node.window;
    const bool is_even =
        is_evenly_padded(node.window) && y.pad_before <= y.size / 2 && x.pad_before <= x.size / 2;
    if (node.kind == Op::AveragePool && (!is_even || y.dilation != 1 || x.dilation != 1)) return {};
    std::vector<Argument> args{is_even ? input(0, image()) : padded_image(node.window, -INFINITY),
                               pair(y.size, x.size), pair(y.stride, x.stride),
                               is_even ? pair(y.pad_before, x.pad_before) : pair(0, 0)};
    if (node.kind == Op::MaxPool) {
      args.insert(args.end(), {pair(y.dilation, x.dilation), flag(false)});
    } else {
      args.insert(args.end(), {flag(false), flag(false), {}});
    }
    return result(node.kind == Op::MaxPool ? "aten::max_pool2d.out" : "aten::avg_pool2d.out", std::move(args),
                  image());
  }

  Held global_pool(const xnn::Node& node) {
    const size_t rank = rank_of(node.inputs[0]);
    const DimOrder order = rank == 4 ? image() : c_order(rank);
    const bool keeps_dims = (node.flags & xnn::kKeepDims) != 0;
    return result("aten::mean.out",
                  {input(0, order), pair(order[rank - 3], order[rank - 2]), flag(keeps_dims), {}},
                  keeps_dims ? order : c_order(rank - 2));
  }

  Held movement(const xnn::Node& node) {
    if (node.kind == Op::Reshape) return reshape(node);
    const DimOrder order = easiest_order();
    if (node.kind == Op::Concatenate) {
      Argument parts = Argument::list(Kind::TensorList, {});
      for (const xnn::Id id : node.inputs) parts.members.push_back(in_order(id, order));
      return result("aten::cat.out", {parts, Argument::of_int(order[node.axis])}, order);
    }
    Held x{input(0, order).var, order};
    if (node.kind == Op::Slice) return slice(node, x);
    if (node.kind == Op::Pad) {
      std::vector<uint32_t> pads(2 * order.size());
      for (size_t i = 0; i < order.size(); ++i) {
        pads[2 * (order.size() - 1 - order[i])] = node.before[i];
        pads[2 * (order.size() - 1 - order[i]) + 1] = node.after[i];
      }
      return result("aten::constant_pad_nd.out",
                    {Argument::tensor(x.var), Argument::of_ints(pads), real(node.scalar)}, order);
    }
    for (size_t i = 0; i < node.permutation.size() && node.kind == Op::Transpose; ++i)
      x.order[i] = order[node.permutation[i]];
    return x;
  }

  Held reshape(const xnn::Node& node) {
    const Held& held = held_[node.inputs[0]];
    if (held.var != kNoVar && !graph_.type(held.var).dynamic &&
        shapes_[node.inputs[0]] == shapes_[node.output])
      return held;
    std::vector<int64_t> sizes(node.sizes.begin(), node.sizes.end());
    std::replace(sizes.begin(), sizes.end(), int64_t{0}, int64_t{-1});
    return result("aten::view_copy.out", {plain_input(0), Argument::of_ints(sizes)}, c_order(sizes.size()));
  }

  // ATen's slice would cut short what the backend refuses, so the input must be static.
  Held slice(const xnn::Node& node, Held x) {
    if (graph_.type(x.var).dynamic) return {};
    for (size_t i = 0; i < x.order.size(); ++i) {
      std::vector<int32_t> sizes = graph_.type(x.var).sizes;
      const int64_t size = shapes_[node.output][static_cast<int>(i)];
      if (std::exchange(sizes[x.order[i]], static_cast<int32_t>(size)) == size) continue;
      x.var = call("aten::slice_copy.Tensor_out",
                   {Argument::tensor(x.var), Argument::of_int(x.order[i]), Argument::of_int(node.before[i]),
                    Argument::of_int(node.before[i] + size), Argument::of_int(1)},
                   std::move(sizes));
    }
    return x;
  }

  Graph& graph_;
  const xnn::Graph& payload_;
  PayloadConstants& constants_;
  std::vector<Held> held_;
  std::vector<Shape> shapes_;  // With the arguments at their bounds.
  const xnn::Node* node_ = nullptr;
  std::vector<Node> nodes_;
  bool has_failed_ = false;
};

}  // namespace

bool translate_payload(Graph& graph, const Node& delegate, const xnn::Graph& payload,
                       PayloadConstants& constants, std::vector<Node>& nodes) {
  return Translator(graph, payload, constants).run(delegate, nodes);
}

}  // namespace wick::opt
