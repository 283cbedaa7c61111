#include "optimizer/import/payloads/float_nodes.h"

#include <algorithm>
#include <cmath>

#include "backends/xnnpack/payload/kinds.h"
#include "optimizer/ir/patterns.h"
#include "runtime/slide.h"

namespace wick::opt {
namespace {

using Op = xnn::NodeKind;

Argument real(double number) { return Argument::of(Value::of_double(number)); }
Argument text(std::string_view literal) {
  return Argument::of(Value::of_items(Kind::String, literal.data(), literal.size()));
}
Argument pair(uint32_t height, uint32_t width) { return Argument::of_ints(std::vector{height, width}); }
Argument tensor(const Held& held) { return Argument::tensor(held.var); }

DimOrder image() { return {0, 2, 3, 1}; }

bool is_evenly_padded(const xnn::Window& window) {
  return window.height.pad_before == window.height.pad_after &&
         window.width.pad_before == window.width.pad_after;
}

// For constant_pad_nd. A factor of -1 crops.
Argument paddings(const xnn::Window& window, int64_t factor) {
  const auto& [y, x] = window;
  return Argument::of_ints(
      std::vector{factor * x.pad_before, factor * x.pad_after, factor * y.pad_before, factor * y.pad_after});
}

Shape with_padding(Shape images, const xnn::Window& window) {
  images[1] += int64_t{window.height.pad_before} + window.height.pad_after;
  images[2] += int64_t{window.width.pad_before} + window.width.pad_after;
  return images;
}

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

class NodeLifter {
 public:
  NodeLifter(PayloadValues& values, const xnn::Node& node) : values_(values), node_(node) {}

  void run() {
    const DType stored = result_dtype();
    // An ATen operator takes one dtype, and rounds once. Hard swish is several of them.
    const auto is_stored_alike = [&](xnn::Id id) { return dtype_of(id) == stored; };
    // The exporter widens the bias of a 16-bit linear layer.
    const auto operands = node_.kind == Op::FullyConnected ? node_.inputs.begin() + 2 : node_.inputs.end();
    const bool is_one_step =
        xnn::is_int8(values_.payload().values[node_.output].type)
            ? xnn::is_movement(node_.kind) && node_.kind != Op::Pad && values_.are_encoded_alike(node_)
            : node_.kind != Op::HardSwish && std::all_of(node_.inputs.begin(), operands, is_stored_alike);
    dtype_ = is_one_step ? stored : DType::Float32;
    const Held lifted = lift();
    if (lifted.var == kNoVar) return values_.fail();
    values_.hold_as_declared(node_.output, clamp_to_range(values_, lifted, node_.range), stored);
  }

 private:
  DType dtype_of(xnn::Id id) const {
    const VarId var = values_.held(id).var;
    if (var != kNoVar) return values_.graph().type(var).dtype;
    const xnn::Type type = values_.payload().values[id].type;
    return xnn::is_float(type) ? dtype_for(type) : DType::Float32;
  }

  // An argmax's indices are declared as float32, wherever they are moved.
  DType result_dtype() const {
    const bool moves_indices = xnn::is_movement(node_.kind) && dtype_of(node_.inputs[0]) == DType::Int64;
    return moves_indices ? DType::Int64 : dtype_for(values_.payload().values[node_.output].type);
  }

  const Shape& input_shape(size_t index) const { return values_.shape(node_.inputs[index]); }
  DimOrder plain_order() const { return c_order(values_.rank(node_.output)); }

  Argument operand(xnn::Id id, const DimOrder& order) {
    return Argument::tensor(values_.get(id, order, dtype_));
  }
  Argument input(size_t index, const DimOrder& order) { return operand(node_.inputs[index], order); }
  Argument plain_input(size_t index) { return input(index, c_order(values_.rank(node_.inputs[index]))); }
  Argument bias() {
    return node_.inputs.size() > 2 ? Argument::tensor(values_.bias_of(node_, dtype_)) : Argument();
  }

  Held shaped(const char* name, std::vector<Argument> args, const Shape& shape, DimOrder order) {
    return {values_.call(name, std::move(args), dtype_, values_.sizes_in(shape, order)), std::move(order)};
  }
  // A call that gives the shape of the node's result.
  Held result(const char* name, std::vector<Argument> args, DimOrder order) {
    return shaped(name, std::move(args), values_.shape(node_.output), std::move(order));
  }

