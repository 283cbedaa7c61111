// Layouts are changed by nodes and not here, so that the passes fold them within their limits.
#include "optimizer/import/cortex_m.h"

#include <algorithm>
#include <cmath>

#include "optimizer/import/payloads/inliner.h"
#include "optimizer/ir/conversions.h"
#include "optimizer/ir/fused_layers.h"
#include "runtime/file/flatbuffer.h"

namespace wick::opt {
namespace {

constexpr std::string_view kPrefix = "cortex_m::";
constexpr std::string_view kNhwc = "_nhwc";
constexpr int32_t kLargestPadding = 1 << 12;
// Many calls can name the same multipliers, and each gets scales of its own.
constexpr size_t kMostScales = size_t{1} << 24;

bool is_cortex_m(const fb::Operator& op) {
  return text_of(op.name()).substr(0, kPrefix.size()) == kPrefix && text_of(op.overload()) == "out";
}

Argument read(VarId id) { return Argument::tensor_or_none(id); }
Argument integer(int64_t number) { return Argument::of_int(number); }
Argument real(double number) { return Argument::of(Value::of_double(number)); }

// CMSIS-NN's scales are 31-bit fractions and powers of two.
double scale_of(int64_t multiplier, int64_t shift) {
  return std::ldexp(static_cast<double>(multiplier),
                    static_cast<int>(std::clamp<int64_t>(shift, -256, 256)) - 31);
}

class Raiser {
 public:
  Raiser(Graph& graph, const Node& node, std::vector<Node>& nodes, size_t& scales_left)
      : graph_(graph), node_(node), args_(node), nodes_(nodes), scales_left_(scales_left) {}

  /// False if wick does not know the operator.
  bool run(std::string_view name) {
    is_nhwc_ = name.size() > kNhwc.size() && name.substr(name.size() - kNhwc.size()) == kNhwc;
    if (is_nhwc_) name.remove_suffix(kNhwc.size());
    constexpr std::pair<std::string_view, void (Raiser::*)()> kRules[] = {
        {"quantize_per_tensor", &Raiser::quantize},
        {"dequantize_per_tensor", &Raiser::dequantize},
        {"quantized_conv2d", &Raiser::dense},
        {"quantized_depthwise_conv2d", &Raiser::depthwise},
        {"quantized_transpose_conv2d", &Raiser::transposed},
        {"quantized_batch_matmul", &Raiser::batch_product},
        {"quantized_div", &Raiser::divide},
        {"quantized_linear", &Raiser::linear},
        {"quantized_add", &Raiser::add},
        {"quantized_mul", &Raiser::multiply},
        {"quantized_avg_pool2d", &Raiser::average_pool},
        {"quantized_max_pool2d", &Raiser::max_pool},
        {"quantized_activation", &Raiser::look_up},
        {"softmax", &Raiser::softmax},
        {"pad", &Raiser::pad},
        {"transpose", &Raiser::transpose},
        {"minimum", &Raiser::minimum},
        {"maximum", &Raiser::maximum}};
    const auto* rule =
        std::find_if(std::begin(kRules), std::end(kRules), [&](const auto& r) { return r.first == name; });
    if (rule == std::end(kRules)) return false;
    const size_t count = node_.args.size();
    if (expect(count >= 3 && node_.args[0].kind == Kind::Tensor &&
               node_.args[count - 2].kind == Kind::Tensor)) {
      out_ = node_.args[count - 2].var;
      (this->*rule->second)();
    }
    return true;
  }

  bool has_failed() const { return has_failed_ || args_.has_failed(); }

 private:
  bool expect(bool holds) {
    has_failed_ = has_failed_ || !holds;
    return !has_failed();
  }

  VarId call(std::string_view name, std::vector<Argument> args, VarId out) {
    args.push_back(Argument::tensor(out, Access::Write));
    nodes_.push_back(Node::call(name, std::move(args)));
    return out;
  }

  std::vector<Argument> own_arguments() const { return {node_.args.begin(), node_.args.end() - 2}; }

  VarId like(VarId id, DType dtype) {
    TensorType type = graph_.type(id);
    type.dtype = dtype;
    return graph_.add_temporary(std::move(type));
  }

  // Of a tensor that has the rank of `dims`.
  VarId room_for_permuted(VarId id, const std::vector<int>& dims) {
    const TensorType& type = graph_.type(id);
    std::vector<int32_t> sizes(dims.size());
    for (size_t i = 0; i < dims.size(); ++i) sizes[i] = type.sizes[static_cast<size_t>(dims[i])];
    return graph_.add_temporary(TensorType::in_c_order(type.dtype, std::move(sizes), type.dynamic));
  }
  VarId permuted(VarId id, const std::vector<int>& dims) {
    return call("aten::permute_copy.out", {read(id), Argument::of_ints(dims)}, room_for_permuted(id, dims));
  }

