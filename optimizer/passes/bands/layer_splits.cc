// The splits of layers. All have a batch first, and those with a window can be split along it too.
#include <algorithm>
#include <cmath>

#include "optimizer/ir/fused_layers.h"
#include "optimizer/ir/patterns.h"
#include "optimizer/passes/bands/splits.h"

namespace wick::opt {
namespace {

// With the padding, whose rows lie outside the input.
Rows padded_reach(const Slide& slide, Rows rows) {
  return {rows.begin * slide.stride - slide.pad_before,
          (rows.end - 1) * slide.stride - slide.pad_before + slide.extent()};
}

// Then every band reads some of the input, and has a size that fits. Nothing has checked a dynamic call.
bool is_modest(const Slide& slide) {
  constexpr int64_t kLargest = 1 << 24;
  return std::min({slide.taps, slide.stride, slide.dilation}) >= 1 && slide.pad_before >= 0 &&
         std::max({slide.extent(), slide.stride, -slide.pad_after}) <= kLargest &&
         std::max(slide.pad_before, slide.pad_after) < slide.extent();
}

// How many places a window has, or what so many span.
Scaling size_rule_of(const Slide& slide, bool is_transposed = false, bool ceil_mode = false) {
  if (is_transposed) return {slide.stride, slide.span(0)};
  const int64_t after =
      ceil_mode ? std::min(slide.pad_after + slide.stride, slide.extent()) - 1 : slide.pad_after;
  return {1, slide.pad_before + after - slide.extent() + slide.stride, slide.stride};
}

// The rows that a fused layer reads, with its padding for them. It pads by itself, as a separable block does
// that after its expansion.
struct FusedBand {
  Slide whole;
  bool is_transposed;
  int64_t bound;

  // As if the input had no end.
  Rows reach(Rows rows) const {
    if (!is_transposed) return padded_reach(whole, rows);
    const int64_t begin = rows.begin + whole.pad_before;
    // Rows that are added at the end need one of the input too.
    const int64_t earliest =
        std::max<int64_t>(begin + std::min<int64_t>(whole.pad_after, 0) - whole.extent() + whole.stride, 0);
    return {std::min(earliest, begin) / whole.stride, (rows.end + whole.pad_before - 1) / whole.stride + 1};
  }

  Rows input(Rows rows) const {
    return {std::max<int64_t>(reach(rows).begin, 0), std::min(reach(rows).end, bound)};
  }

  int64_t pad_before(Rows rows) const {
    return is_transposed ? rows.begin + whole.pad_before - input(rows).begin * whole.stride
                         : input(rows).begin - reach(rows).begin;
  }