  // The order in which a node that minds none needs the fewest permutations.
  DimOrder easiest_order() const {
    const DimOrder plain = plain_order();
    DimOrder easiest = plain;
    for (const xnn::Id id : node_.inputs) {
      if (values_.is_constant(id) || values_.rank(id) == 0) continue;
      if (values_.held(id).order.size() != plain.size()) return plain;
      if (easiest == plain) easiest = values_.held(id).order;
    }
    return easiest;
  }

  Held lift() {
    if (xnn::is_binary(node_.kind)) return binary();
    if (xnn::is_unary(node_.kind)) return unary();
    const bool is_transposed = (node_.flags & xnn::kTransposed) != 0;
    switch (node_.kind) {
      case Op::FullyConnected:
        return result("aten::linear.out",
                      {plain_input(0), input(1, is_transposed ? DimOrder{1, 0} : DimOrder{0, 1}), bias()},
                      plain_order());
      case Op::BatchMatMul:
        if (input_shape(0).rank() != 3 || input_shape(1).rank() != 3) return {};
        return result("aten::bmm.out",
                      {plain_input(0), input(1, is_transposed ? DimOrder{0, 2, 1} : c_order(3))}, c_order(3));
      case Op::Conv:
      case Op::DepthwiseConv: return convolution();
      case Op::TransposedConv: return transposed_convolution();
      case Op::MaxPool: return max_pool();
      case Op::ArgMaxPool: return argmax_pool();
      case Op::AveragePool: return average_pool();
      case Op::GlobalAveragePool: return global_pool();
      case Op::Softmax: {
        const DimOrder order = easiest_order();
        if (order.empty()) return {};
        return result(
            "aten::_softmax.out",
            {input(0, order), Argument::of_int(order[values_.softmax_dim(node_)]), Argument::of_bool(false)},
            order);
      }
      case Op::ResizeBilinear:
        return result("aten::upsample_bilinear2d.vec_out",
                      {input(0, image()),
                       Argument::of_ints(node_.sizes),
                       Argument::of_bool((node_.flags & xnn::kAlignCorners) != 0),
                       {}},
                      image());
      default: return xnn::is_movement(node_.kind) ? movement() : Held();
    }
  }

  Held binary() {
    const DimOrder order = easiest_order();
    std::vector<Argument> args;
    for (const xnn::Id id : node_.inputs) {
      const bool is_plain = order == plain_order() || values_.rank(id) == 0;
      args.push_back(operand(id, is_plain ? c_order(values_.rank(id)) : order));
    }
    if (node_.kind == Op::PRelu) {
      const VarId is_positive = values_.call("aten::gt.Scalar_out", {args[0], Argument::of_int(0)},
                                             DType::Bool, values_.graph().type(args[0].var).sizes);
      const Held scaled = result("aten::mul.out", args, order);
      return result("aten::where.self_out", {Argument::tensor(is_positive), args[0], tensor(scaled)}, order);
    }
    if (node_.kind == Op::Add || node_.kind == Op::Subtract) args.push_back(Argument::of_int(1));
    return result(same_in_aten(node_.kind), std::move(args), order);
  }

  Held unary() {
    const DimOrder order = easiest_order();
    const Argument x = input(0, order);
    const Argument one = Argument::of_int(1);
    switch (node_.kind) {
      case Op::Clamp:
      case Op::Convert: return {x.var, order};
      case Op::Elu: return result("aten::elu.out", {x, real(node_.scalar), one, one}, order);
      case Op::LeakyRelu: return result("aten::leaky_relu.out", {x, real(node_.scalar)}, order);
      case Op::Square: return result("aten::mul.out", {x, x}, order);
      case Op::Gelu: return result("aten::gelu.out", {x, text("none")}, order);
      case Op::GeluTanh: return result("aten::gelu.out", {x, text("tanh")}, order);
      case Op::HardSwish: {
        const Held gate =
            clamp_to_range(values_, result("aten::add.Scalar_out", {x, real(3), one}, order), {0, 6});
        const Held product = result("aten::mul.out", {x, tensor(gate)}, order);
        return result("aten::div.Scalar_out", {tensor(product), real(6)}, order);
      }
      default: return result(same_in_aten(node_.kind), {x}, order);
    }
  }

  Argument padded_image(const xnn::Window& window, float filling) {
    return tensor(shaped("aten::constant_pad_nd.out", {input(0, image()), paddings(window, 1), real(filling)},
                         with_padding(input_shape(0), window), image()));
  }