  // Calls `layer(input, out)` with images whose dimension 1 is the channels.
  template <class Layer>
  void on_images(VarId input, const Layer& layer) {
    if (has_failed() || !expect(graph_.type(input).rank() == 4 && graph_.type(out_).rank() == 4)) return;
    if (!is_nhwc_) return layer(input, out_);
    const VarId images = permuted(input, {0, 3, 1, 2});
    const VarId result = room_for_permuted(out_, {0, 3, 1, 2});
    layer(images, result);
    call("aten::permute_copy.out", {read(result), Argument::of_ints<int>({0, 2, 3, 1})}, out_);
  }

  Span<const int32_t> known_integers(VarId id) {
    const bool is_known = id != kNoVar && graph_.vars[id].is_known() && graph_.type(id).dtype == DType::Int32;
    return expect(is_known) ? graph_.vars[id].elements<int32_t>() : Span<const int32_t>();
  }

  VarId flattened(VarId id) {
    const auto count = static_cast<int32_t>(known_integers(id).size());
    return graph_.add_constant(TensorType::in_c_order(DType::Int32, {count}), graph_.vars[id].data);
  }

  template <class Numbers>
  VarId scales_of(const Numbers& multipliers, const Numbers& shifts) {
    if (!expect(multipliers.size() == shifts.size() && multipliers.size() <= scales_left_)) return kNoVar;
    scales_left_ -= multipliers.size();
    std::vector<float> scales(multipliers.size());
    for (size_t i = 0; i < scales.size(); ++i)
      scales[i] = static_cast<float>(std::clamp(scale_of(multipliers[i], shifts[i]), -1e9, 1e9));
    return graph_.add_constant(TensorType::in_c_order(DType::Float32, {static_cast<int32_t>(scales.size())}),
                               Data::copy(scales));
  }

  double next_scale() {
    const int32_t multiplier = args_.integer();
    return scale_of(multiplier, args_.integer());
  }

  VarId floats_of(VarId levels, double scale, int64_t zero_point) {
    return call("quantized_decomposed::dequantize_per_tensor.out",
                {read(levels),
                 real(scale),
                 integer(zero_point),
                 integer(INT8_MIN),
                 integer(INT8_MAX),
                 integer(static_cast<int>(DType::Int8)),
                 {}},
                like(levels, DType::Float32));
  }
  void quantize_result(VarId floats, double scale, int32_t zero_point) {
    quantize_to(out_, floats, scale, {1, zero_point, INT8_MIN, INT8_MAX});
  }
  void quantize_to(VarId out, VarId floats, double scale, const Encoding& levels) {
    call("quantized_decomposed::quantize_per_tensor.out",
         {read(floats), real(scale), integer(levels.zero_point), integer(levels.low), integer(levels.high),
          integer(static_cast<int>(DType::Int8))},
         out);
  }

  void quantize() { call("quantized_decomposed::quantize_per_tensor.out", own_arguments(), out_); }
  void dequantize() {
    std::vector<Argument> args = own_arguments();
    args.emplace_back();
    call("quantized_decomposed::dequantize_per_tensor.out", std::move(args), out_);
  }
  void transpose() { call("aten::permute_copy.out", own_arguments(), out_); }
  void minimum() { call("aten::minimum.out", own_arguments(), out_); }
  void maximum() { call("aten::maximum.out", own_arguments(), out_); }

  // `pads` are [top, left, bottom, right].
  VarId padded(VarId images, const std::vector<int64_t>& pads, int64_t level) {
    TensorType type = graph_.type(images);
    const auto fits = [](int64_t pad) { return pad >= 0 && pad <= kLargestPadding; };
    if (!expect(std::all_of(pads.begin(), pads.end(), fits) &&
                std::max(type.sizes[2], type.sizes[3]) <= INT32_MAX / 2))
      return images;
    type.sizes[2] += static_cast<int32_t>(pads[0] + pads[2]);
    type.sizes[3] += static_cast<int32_t>(pads[1] + pads[3]);
    return call(
        "aten::constant_pad_nd.out",
        {read(images), Argument::of_ints<int64_t>({pads[1], pads[3], pads[0], pads[2]}), integer(level)},
        graph_.add_temporary(std::move(type)));
  }

  void dense() { convolve(false); }
  void depthwise() { convolve(true); }