  Argument pad_after(Band& band) const {
    const int64_t end = reach(band.rows).end;
    if (!is_transposed) return band.numbers.scaled(band.input_size, {-1, end, 1, 0, whole.pad_after});
    // Where the rows that it reads end in the uncut result, and where those that it gives do.
    const int64_t overhang = whole.extent() - whole.stride;
    const auto end_of = [&](int64_t cut, int64_t most) {
      return band.numbers.scaled(band.input_size, {whole.stride, overhang - cut, 1, INT32_MIN, most});
    };
    const Argument spanned = end_of(0, std::min(end, bound) * whole.stride + overhang);
    return band.numbers.difference(spanned, end_of(whole.pad_after, band.rows.end + whole.pad_before));
  }
};

std::optional<Split> fused(const Graph& graph, const FusedLayer& layer, size_t dim) {
  const TensorType& from = graph.type(layer.input);
  const TensorType& to = graph.type(layer.out);
  const size_t features = layer.window.empty() ? to.rank() - 1 : 1;
  const bool shares_scale = layer.kind == FusedLayer::Kind::DynamicDot && !layer.dynamic.is_by_row;
  if (dim == features || shares_scale || layer.kind == FusedLayer::Kind::ConvPart ||
      from.rank() != to.rank() || (!layer.window.empty() && to.rank() != 4))
    return std::nullopt;
  const bool slides = dim > features;
  const FusedBand rule{slides ? layer.window[dim - 2] : Slide(), slides && layer.is_transposed,
                       from.sizes[dim]};
  Split split{layer.out, dim, {{layer.input, dim}}, {}, true, size_rule_of(rule.whole, rule.is_transposed),
              true};
  // A residual can stretch the product.
  if (!is_modest(rule.whole) || split.size_rule.of(rule.bound) != to.sizes[dim]) return std::nullopt;
  if (slides) split.reads[0].reach = [rule](Rows rows) { return rule.input(rows); };
  if (layer.residual != kNoVar) {
    const TensorType& residual = graph.type(layer.residual);
    if (residual.rank() > to.rank()) return std::nullopt;
    const size_t missing = to.rank() - residual.rank();
    const int32_t rows = dim >= missing ? residual.sizes[dim - missing] : 1;
    if (rows != 1 && rows != to.sizes[dim]) return std::nullopt;
    if (rows != 1) split.reads.push_back({layer.residual, dim - missing});
  }
  split.call = [=](Band& band) {
    FusedLayer piece = layer;
    piece.input = band.pieces[0];
    piece.out = band.out;
    if (band.pieces.size() > 1) piece.residual = band.pieces[1];
    if (!slides) return call_of(piece);
    piece.window[dim - 2].pad_before = rule.pad_before(band.rows);
    return call_of(piece, dim - 2, rule.pad_after(band));
  };
  return split;
}

// A layer that pads both ends alike gets its padding along the split as rows of its input.
std::optional<Split> padded_evenly(ArgumentSplit split, const Window& window, size_t padding_argument,
                                   double fill, bool has_weights, bool ceil_mode = false) {
  const VarId input = split.node().args[0].var;
  const size_t first_sliding = split.result().rank() - window.size();
  if (split.dim() < first_sliding) return std::nullopt;
  const size_t axis = split.dim() - first_sliding;
  const Slide slide = window[axis];
  // Rounding up adds no window that starts in the padding, which a band cannot tell from its input.
  const bool may_add_window = split.result().dynamic && ceil_mode && slide.pad_after > 0 &&
                              slide.pad_after + slide.stride > slide.extent();
  if (!is_modest(slide) || may_add_window) return std::nullopt;
  split.read(0, {input, split.dim(), [slide](Rows rows) { return padded_reach(slide, rows); }, fill,
                 slide.pad_after});
  Window unpadded = window;
  unpadded[axis].pad_before = 0;
  Split found = split.finish([padding_argument, padding = list_of(unpadded, &Slide::pad_before)](
                                 Band& /*band*/, Node& call) { call.args[padding_argument] = padding; },
                             has_weights);
  found.size_rule = size_rule_of(slide, false, ceil_mode);
  return found;
}

std::optional<Split> integer_layer(ArgumentSplit split) {
  const std::optional<IntegerWindow> layer = integer_window_of(split.graph(), split.node());
  if (!layer) return std::nullopt;
  const double lowest = split.result().dtype == DType::Int8 ? INT8_MIN : 0;
  const double fill = layer->zero_point ? static_cast<double>(*layer->zero_point) : lowest;
  return padded_evenly(std::move(split), layer->window, layer->padding_argument, fill,
                       layer->zero_point.has_value(), layer->ceil_mode);
}

std::optional<Split> pooling(ArgumentSplit split, const Pool& pool) {
  const DType dtype = split.result().dtype;
  if (split.node().is("aten::_adaptive_avg_pool2d.out") ||
      (dtype != DType::Float32 && dtype != DType::Float16))
    return std::nullopt;
  if (pool.kind == Pool::Kind::Max)
    return padded_evenly(std::move(split), pool.window, 3, -HUGE_VAL, false, pool.ceil_mode);
  // Rows of zeros would count in the divisor.
  const bool is_padded = pool.window[0].pad_before + pool.window[1].pad_before > 0;
  if (pool.ceil_mode || (is_padded && !pool.counts_padding)) return std::nullopt;
  return padded_evenly(std::move(split), pool.window, 3, 0, false);
}

// In the order of the filters of wick::resize_band.
constexpr std::string_view kResizes[][2] = {
    {"aten::upsample_nearest2d.out", "aten::upsample_nearest2d.vec_out"},
    {"aten::upsample_bilinear2d.out", "aten::upsample_bilinear2d.vec_out"},
    {"aten::upsample_bicubic2d.out", {}}};

std::optional<int64_t> filter_of(const Node& node) {
  for (size_t filter = 0; filter < std::size(kResizes); ++filter) {
    if (node.is(kResizes[filter][0]) || node.is(kResizes[filter][1])) return filter;
  }
  return std::nullopt;
}

// (self, output_size, [align_corners,] scales_h, scales_w, out), or with one list of factors.
std::optional<Split> resize(const ArgumentSplit& split, int64_t filter) {
  const std::vector<Argument>& args = split.node().args;
  if (split.dim() != 2 || split.result().dtype != DType::Float32) return std::nullopt;
  const bool aligns_corners = filter > 0 && args[2].as_int() != 0;
  const size_t first_factor = filter > 0 ? 3 : 2;
  if (args[first_factor].kind == Kind::DoubleList && args[first_factor].literal.items<double>().size() != 2)
    return std::nullopt;
  const auto factor = [&](size_t axis) {
    if (args[first_factor].kind == Kind::DoubleList) return args[first_factor].literal.items<double>()[axis];
    return first_factor + 2 < args.size() ? args[first_factor + axis].as_double().value_or(0) : 0;
  };
  const int64_t height = split.graph().type(args[0].var).sizes[2];
  const std::vector<int32_t>& sizes = split.result().sizes;
  const double step = static_cast<double>(height) / sizes[2];
  // Any rule for where a row falls then gives a place within two rows of this one, and a tap is two further.
  constexpr double kMargin = 4;
  const double named_step = factor(0) > 0 ? 1 / factor(0) : step;
  if (step > 1 || std::abs(named_step - step) * sizes[2] > 1 || height > 1 << 20) return std::nullopt;
  // Only whole factors give the same step at every size.
  const auto is_whole = [](double number) {
    return number >= 1 && number <= 1024 && number == std::floor(number);
  };
  const bool is_dynamic = split.result().dynamic;
  if (is_dynamic && (!args[1].is_none() || !is_whole(factor(0)) || !is_whole(factor(1)))) return std::nullopt;
  const auto rule_for = [&](size_t axis) {
    return is_dynamic ? Scaling{static_cast<int64_t>(factor(axis))} : Scaling{0, sizes[2 + axis]};
  };
  const auto reach = [=](Rows rows) {
    const auto row_at = [&](double place) { return std::clamp<int64_t>(std::llround(place), 0, height); };
    return Rows{row_at(static_cast<double>(rows.begin) * step - kMargin),
                row_at(static_cast<double>(rows.end) * step + kMargin)};
  };
  const auto call = [=, taller = rule_for(0), wider = rule_for(1), down = factor(0),
                     across = factor(1)](Band& band) {
    Arithmetic& numbers = band.numbers;
    const Argument new_height = numbers.scaled(band.input_size, taller);
    std::vector geometry{band.input_size,
                         Argument::of_int(reach(band.rows).begin),
                         new_height,
                         Argument::of_int(band.rows.begin),
                         numbers.scaled(new_height, {1, -band.rows.begin, 1, 0, band.rows.count()}),
                         numbers.scaled(numbers.size_of(band.pieces[0], 3), wider)};
    return Node::call(
        "wick::resize_band.out",
        {Argument::tensor(band.pieces[0]), Argument::of_int(filter), Argument::of_bool(aligns_corners),
         Argument::of(Value::of_double(down)), Argument::of(Value::of_double(across)),
         Argument::list(Kind::IntList, std::move(geometry)), Argument::tensor(band.out, Access::Write)});
  };
  return Split{args.back().var, 2, {{args[0].var, 2, reach}}, call, false, rule_for(0)};
}

std::optional<Split> linear(ArgumentSplit split, const Dot& dot) {
  const std::vector<Argument>& args = split.node().args;
  const size_t rank = split.result().rank();
  if (split.dim() + 1 == rank || split.graph().type(dot.input).rank() != rank) return std::nullopt;
  // Only addmm has its bias first.
  const size_t input = split.node().is("aten::addmm.out") ? 1 : 0;
  split.read(input, {args[input].var, split.dim()});
  if (dot.bias != kNoVar && !split.read_broadcast(input == 1 ? 0 : 2)) return std::nullopt;
  return split.finish({}, true);
}

}  // namespace

std::optional<Split> layer_split_of(const Graph& graph, const Node& node, size_t dim) {
  if (const std::optional<FusedLayer> layer = fused_layer_of(graph, node)) return fused(graph, *layer, dim);
  ArgumentSplit split(graph, node, dim);
  if (const std::optional<Dot> dot = dot_of(node)) return linear(std::move(split), *dot);
  const size_t rank = split.result().rank();
  if (node.args[0].kind != Kind::Tensor || graph.type(node.args[0].var).rank() != rank) return std::nullopt;
  const std::optional<Conv> conv = conv_of(graph, node);
  const std::optional<Pool> pool = pool_of(graph, node);
  const std::optional<int64_t> filter = filter_of(node);
  const bool convolves =
      (conv && rank == conv->window.size() + 2) || node.is("wick::integer_convolution.out");
  const bool is_on_images =
      rank == 4 && (pool || filter ||
                    is_one_of(node, {"aten::_adaptive_avg_pool2d.out", "wick::integer_max_pool2d.out",
                                     "wick::integer_avg_pool2d.out"}));
  const bool is_linear = node.is("wick::integer_linear.out");
  if (is_linear ? dim + 1 < rank : dim == 0 && (convolves || is_on_images)) {
    split.read(0, {node.args[0].var, dim});
    return split.finish({}, !is_on_images);
  }
  // The window of a dynamic filter is only a bound.
  if (convolves && graph.type(conv ? conv->weights : node.args[2].var).dynamic) return std::nullopt;
  if (conv && convolves && !conv->is_transposed)
    return padded_evenly(std::move(split), conv->window, 4, 0, true);
  if (is_on_images && pool) return pooling(std::move(split), *pool);
  if (is_on_images && filter) return resize(split, *filter);
  return integer_layer(std::move(split));
}

}  // namespace wick::opt