  // The signal that one of the last few nodes made this image of, by adding a width of 1; else kNoVar.
  VarId signal_in(VarId column) const {
    const std::vector<Node>& nodes = values_.nodes();
    const auto recent = nodes.rbegin() + std::min<ptrdiff_t>(nodes.end() - nodes.begin(), 8);
    const auto node = std::find_if(nodes.rbegin(), recent,
                                   [&](const Node& other) { return other.sole_result() == column; });
    if (node == recent || !is_one_of(*node, {"aten::unsqueeze_copy.out", "aten::view_copy.out"}))
      return kNoVar;
    std::vector<int32_t> sizes = values_.graph().type(node->args[0].var).sizes;
    sizes.push_back(1);
    return sizes.size() == 4 && sizes == values_.graph().type(column).sizes ? node->args[0].var : kNoVar;
  }

  Argument without_width(const Argument& from) {
    if (const VarId signal = signal_in(from.var); signal != kNoVar) return Argument::tensor(signal);
    const TensorType type = values_.graph().type(from.var);
    return Argument::tensor(values_.call("aten::squeeze_copy.dim_out", {from, Argument::of_int(3)},
                                         type.dtype, {type.sizes[0], type.sizes[1], type.sizes[2]}));
  }

  // The exporter writes a 1-d convolution for an image one pixel wide, on which the kernels are slow.
  Held convolve_column(const Argument& images, const Argument& filter, uint32_t padding, const Shape& shape) {
    const auto& y = node_.window.height;
    const auto one = [](uint32_t number) { return Argument::of_ints(std::vector{number}); };
    const std::vector<int32_t> sizes = values_.sizes_in(shape, image());
    const VarId signal =
        values_.call("aten::convolution.out",
                     {without_width(images), without_width(filter), bias(), one(y.stride), one(padding),
                      one(y.dilation), Argument::of_bool(node_.kind == Op::TransposedConv), one(y.adjustment),
                      Argument::of_int(node_.groups)},
                     dtype_, {sizes[0], sizes[1], sizes[2]});
    return shaped("aten::unsqueeze_copy.out", {Argument::tensor(signal), Argument::of_int(3)}, shape,
                  image());
  }

  Held convolve(Argument images, Argument filter, bool pads, const Shape& shape) {
    const auto& [y, x] = node_.window;
    if (x.size == 1 && (x.pad_before | x.pad_after | x.adjustment) == 0 && input_shape(0)[2] == 1 &&
        input_shape(0)[1] > 1 && !xnn::is_int8(values_.payload().values[node_.output].type))
      return convolve_column(images, filter, pads ? y.pad_before : 0, shape);
    return shaped("aten::convolution.out",
                  {std::move(images), std::move(filter), bias(), pair(y.stride, x.stride),
                   pads ? pair(y.pad_before, x.pad_before) : pair(0, 0), pair(y.dilation, x.dilation),
                   Argument::of_bool(node_.kind == Op::TransposedConv), pair(y.adjustment, x.adjustment),
                   Argument::of_int(node_.groups)},
                  shape, image());
  }

  Held convolution() {
    const bool is_even = is_evenly_padded(node_.window);
    const Argument images = is_even ? input(0, image()) : padded_image(node_.window, 0);
    return convolve(images, input(1, node_.kind == Op::Conv ? image() : DimOrder{1, 2, 3, 0}), is_even,
                    values_.shape(node_.output));
  }

  // From [groups x outputs, height, width, inputs] to [groups x inputs, outputs, height, width]. It is
  // folded.
  Argument transposed_filter() {
    const std::vector<int32_t> stored = values_.sizes_in(input_shape(1), c_order(4));
    const auto groups = static_cast<int32_t>(node_.groups);
    const auto step = [&](const char* name, const Argument& from, const std::vector<int32_t>& numbers,
                          const std::vector<int32_t>& sizes) {
      return Argument::tensor(values_.call(name, {from, Argument::of_ints(numbers)}, dtype_, sizes));
    };
    const std::vector grouped{groups, stored[0] / groups, stored[1], stored[2], stored[3]};
    const std::vector swapped{groups, stored[3], grouped[1], stored[1], stored[2]};
    const std::vector joined{static_cast<int32_t>(std::min<int64_t>(int64_t{groups} * stored[3], INT32_MAX)),
                             grouped[1], stored[1], stored[2]};
    const Argument filter = step("aten::view_copy.out", plain_input(1), grouped, grouped);
    return step("aten::view_copy.out", step("aten::permute_copy.out", filter, {0, 4, 1, 2, 3}, swapped),
                joined, joined);
  }

