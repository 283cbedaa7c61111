// One rule for each ATen operator that has a counterpart in XNNPACK.
#include "optimizer/lower/delegation/candidate.h"

#include <algorithm>
#include <cmath>

#include "kernels/core/dtypes.h"
#include "optimizer/ir/layers.h"
#include "optimizer/ir/patterns.h"

namespace wick::opt {
namespace {

using Op = xnn::NodeKind;

// A rule returns null, or why the node does not fit.
using Refusal = const char*;
constexpr Refusal kComputedOption = "an option is computed at run time, or is out of range";
constexpr Refusal kNotAnImage = "it does not work on 2-d images";
constexpr Refusal kNothingFaster = "XNNPACK has nothing faster for it";
constexpr Refusal kDynamic = "XNNPACK needs static shapes for it";
constexpr Refusal kVariableWeights = "its weights are not constants";

struct Match {
  Graph& graph;
  const Uses& uses;
  const Node& node;
  Candidate result;

  const Argument& arg(size_t index) const { return node.args[index]; }
  const TensorType& in() const { return graph.type(result.inputs[0]); }
  const TensorType& out() const { return graph.type(result.output); }

  Refusal accept(Op kind, Layout layout = Layout::Any) {
    result.node.kind = kind;
    result.layout = layout;
    return layout == Layout::ChannelsLast && in().rank() != 4 ? kNotAnImage : nullptr;
  }