  // (input, weight, bias, stride, padding, dilation, [depth_multiplier,] input_offset, output_offset,
  // multipliers, shifts, low, high, scratch). A weight is [out, height, width, in], or if depthwise [1,
  // height, width, out].
  void convolve(bool is_depthwise) {
    const VarId input = args_.tensor();
    const VarId weights = args_.tensor();
    const VarId bias = args_.optional_tensor();
    const Argument& stride = args_.list();
    std::vector<int64_t> pads = args_.list().as_ints().value_or(std::vector<int64_t>());
    const Argument& dilation = args_.list();
    if (is_depthwise) args_.integer();
    const int64_t zero_point = -int64_t{args_.integer()};
    const int32_t out_zero_point = args_.integer();
    const Span<const int32_t> multipliers = known_integers(args_.tensor());
    const VarId scales = scales_of(multipliers, known_integers(args_.tensor()));
    const int32_t low = args_.integer();
    const int32_t high = args_.integer();
    on_images(input, [&](VarId images, VarId out) {
      if (!expect(graph_.type(weights).rank() == 4 && graph_.type(weights).sizes[3] > 0)) return;
      const int32_t groups =
          graph_.type(images).sizes[1] / (is_depthwise ? 1 : graph_.type(weights).sizes[3]);
      const VarId filter = is_depthwise ? permuted(weights, {3, 0, 1, 2}) : permuted(weights, {0, 3, 1, 2});
      if (pads.size() == 4) images = padded(images, std::exchange(pads, {0, 0}), zero_point);
      call("wick::integer_convolution.out",
           {read(images), integer(zero_point), read(filter), read(bias), stride, Argument::of_ints(pads),
            dilation, integer(groups), read(scales), integer(out_zero_point), integer(low), integer(high)},
           out);
    });
  }

  // (input, weight, bias, stride, padding, output_padding, dilation, input_offset, output_offset,
  // multipliers, shifts, low, high, scratch, scratch). A weight is [out, height, width, in]. It runs on
  // floats, in units of the result's steps.
  void transposed() {
    const VarId input = args_.tensor();
    const VarId weights = args_.tensor();
    const VarId bias = args_.optional_tensor();
    const Argument& stride = args_.list();
    const Argument& padding = args_.list();
    const Argument& output_padding = args_.list();
    const Argument& dilation = args_.list();
    const int64_t zero_point = -int64_t{args_.integer()};
    Encoding levels;
    levels.zero_point = args_.integer();
    const Span<const int32_t> multipliers = known_integers(args_.tensor());
    const VarId scales = scales_of(multipliers, known_integers(args_.tensor()));
    levels.low = args_.integer();
    levels.high = args_.integer();
    on_images(input, [&](VarId images, VarId out) {
      if (!expect(graph_.type(weights).rank() == 4)) return;
      const VarId filter = permuted(weights, {3, 0, 1, 2});
      const VarId real_filter = like(filter, DType::Float32);
      nodes_.push_back(dequantize_call(filter, scales, 1, real_filter));
      const VarId real_bias = bias != kNoVar ? scaled(known_integers(bias), scales) : kNoVar;
      const VarId sums =
          call("aten::convolution.out",
               {read(floats_of(images, 1, zero_point)), read(real_filter), read(real_bias), stride, padding,
                dilation, Argument::of_bool(true), output_padding, integer(1)},
               like(out, DType::Float32));
      quantize_to(out, sums, 1, levels);
    });
  }

  VarId scaled(Span<const int32_t> integers, VarId scales) {
    const Span<const float> factors = graph_.vars[scales].elements<float>();
    if (!expect(integers.size() == factors.size())) return kNoVar;
    std::vector<float> reals(factors.size());
    for (size_t i = 0; i < reals.size(); ++i) reals[i] = static_cast<float>(integers[i]) * factors[i];
    return graph_.add_constant(graph_.type(scales), Data::copy(reals));
  }

  // (input, offset, transposed matrices, offset, zero_point, multiplier, shift, scratch)
  void batch_product() {
    const VarId left = args_.tensor();
    const int64_t left_zero_point = -int64_t{args_.integer()};
    const VarId right = args_.tensor();
    const int64_t right_zero_point = -int64_t{args_.integer()};
    const int32_t zero_point = args_.integer();
    const double scale = next_scale();
    if (!expect(scale > 0) || !expect(graph_.type(right).rank() == 3)) return;
    const VarId rows = floats_of(left, 1, left_zero_point);
    const VarId columns = floats_of(permuted(right, {0, 2, 1}), 1, right_zero_point);
    quantize_result(call("aten::bmm.out", {read(rows), read(columns)}, like(out_, DType::Float32)), 1 / scale,
                    zero_point);
  }

