#include "optimizer/passes/integer_calls.h"

#include <algorithm>
#include <cmath>

#include "kernels/integer/fixed_point.h"
#include "optimizer/ir/layers.h"
#include "optimizer/ir/patterns.h"

namespace wick::opt {
namespace {

// Each step appends arguments, and says whether the operator can take them.
class CallBuilder {
 public:
  CallBuilder(Graph& graph, const Uses& uses, const Sources& sources, const Node& node,
              const Quantized& result)
      : graph_(graph), uses_(uses), sources_(sources), node_(node), result_(result) {}

  std::optional<Node> build() && {
    if (const std::optional<Conv> conv = conv_of(graph_, node_))
      return finish("wick::integer_convolution.out", convolution(*conv));
    if (const std::optional<Dot> dot = dot_of(node_)) {
      return finish("wick::integer_linear.out",
                    operand(dot->input) && layer(dot->weights, dot->is_by_columns, dot->bias));
    }
    if (const std::optional<Pool> pool = pool_of(graph_, node_))
      return finish("wick::integer_avg_pool2d.out", average_pool(*pool));
    if (node_.is("aten::add.out")) return finish("wick::integer_add.out", add());
    if (const std::optional<Pool> pool = mean_as_pool())
      return finish("wick::integer_avg_pool2d.out", average_pool(*pool));
    if (node_.is("aten::mean.out")) return finish("wick::integer_mean.out", mean());
    if (converts(node_, Direction::Quantize) || clamp_bounds(node_))
      return finish("wick::integer_rescale.out", operand(arg(0).var) && scales());
    return std::nullopt;
  }

 private:
  const Argument& arg(size_t i) const { return node_.args[i]; }

  std::optional<Node> finish(std::string_view name, bool matches) {
    if (!matches) return std::nullopt;
    append({Argument::of_int(result_.zero_point), Argument::of_int(result_.low),
            Argument::of_int(result_.high), Argument::tensor(result_.var, Access::Write)});
    return Node::call(name, std::move(args_));
  }

  bool append(std::initializer_list<Argument> arguments) {
    args_.insert(args_.end(), arguments);
    return true;
  }

  template <class T>
  Argument constant(DType dtype, const std::vector<T>& values) {
    return Argument::tensor(graph_.add_constant(
        TensorType::in_c_order(dtype, {static_cast<int32_t>(values.size())}), Data::copy(values)));
  }

  bool operand(VarId id) {
    const auto source = sources_.find(id);
    if (source == sources_.end()) return false;
    operand_scales_.push_back(source->second.scale);
    return append({Argument::tensor(source->second.var), Argument::of_int(source->second.zero_point)});
  }

  // One for each operand.
  bool scales() {
    return std::all_of(operand_scales_.begin(), operand_scales_.end(), [&](double operand_scale) {
      const double scale = operand_scale / result_.scale;
      return scale <= integer::kMaxScale && append({Argument::of(Value::of_double(scale))});
    });
  }

  // The bias in units of one product. Empty if it is too large for them, or they are too coarse for it.
  std::vector<int32_t> integer_bias(const Var& bias, const Weights& weights, size_t channels) const {
    if (!bias.is_known() || bias.type.dtype != DType::Float32 || bias.type.numel() != channels ||
        bias.type.rank() == 0 || static_cast<size_t>(bias.type.sizes.back()) != channels) {
      return {};
    }
    std::vector<int32_t> integers;
    for (const float real : bias.elements<float>()) {
      const double unit = operand_scales_[0] * weights.scales[integers.size() % weights.scales.size()];
      const double units = std::nearbyint(real / unit);
      const bool fits = std::abs(units) <= INT32_MAX && std::abs(units * unit - real) <= result_.scale / 2;
      if (!fits) return {};
      integers.push_back(static_cast<int32_t>(units));
    }
    return integers;
  }