  Held transposed_convolution() {
    const Shape& shape = values_.shape(node_.output);
    const Argument images = input(0, image());
    if (is_evenly_padded(node_.window)) return convolve(images, transposed_filter(), true, shape);
    const Held whole = convolve(images, transposed_filter(), false, with_padding(shape, node_.window));
    return result("aten::constant_pad_nd.out", {tensor(whole), paddings(node_.window, -1), real(0)}, image());
  }

  // Whether even padding gives as many places in that mode. Only a static shape can tell.
  bool stands_for_ceil_mode(const xnn::Window& window) const {
    const auto gives = [&](const xnn::WindowAxis& axis, int dim) {
      const Slide even{axis.size, axis.stride, axis.dilation, axis.pad_before, axis.pad_before};
      return even.places(input_shape(0)[dim], true) == values_.shape(node_.output)[dim];
    };
    const VarId images = values_.held(node_.inputs[0]).var;
    return images != kNoVar && !values_.graph().type(images).dynamic && gives(window.height, 1) &&
           gives(window.width, 2);
  }

  Held max_pool(const xnn::Window& window) {
    const auto& [y, x] = window;
    const bool ceil_mode = !is_evenly_padded(window) && stands_for_ceil_mode(window);
    const bool pads =
        (is_evenly_padded(window) || ceil_mode) && y.pad_before <= y.size / 2 && x.pad_before <= x.size / 2;
    return result("aten::max_pool2d.out",
                  {pads ? input(0, image()) : padded_image(window, -INFINITY), pair(y.size, x.size),
                   pair(y.stride, x.stride), pads ? pair(y.pad_before, x.pad_before) : pair(0, 0),
                   pair(y.dilation, x.dilation), Argument::of_bool(pads && ceil_mode)},
                  image());
  }

  // The axis, 1 or 2, that the window covers whole while it covers one pixel of the other. Else 0.
  int whole_axis() const {
    const auto& [y, x] = node_.window;
    if ((y.pad_before | y.pad_after | x.pad_before | x.pad_after) != 0) return 0;
    if (x.size == 1 && y.size == input_shape(0)[1]) return 1;
    return y.size == 1 && x.size == input_shape(0)[2] ? 2 : 0;
  }

  // The exporter writes a maximum along a dynamic axis as a pool whose window is that axis's bound.
  Held max_pool() {
    const int axis = whole_axis();
    const xnn::WindowAxis& across = axis == 1 ? node_.window.width : node_.window.height;
    if (axis == 0 || across.stride != 1) return max_pool(node_.window);
    const Argument images = input(0, image());
    if (!values_.graph().type(images.var).dynamic) return max_pool(node_.window);
    return result(
        "aten::amax.out",
        {images, Argument::of_ints<int>({image()[static_cast<size_t>(axis)]}), Argument::of_bool(true)},
        image());
  }

  // The exporter's is over a whole axis. The indices of any other are left out, which fails if they are read.
  Held argmax_pool() {
    const int axis = whole_axis();
    if (axis == 0) {
      xnn::Window window = node_.window;
      auto& [y, x] = window;
      y.stride = y.size;
      x.stride = x.size;
      y.dilation = x.dilation = 1;
      return max_pool(window);
    }
    const Argument images = input(0, image());
    const std::vector<int32_t> sizes = values_.sizes_in(values_.shape(node_.output), image());
    const bool dynamic = values_.graph().type(images.var).dynamic;
    const VarId largest = values_.add_temporary(dtype_, sizes, dynamic);
    const VarId indices = values_.add_temporary(DType::Int64, sizes, dynamic);
    values_.append(
        Node::call("aten::max.dim_max",
                   {images, Argument::of_int(image()[static_cast<size_t>(axis)]), Argument::of_bool(true),
                    Argument::tensor(largest, Access::Write), Argument::tensor(indices, Access::Write)}));
    values_.hold(node_.indices, {indices, image()});
    return {largest, image()};
  }

  // More padding at the end stands for ceil mode, whose shape can be checked only if it is static.
  Held average_pool() {
    const auto& [y, x] = node_.window;
    const Argument images = input(0, image());
    const bool is_even = is_evenly_padded(node_.window);
    if (!is_even && values_.graph().type(images.var).dynamic) return {};
    return result("aten::avg_pool2d.out",
                  {images,
                   pair(y.size, x.size),
                   pair(y.stride, x.stride),
                   pair(y.pad_before, x.pad_before),
                   Argument::of_bool(!is_even),
                   Argument::of_bool(false),
                   {}},
                  image());
  }