  // (input, weight, bias, kernel_sum, input_offset, filter_offset, output_offset, multipliers, shifts, high,
  // low)
  void linear() {
    const VarId input = args_.tensor();
    const VarId weights = args_.tensor();
    const VarId bias = args_.optional_tensor();
    const VarId sums = args_.optional_tensor();  // The bias, with the input's zero point folded in.
    const int64_t zero_point = -int64_t{args_.integer()};
    expect(args_.integer() == 0);
    const int32_t out_zero_point = args_.integer();
    const std::vector<int64_t> multipliers = args_.integers(1);
    const VarId scales = scales_of(multipliers, args_.integers(1));
    const int32_t high = args_.integer();
    const int32_t low = args_.integer();
    if (has_failed()) return;
    call("wick::integer_linear.out",
         {read(input), integer(sums != kNoVar ? 0 : zero_point), read(weights),
          read(sums != kNoVar ? flattened(sums) : bias), read(scales), integer(out_zero_point), integer(low),
          integer(high)},
         out_);
  }

  // (input, zero_point, multiplier, shift) twice, and (zero_point, multiplier, shift, low, high)
  void add() {
    constexpr double kHeadroom = 1 << 20;  // CMSIS-NN shifts each operand by this first.
    std::vector<Argument> args;
    double scales[2] = {};
    for (double& scale : scales) {
      args.insert(args.end(), {read(args_.tensor()), integer(args_.integer())});
      scale = next_scale() * kHeadroom;
    }
    const int32_t zero_point = args_.integer();
    const double last = next_scale();
    args.insert(args.end(), {real(scales[0] * last), real(scales[1] * last), integer(zero_point),
                             integer(args_.integer()), integer(args_.integer())});
    if (!has_failed()) call("wick::integer_add.out", std::move(args), out_);
  }

  // Reads (input, zero_point) twice, and gives each input less its zero point.
  std::vector<Argument> centred_pair() {
    std::vector<Argument> pair;
    for (int i = 0; i < 2; ++i) {
      const VarId levels = args_.tensor();
      const int32_t zero_point = args_.integer();
      if (!has_failed() && expect(graph_.type(levels).dtype == DType::Int8))
        pair.push_back(read(floats_of(levels, 1, zero_point)));
    }
    return pair;
  }

  // (a pair, zero_point, multiplier, shift)
  void multiply() {
    const std::vector<Argument> factors = centred_pair();
    const int32_t zero_point = args_.integer();
    const double scale = next_scale();
    if (expect(scale > 0))
      quantize_result(call("aten::mul.out", factors, like(out_, DType::Float32)), 1 / scale, zero_point);
  }

  // (a pair, zero_point, scale). A division by 0 gives 0.
  void divide() {
    const std::vector<Argument> pair = centred_pair();
    const int32_t zero_point = args_.integer();
    const double scale = args_.real();
    if (!expect(scale > 0)) return;
    const VarId quotients = call("aten::div.out", pair, like(out_, DType::Float32));
    const VarId is_zero = call("aten::eq.Scalar_out", {pair[1], integer(0)}, like(out_, DType::Bool));
    quantize_result(
        call("aten::where.self_out", {read(is_zero), pair[1], read(quotients)}, like(out_, DType::Float32)),
        1 / scale, zero_point);
  }

  // (input, kernel_size, stride, padding, ceil_mode, zero_point, multiplier, shift, scratch)
  void average_pool() {
    const VarId input = args_.tensor();
    std::vector<Argument> args{{},
                               {},
                               args_.list(),
                               args_.list(),
                               args_.list(),
                               Argument::of_bool(args_.integer() != 0),
                               Argument::of_bool(false),
                               real(1)};
    args[1] = integer(args_.integer());
    args.insert(args.end(), {args[1], integer(INT8_MIN), integer(INT8_MAX)});
    on_images(input, [&](VarId images, VarId out) {
      args[0] = read(images);
      call("wick::integer_avg_pool2d.out", args, out);
    });
  }

  // (input, kernel_size, stride, padding, dilation, ceil_mode, zero_point, zero_point, low, high)
  void max_pool() {
    const VarId input = args_.tensor();
    std::vector<Argument> args{{},           args_.list(), args_.list(),
                               args_.list(), args_.list(), Argument::of_bool(args_.integer() != 0)};
    const int32_t zero_point = args_.integer();
    expect(args_.integer() == zero_point);
    const int32_t low = args_.integer();
    const int32_t high = args_.integer();
    on_images(input, [&](VarId images, VarId out) {
      args[0] = read(images);
      const VarId largest = call("wick::integer_max_pool2d.out", args,
                                 low == INT8_MIN && high == INT8_MAX ? out : like(out, DType::Int8));
      if (largest != out)
        call("wick::integer_rescale.out",
             {read(largest), integer(0), real(1), integer(0), integer(low), integer(high)}, out);
    });
  }