  // The weight, the bias, `options` and the scales.
  bool layer(VarId weight, bool is_transposed, VarId bias, std::initializer_list<Argument> options = {}) {
    const std::optional<Weights> weights = find_weights(graph_, uses_, weight);
    if (!weights || !weights->is_quantized() || weights->is_transposed != is_transposed ||
        (weights->scales.size() > 1 && weights->axis != 0)) {
      return false;
    }
    const TensorType type = graph_.type(weights->stored);
    if (type.rank() < 2 || type.rank() > 4 || type.numel() == 0 ||
        (type.rank() == 2 && !type.is_contiguous()))
      return false;
    const auto channels = static_cast<size_t>(type.sizes[0]);
    if (type.numel() / channels > integer::kMaxProducts) return false;
    std::vector<float> scales;
    for (const float weight_scale : weights->scales) {
      const double scale = operand_scales_[0] * weight_scale / result_.scale;
      if (scale > integer::kMaxScale) return false;
      scales.push_back(static_cast<float>(scale));
    }
    Argument integers;
    if (bias != kNoVar) {
      const std::vector<int32_t> values = integer_bias(graph_.vars[bias], *weights, channels);
      if (values.empty()) return false;
      integers = constant(DType::Int32, values);
    }
    return append({Argument::tensor(weights->stored), integers}) && append(options) &&
           append({constant(DType::Float32, scales)});
  }

  bool convolution(const Conv& conv) {
    return !conv.is_transposed && operand(conv.input) &&
           layer(conv.weights, false, conv.bias,
                 {list_of(conv.window, &Slide::stride), list_of(conv.window, &Slide::pad_before),
                  list_of(conv.window, &Slide::dilation), Argument::of_int(conv.groups)});
  }

  bool add() { return arg(2).as_double() == 1 && operand(arg(0).var) && operand(arg(1).var) && scales(); }

  bool average_pool(const Pool& pool) {
    return pool.kind == Pool::Kind::Average && !pool.window.empty() && operand(pool.input) &&
           append({list_of(pool.window, &Slide::taps), list_of(pool.window, &Slide::stride),
                   list_of(pool.window, &Slide::pad_before), Argument::of_bool(pool.ceil_mode),
                   Argument::of_bool(pool.counts_padding)}) &&
           scales();
  }

  // A pool takes an image in any dim order.
  std::optional<Pool> mean_as_pool() const {
    if (!node_.is("aten::mean.out") || arg(2).as_int() != 1) return std::nullopt;
    const TensorType& type = graph_.type(arg(0).var);
    const std::optional<std::vector<int>> dims = dims_in(arg(1), type.rank());
    if (type.rank() != 4 || type.dynamic || type.numel() == 0 ||
        (dims != std::vector{2, 3} && dims != std::vector{3, 2}))
      return std::nullopt;
    return Pool{
        Pool::Kind::Average, arg(0).var, node_.sole_result(), kNoVar, {{type.sizes[2]}, {type.sizes[3]}}};
  }

  // (input, dim, keepdim, dtype)
  bool mean() {
    const std::optional<std::vector<int>> dims = dims_in(arg(1), graph_.type(arg(0).var).rank());
    if (!dims || dims->empty()) return false;
    const auto [first, last] = std::minmax_element(dims->begin(), dims->end());
    const bool are_neighbours = *last - *first + 1 == static_cast<int>(dims->size());
    return are_neighbours && operand(arg(0).var) && append({arg(1), arg(2)}) && scales();
  }

  Graph& graph_;
  const Uses& uses_;
  const Sources& sources_;
  const Node& node_;
  const Quantized& result_;
  std::vector<Argument> args_;
  std::vector<double> operand_scales_;
};

}  // namespace

std::optional<Node> integer_call(Graph& graph, const Uses& uses, const Sources& sources, const Node& node,
                                 const Quantized& result) {
  return CallBuilder(graph, uses, sources, node, result).build();
}

// (..., low, high, out)
void narrow_result(Node& call, int32_t low, int32_t high) {
  for (const size_t back : {size_t{2}, size_t{3}}) {
    Argument& limit = call.args[call.args.size() - back];
    limit = Argument::of_int(std::clamp<int64_t>(limit.literal.as_int(), low, high));
  }
}

}  // namespace wick::opt