  VarId add_number(double number) {
    return graph.add_constant(TensorType::in_c_order(DType::Float32, {1}),
                              Data::copy(std::vector{static_cast<float>(number)}));
  }
};

xnn::WindowAxis axis_of(const Slide& axis, int64_t output_padding = 0) {
  const auto narrow = [](int64_t number) { return static_cast<uint32_t>(number); };
  return {narrow(axis.taps),       narrow(axis.stride),    narrow(axis.dilation),
          narrow(axis.pad_before), narrow(axis.pad_after), narrow(output_padding)};
}

template <Op kKind>
Refusal unary(Match& m) {
  return m.accept(kKind);
}

Refusal clamp(Match& m) {
  const std::optional<Bounds> bounds = clamp_bounds(m.node);
  if (!bounds) return kComputedOption;
  m.result.node.range = {static_cast<float>(bounds->low), static_cast<float>(bounds->high)};
  return m.result.node.range.min < m.result.node.range.max ? m.accept(Op::Clamp) : kComputedOption;
}

Refusal leaky_relu(Match& m) {
  m.result.node.scalar = static_cast<float>(m.arg(1).as_double().value_or(NAN));
  return m.accept(Op::LeakyRelu);
}

Refusal gelu(Match& m) {
  return m.arg(1).literal.as_string() == "none" ? m.accept(Op::Gelu) : "XNNPACK lacks the tanh form";
}

template <Op kKind>
Refusal binary(Match& m) {
  const bool has_alpha = m.node.args.size() == 4;
  if (has_alpha && m.arg(2).as_double() != 1) return "its alpha is not 1";
  if (m.arg(1).kind == Kind::Tensor) {
    m.result.inputs.push_back(m.arg(1).var);
  } else if (const std::optional<double> number = m.arg(1).as_double()) {
    m.result.inputs.push_back(m.add_number(*number));
  } else {
    return kComputedOption;
  }
  // The exporter turns a Python number into a 0-d tensor, of any dtype.
  for (VarId& input : m.result.inputs) {
    const Var& var = m.graph.vars[input];
    if (var.type.rank() == 0 && var.is_known() && is_numeric(var.type.dtype) && !is_complex(var.type.dtype))
      input = m.add_number(floats_of(var)[0]);
  }
  return m.accept(kKind);
}

Refusal set_weights(Match& m, VarId filter, VarId bias, size_t channel_dim, int64_t groups = 1) {
  m.result.filter = find_weights(m.graph, m.uses, filter);
  if (!m.result.filter) return kVariableWeights;
  if (bias == kNoVar) return nullptr;
  const Var& var = m.graph.vars[m.result.bias = bias];
  const bool is_row = var.type.rank() > 0 &&
                      var.type.numel() == static_cast<uint64_t>(var.type.sizes.back()) &&
                      var.type.sizes.back() == m.graph.type(filter).sizes[channel_dim] * groups;
  return var.role == Role::Constant && var.type.dtype == DType::Float32 && is_row
             ? nullptr
             : "its bias is not one constant for each channel";
}

Refusal convolution(Match& m, const Conv& conv) {
  if (conv.window.size() != 2) return kNotAnImage;
  m.result.node.window = {axis_of(conv.window[0], conv.output_padding[0]),
                          axis_of(conv.window[1], conv.output_padding[1])};
  m.result.node.groups = static_cast<uint32_t>(conv.groups);
  m.result.pays = true;
  if (const Refusal refusal = conv.is_transposed ? set_weights(m, conv.weights, conv.bias, 1, conv.groups)
                                                 : set_weights(m, conv.weights, conv.bias, 0))
    return refusal;
  const bool is_depthwise = conv.groups > 1 && m.graph.type(conv.weights).sizes[1] == 1;
  return m.accept(conv.is_transposed ? Op::TransposedConv
                  : is_depthwise     ? Op::DepthwiseConv
                                     : Op::Conv,
                  Layout::ChannelsLast);
}

Refusal fully_connected(Match& m, const Dot& dot) {
  m.result.inputs = {dot.input};
  if (m.graph.type(dot.weights).rank() != 2) return "its weights are not a matrix";
  if (const Refusal refusal = set_weights(m, dot.weights, dot.bias, dot.is_by_columns ? 1 : 0))
    return refusal;
  m.result.node.flags = dot.is_by_columns != m.result.filter->is_transposed ? xnn::kTransposed : 0;
  // An unrolled loop gets a delegate for each turn, which costs more than a tiny product does.
  constexpr uint32_t kManyTurns = 16;
  constexpr uint64_t kTinyProduct = 4096;
  const auto depth = static_cast<uint64_t>(m.graph.type(dot.weights).sizes[dot.is_by_columns ? 0 : 1]);
  m.result.pays =
      m.uses.read_count(m.result.filter->stored) < kManyTurns || depth > kTinyProduct / m.out().numel();
  return m.accept(Op::FullyConnected, Layout::C);
}

Refusal bmm(Match& m) {
  m.result.inputs.push_back(m.arg(1).var);
  return m.accept(Op::BatchMatMul, Layout::C);
}

Refusal global_average(Match& m) {
  m.result.node.flags = m.out().rank() == 4 ? xnn::kKeepDims : 0;
  return m.accept(Op::GlobalAveragePool, Layout::ChannelsLast);
}

Refusal mean(Match& m) {
  const std::optional<std::vector<int>> dims = dims_in(m.arg(1), m.in().rank());
  return dims == std::vector{2, 3} || dims == std::vector{3, 2}
             ? global_average(m)
             : "it is not over an image's height and width";
}

Refusal pooling(Match& m, Pool pool) {
  if (pool.is_global) return global_average(m);
  if (pool.indices != kNoVar && m.uses.read_count(pool.indices) > 0) return "its indices are used";
  if (m.in().rank() != 4) return kNotAnImage;
  if (pool.ceil_mode && m.in().dynamic) return kDynamic;
  bool is_padded = false;
  bool is_dilated = false;
  for (size_t i = 0; i < pool.window.size(); ++i) {
    Slide& axis = pool.window[i];
    // XNNPACK has no ceil mode. More padding at the end has the same effect, as padding is never counted.
    if (pool.ceil_mode)
      axis.pad_after += std::max<int64_t>(axis.span(m.out().sizes[2 + i]) - m.in().sizes[2 + i], 0);
    is_padded = is_padded || axis.pad_after > 0;
    is_dilated = is_dilated || axis.dilation > 1;
  }
  // XNNPACK stands the nearest pixel in for padding, and with gaps in the window that may not be one of its
  // own.
  if (is_padded && is_dilated) return "it is both padded and dilated";
  if (is_padded && pool.counts_padding) return "XNNPACK has another divisor";
  m.result.node.window = {axis_of(pool.window[0]), axis_of(pool.window[1])};
  return m.accept(pool.kind == Pool::Kind::Max ? Op::MaxPool : Op::AveragePool, Layout::ChannelsLast);
}

Refusal layer(Match& m) {
  if (const std::optional<Dot> dot = dot_of(m.node)) return fully_connected(m, *dot);
  if (const std::optional<Conv> conv = conv_of(m.graph, m.node)) return convolution(m, *conv);
  if (const std::optional<Pool> pool = pool_of(m.graph, m.node)) return pooling(m, *pool);
  return norm_of(m.node) ? kNothingFaster
                         : "it has an option that is computed at run time, or that XNNPACK lacks";
}

Refusal upsample_bilinear(Match& m) {
  if (m.in().rank() != 4) return kNotAnImage;
  if (m.in().dynamic || m.out().dynamic) return kDynamic;
  const std::optional<int64_t> aligns_corners = m.arg(2).as_int();
  if (!aligns_corners) return kComputedOption;
  const Span<const double> factors =
      m.arg(3).kind == Kind::DoubleList ? m.arg(3).literal.items<double>() : Span<const double>();
  for (size_t i = 0; i < 2; ++i) {
    const int32_t size = m.out().sizes[2 + i];
    if (*aligns_corners == 0 && i < factors.size() && m.in().sizes[2 + i] * factors[i] != size)
      return "its factor is not the ratio of the sizes";
    if (size == 1) return "XNNPACK samples a single pixel elsewhere";
    m.result.node.sizes.push_back(static_cast<uint32_t>(size));
  }
  m.result.node.flags = *aligns_corners != 0 ? xnn::kAlignCorners : 0;
  return m.accept(Op::ResizeBilinear, Layout::ChannelsLast);
}

Refusal cat(Match& m) {
  const std::optional<std::vector<int>> axis = dims_in(m.arg(1), m.out().rank());
  if (!axis) return kComputedOption;
  m.result.node.axis = static_cast<uint32_t>(axis->front());
  for (const Argument& member : m.arg(0).members) m.result.inputs.push_back(member.var);
  return m.result.inputs.size() >= 2 && m.result.inputs.size() <= 5 ? m.accept(Op::Concatenate)
                                                                    : "XNNPACK joins only 2 to 5 tensors";
}

Refusal constant_pad(Match& m) {
  xnn::Node& node = m.result.node;
  const std::optional<std::vector<int64_t>> pads = m.arg(1).as_ints();
  const std::optional<double> filling = m.arg(2).as_double();
  if (!pads || !filling || pads->size() > 2 * m.in().rank()) return kComputedOption;
  node.scalar = static_cast<float>(*filling);
  node.before.resize(m.in().rank());
  node.after.resize(m.in().rank());
  for (size_t i = 0; i < pads->size(); ++i) {
    if ((*pads)[i] < 0 || (*pads)[i] > INT32_MAX) return "it also crops";
    (i % 2 == 0 ? node.before : node.after)[m.in().rank() - 1 - i / 2] = static_cast<uint32_t>((*pads)[i]);
  }
  return m.accept(Op::Pad);
}

Refusal slice(Match& m) {
  if (m.in().dynamic || m.out().dynamic) return kDynamic;
  const std::optional<std::vector<int>> dims = dims_in(m.arg(1), m.in().rank());
  const std::optional<int64_t> start = m.arg(2).is_none() ? 0 : m.arg(2).as_int();
  if (!dims || !start || m.arg(4).as_int() != 1) return "its start is computed, or its step is not 1";
  const auto dim = static_cast<size_t>(dims->front());
  m.result.node.sizes.assign(m.out().sizes.begin(), m.out().sizes.end());
  m.result.node.before.resize(m.in().rank());
  m.result.node.before[dim] =
      static_cast<uint32_t>(*start < 0 ? std::max<int64_t>(*start + m.in().sizes[dim], 0) : *start);
  return m.accept(Op::Slice);
}

Refusal permute(Match& m) {
  const std::optional<std::vector<int>> dims = permutation_of(m.graph, m.node);
  if (!dims) return kComputedOption;
  m.result.node.permutation.assign(dims->begin(), dims->end());
  return m.accept(Op::Transpose, Layout::C);
}

Refusal softmax(Match& m) {
  const bool is_last = dims_in(m.arg(1), m.in().rank()) == std::vector{static_cast<int>(m.in().rank()) - 1};
  return is_last ? m.accept(Op::Softmax, Layout::C) : "it is not over the last dimension";
}

struct Rule {
  std::string_view name;
  Refusal (*match)(Match&);
};

// Left out: sin, cos, exp and log, which XNNPACK runs as scalar loops, and sqrt, minimum and
// maximum, in which it mistreats infinity or NaN and gains nothing.
constexpr Rule kRules[] = {
    {"aten::bmm.out", bmm},
    {"aten::add.out", binary<Op::Add>},
    {"aten::add.Scalar_out", binary<Op::Add>},
    {"aten::sub.out", binary<Op::Subtract>},
    {"aten::sub.Scalar_out", binary<Op::Subtract>},
    {"aten::mul.out", binary<Op::Multiply>},
    {"aten::mul.Scalar_out", binary<Op::Multiply>},
    {"aten::div.out", binary<Op::Divide>},
    {"aten::div.Scalar_out", binary<Op::Divide>},
    {"aten::relu.out", clamp},
    {"aten::hardtanh.out", clamp},
    {"aten::clamp.out", clamp},
    {"aten::leaky_relu.out", leaky_relu},
    {"aten::gelu.out", gelu},
    {"aten::sigmoid.out", unary<Op::Sigmoid>},
    {"aten::tanh.out", unary<Op::Tanh>},
    {"aten::abs.out", unary<Op::Abs>},
    {"aten::neg.out", unary<Op::Negate>},
    {"aten::mean.out", mean},
    {"aten::upsample_bilinear2d.vec_out", upsample_bilinear},
    {"aten::cat.out", cat},
    {"aten::constant_pad_nd.out", constant_pad},
    {"aten::slice_copy.Tensor_out", slice},
    {"aten::permute_copy.out", permute},
    {"aten::_softmax.out", softmax},
};
constexpr Rule kConvert{{}, unary<Op::Convert>};
constexpr Rule kLayer{{}, layer};

Refusal apply(const Rule& rule, Match& m) {
  if (m.uses.is_rewritten(m.result.output)) return "its result is written more than once";
  if (m.out().numel() == 0) return "a tensor is 0-d or empty";
  // Nothing has checked the shapes of a node that depends on data.
  const bool loses_rank = !m.result.inputs.empty() && m.in().rank() > m.out().rank();
  return loses_rank && rule.match != mean ? "its result has a lower rank than its input" : rule.match(m);
}

std::string check_tensors(const Graph& graph, const Candidate& candidate) {
  std::vector<VarId> tensors = candidate.inputs;
  tensors.push_back(candidate.output);
  for (const VarId id : tensors) {
    const TensorType& type = graph.type(id);
    const bool is_encoded = candidate.node.kind == Op::Convert && type.encoding;
    if (type.dtype == DType::Float16) return "XNNPACK would add in float16, and lose precision";
    if (type.dtype != DType::Float32 && !is_encoded)
      return std::string("XNNPACK does not take this ") + dtype_name(type.dtype) + " tensor";
    if (type.rank() == 0 || type.numel() == 0) return "a tensor is 0-d or empty";
  }
  const auto is_constant = [&](VarId id) { return graph.vars[id].role == Role::Constant; };
  return std::all_of(candidate.inputs.begin(), candidate.inputs.end(), is_constant)
             ? "it reads only constants"
             : "";
}

}  // namespace

std::optional<Candidate> find_candidate(Graph& graph, const Uses& uses, const Node& node,
                                        std::string& reason) {
  const Rule* rule =
      std::find_if(std::begin(kRules), std::end(kRules), [&](const Rule& row) { return node.is(row.name); });
  if (converts(node)) rule = &kConvert;
  if (calls_layer(node)) rule = &kLayer;
  if (rule == std::end(kRules)) {
    reason = node.is_free() ? "it is a view or a size, and costs nothing" : kNothingFaster;
    return std::nullopt;
  }
  Match match{graph, uses, node, {}};
  if (node.args[0].kind == Kind::Tensor) match.result.inputs = {node.args[0].var};
  match.result.output = std::find_if(node.args.begin(), node.args.end(), [](const Argument& a) {
                          return a.access == Access::Write;
                        })->var;
  const Refusal refusal = apply(*rule, match);
  // A dtype says more than what a rule makes of it.
  reason = refusal != nullptr && match.out().dtype == DType::Float32 ? refusal
                                                                     : check_tensors(graph, match.result);
  if (reason.empty() && refusal != nullptr) reason = refusal;
  return reason.empty() ? std::optional(std::move(match.result)) : std::nullopt;
}

}  // namespace wick::opt