  // (input, table), where the table starts at -128.
  void look_up() {
    constexpr int32_t kLevels = 256;
    const VarId input = args_.tensor();
    const VarId given = args_.tensor();
    const TensorType type = TensorType::in_c_order(DType::Int8, {kLevels});
    if (has_failed() || !expect(graph_.vars[given].is_known() && graph_.type(given) == type)) return;
    const Span<const int8_t> levels = graph_.vars[given].elements<int8_t>();
    std::vector<int8_t> table(kLevels);
    std::rotate_copy(levels.begin(), levels.begin() + kLevels / 2, levels.end(), table.begin());
    call("wick::integer_table.out", {read(input), read(graph_.add_constant(type, Data::copy(table)))}, out_);
  }

  // (input, dim, zero_point, out_zero_point, multiplier, shift, diff_min)
  void softmax() {
    constexpr double kOne = 1 << 26;  // The scale is that of a number with 5 whole bits.
    const VarId input = args_.tensor();
    const int32_t dim = args_.integer();
    const int32_t zero_point = args_.integer();
    const int32_t out_zero_point = args_.integer();
    const double scale = next_scale() / kOne;
    if (!expect(scale > 0)) return;
    const VarId scores = floats_of(input, scale, zero_point);
    quantize_result(call("aten::_softmax.out", {read(scores), integer(dim), Argument::of_bool(false)},
                         like(out_, DType::Float32)),
                    1.0 / 256, out_zero_point);
  }

  // (input, before, after, level). The lists are for the last four dimensions, as [N, H, W, C] if the tensor
  // can be taken to lie so.
  void pad() {
    const VarId input = args_.tensor();
    const std::vector<int64_t> before = args_.integers(4);
    const std::vector<int64_t> after = args_.integers(4);
    const int32_t level = args_.integer();
    if (has_failed() || !expect(graph_.type(input).rank() <= 4)) return;
    const TensorType& type = graph_.type(input);
    const bool is_channels_last =
        type.rank() == 4 && (type.sizes[1] == 1 || (type.sizes[2] == 1 && type.sizes[3] == 1) ||
                             (type.dim_order[0] == 0 && type.dim_order[1] == 2));
    constexpr size_t kPlaceInNhwc[] = {0, 3, 1, 2};
    std::vector<int64_t> pads;
    for (size_t dim = 4; dim-- > 4 - type.rank();) {
      const size_t place = is_channels_last ? kPlaceInNhwc[dim] : dim;
      pads.insert(pads.end(), {before[place], after[place]});
    }
    call("aten::constant_pad_nd.out", {read(input), Argument::of_ints(pads), integer(level)}, out_);
  }

  Graph& graph_;
  const Node& node_;
  ArgumentReader args_;
  std::vector<Node>& nodes_;
  size_t& scales_left_;
  VarId out_ = kNoVar;
  bool is_nhwc_ = false;
  bool has_failed_ = false;
};

}  // namespace

bool has_cortex_m_operators(const fb::Method& method) {
  for (const fb::Operator& op : tables_of(method.operators())) {
    if (is_cortex_m(op)) return true;
  }
  return false;
}

Status raise_cortex_m_operators(Graph& graph, Diagnostic& diag) {
  if (!has_cortex_m_operators(*graph.exported)) return Status::Ok;
  Inliner inliner(graph);
  size_t scales_left = kMostScales;
  std::vector<Node> nodes;
  for (Node& node : graph.nodes) {
    const size_t first_node = nodes.size();
    const auto first_var = static_cast<VarId>(graph.vars.size());
    Raiser raiser(graph, node, nodes, scales_left);
    // An app's own operator of the name comes first.
    const fb::Operator* op = node.op == nullptr ? node.exported_operator : nullptr;
    if (op == nullptr || !is_cortex_m(*op) || !raiser.run(text_of(op->name()).substr(kPrefix.size()))) {
      nodes.push_back(std::move(node));
      continue;
    }
    WICK_CHECK(
        diag, !raiser.has_failed() && inliner.adopt(nodes, first_node, first_var), Unsupported,
        "'{}' calls {} with other arguments than ExecuTorch 1.6 gives it, or with external multipliers.\n"
        "Export the model without the Cortex-M passes, which wick does not need.",
        graph.name(), text_of(op->name()));
  }
  graph.nodes = std::move(nodes);
  return Status::Ok;
}

}  // namespace wick::opt