  Held global_pool() {
    const size_t rank = values_.rank(node_.inputs[0]);
    if (rank < 3) return {};
    const DimOrder order = rank == 4 ? image() : c_order(rank);
    const bool keeps_dims = (node_.flags & xnn::kKeepDims) != 0;
    return result(
        "aten::mean.out",
        {input(0, order), pair(order[rank - 3], order[rank - 2]), Argument::of_bool(keeps_dims), {}},
        keeps_dims ? order : c_order(rank - 2));
  }

  Held movement() {
    if (node_.kind == Op::Reshape) return reshape();
    const DimOrder order = easiest_order();
    if (node_.kind == Op::Concatenate) {
      if (node_.axis >= order.size()) return {};
      Argument parts = Argument::list(Kind::TensorList, {});
      for (const xnn::Id id : node_.inputs) parts.members.push_back(operand(id, order));
      return result("aten::cat.out", {parts, Argument::of_int(order[node_.axis])}, order);
    }
    Held x{input(0, order).var, order};
    if (node_.kind == Op::Slice) return slice(x);
    if (node_.kind == Op::Pad) {
      std::vector<uint32_t> pads(2 * order.size());
      for (size_t i = 0; i < order.size(); ++i) {
        pads[2 * (order.size() - 1 - order[i])] = node_.before[i];
        pads[2 * (order.size() - 1 - order[i]) + 1] = node_.after[i];
      }
      return result("aten::constant_pad_nd.out", {tensor(x), Argument::of_ints(pads), real(node_.scalar)},
                    order);
    }
    for (size_t i = 0; i < node_.permutation.size() && node_.kind == Op::Transpose; ++i)
      x.order[i] = order[node_.permutation[i]];
    return x;
  }

  Held reshape() {
    const Held& held = values_.held(node_.inputs[0]);
    if (held.var != kNoVar && !values_.graph().type(held.var).dynamic &&
        input_shape(0) == values_.shape(node_.output))
      return {input(0, held.order).var, held.order};
    const VarId signal = held.var != kNoVar && held.order == c_order(4) ? signal_in(held.var) : kNoVar;
    if (signal != kNoVar && values_.graph().type(signal).shape() == values_.shape(node_.output))
      return {signal, c_order(3)};
    std::vector<int64_t> sizes(node_.sizes.begin(), node_.sizes.end());
    std::replace(sizes.begin(), sizes.end(), int64_t{0}, int64_t{-1});
    return result("aten::view_copy.out", {plain_input(0), Argument::of_ints(sizes)}, c_order(sizes.size()));
  }

  // Like the backend, narrow_copy refuses a dynamic input that is too small, where slice_copy would cut it
  // short.
  Held slice(Held x) {
    const bool dynamic = values_.graph().type(x.var).dynamic;
    for (size_t i = 0; i < x.order.size(); ++i) {
      std::vector<int32_t> sizes = values_.graph().type(x.var).sizes;
      const int64_t start = node_.before[i];
      const int64_t size = node_.sizes[i];
      if (size == 0 || (!dynamic && sizes[x.order[i]] == size)) continue;
      sizes[x.order[i]] = static_cast<int32_t>(std::min<int64_t>(size, INT32_MAX));
      std::vector args{tensor(x), Argument::of_int(x.order[i]), Argument::of_int(start),
                       Argument::of_int(dynamic ? size : start + size)};
      if (!dynamic) args.push_back(Argument::of_int(1));
      x.var = values_.call(dynamic ? "aten::narrow_copy.out" : "aten::slice_copy.Tensor_out", std::move(args),
                           dtype_, std::move(sizes));
    }
    return x;
  }

  PayloadValues& values_;
  const xnn::Node& node_;
  DType dtype_ = DType::Float32;  // The one that it is computed in.
};

}  // namespace

void lift_float_node(PayloadValues& values, const xnn::Node& node) { NodeLifter(values, node).run(); }

Held clamp_to_range(PayloadValues& values, const Held& x, xnn::Range range) {
  if (range.is_everything()) return x;
  const TensorType type = values.graph().type(x.var);
  return {
      values.call("aten::clamp.out", {tensor(x), real(range.min), real(range.max)}, type.dtype, type.sizes),
      x.order};
}

}  // namespace wick::opt
