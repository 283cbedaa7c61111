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

// Then every band reads some of the input.
bool is_modest(const Slide& slide) { return std::max(slide.pad_before, slide.pad_after) < slide.extent(); }

// The rows that a fused layer reads, with its padding for them. It pads by itself, as a separable block does
// that after its expansion.
struct FusedBand {
  FusedBand(const Slide& whole, bool is_transposed, int64_t size, Rows rows) : slide(whole) {
    if (!is_transposed) {
      const Rows padded = padded_reach(whole, rows);
      input = {std::max<int64_t>(padded.begin, 0), std::min(padded.end, size)};
      slide.pad_before = input.begin - padded.begin;
      slide.pad_after = padded.end - input.end;
      return;
    }
    const Rows uncut{rows.begin + whole.pad_before, rows.end + whole.pad_before};
    const int64_t earliest = std::max<int64_t>(uncut.begin - whole.extent() + whole.stride, 0) / whole.stride;
    input.end = std::min((uncut.end - 1) / whole.stride + 1, size);
    input.begin = std::min({earliest, uncut.begin / whole.stride, input.end - 1});
    slide.pad_before = uncut.begin - input.begin * whole.stride;
    slide.pad_after = (input.end - 1) * whole.stride + whole.extent() - uncut.end;
  }

  Slide slide;
  Rows input;
};

std::optional<Split> fused(const Graph& graph, const FusedLayer& layer, size_t dim) {
  const TensorType& from = graph.type(layer.input);
  const TensorType& to = graph.type(layer.out);
  const size_t features = layer.window.empty() ? to.rank() - 1 : 1;
  const bool shares_scale = layer.kind == FusedLayer::Kind::DynamicDot && !layer.dynamic.is_by_row;
  if (dim == features || shares_scale) return std::nullopt;
  const int64_t size = from.sizes[dim];
  const bool slides = dim > features;
  const Slide slide = slides ? layer.window[dim - 2] : Slide();
  const bool is_transposed = slides && layer.is_transposed;
  // A residual can stretch the product.
  if ((is_transposed ? slide.span(size) : slide.places(size)) != to.sizes[dim] || !is_modest(slide))
    return std::nullopt;

  const auto band = [=](Rows rows) { return FusedBand(slide, is_transposed, size, rows); };
  Split split{layer.out, dim, {{layer.input, dim, [band](Rows rows) { return band(rows).input; }}}, {}, true};
  if (layer.residual != kNoVar) {
    const TensorType& residual = graph.type(layer.residual);
    const size_t missing = to.rank() - residual.rank();
    if (dim >= missing && residual.sizes[dim - missing] > 1)
      split.reads.push_back({layer.residual, dim - missing});
  }
  split.call = [=](Rows rows, const std::vector<VarId>& pieces, VarId out) {
    FusedLayer piece = layer;
    piece.input = pieces[0];
    piece.out = out;
    if (pieces.size() > 1) piece.residual = pieces[1];
    if (slides) piece.window[dim - 2] = band(rows).slide;
    return call_of(piece);
  };
  return split;
}

// A layer that pads both ends alike gets its padding along the split as rows of its input.
std::optional<Split> padded_evenly(ArgumentSplit split, const Window& window, size_t padding_argument,
                                   double fill, bool has_weights) {
  const VarId input = split.node().args[0].var;
  const size_t first_sliding = split.result().rank() - window.size();
  if (split.dim() < first_sliding) return std::nullopt;
  const size_t axis = split.dim() - first_sliding;
  const Slide slide = window[axis];
  if (!is_modest(slide)) return std::nullopt;
  split.read(0, {input, split.dim(), [slide](Rows rows) { return padded_reach(slide, rows); }, fill});
  Window unpadded = window;
  unpadded[axis].pad_before = 0;
  return split.finish([padding_argument, padding = list_of(unpadded, &Slide::pad_before)](
                          Rows /*rows*/, Node& call) { call.args[padding_argument] = padding; },
                      has_weights);
}

// Its stride, padding and dilation follow one another from `stride_argument` on. Empty if one is no full
// list.
Window window_from(const Node& node, size_t stride_argument, const std::vector<int64_t>& taps) {
  Window window(taps.size());
  size_t argument = stride_argument;
  for (const auto field : {&Slide::stride, &Slide::pad_before, &Slide::dilation}) {
    const std::vector<int64_t> numbers = node.args[argument++].as_ints().value_or(std::vector<int64_t>());
    if (numbers.size() != taps.size()) return {};
    for (size_t axis = 0; axis < taps.size(); ++axis) window[axis].*field = numbers[axis];
  }
  for (size_t axis = 0; axis < taps.size(); ++axis) {
    window[axis].taps = taps[axis];
    window[axis].pad_after = window[axis].pad_before;
  }
  return window;
}

// (input, zero_point, weight, bias, stride, padding, dilation, ...)
std::optional<Split> integer_convolution(ArgumentSplit split) {
  const std::vector<Argument>& args = split.node().args;
  const std::vector<int32_t>& filter = split.graph().type(args[2].var).sizes;
  const Window window = window_from(split.node(), 4, {filter.begin() + 2, filter.end()});
  const auto zero_point = static_cast<double>(args[1].as_int().value_or(0));
  return padded_evenly(std::move(split), window, 5, zero_point, true);
}

// (input, kernel_size, stride, padding, dilation, ...)
std::optional<Split> integer_max_pool(ArgumentSplit split) {
  const Window window =
      window_from(split.node(), 2, split.node().args[1].as_ints().value_or(std::vector<int64_t>()));
  const double lowest = split.result().dtype == DType::Int8 ? INT8_MIN : 0;
  return window.size() == 2 ? padded_evenly(std::move(split), window, 3, lowest, false) : std::nullopt;
}

std::optional<Split> pooling(ArgumentSplit split, const Pool& pool) {
  const DType dtype = split.result().dtype;
  if (split.node().is("aten::_adaptive_avg_pool2d.out") ||
      (dtype != DType::Float32 && dtype != DType::Float16))
    return std::nullopt;
  if (pool.kind == Pool::Kind::Max) return padded_evenly(std::move(split), pool.window, 3, -HUGE_VAL, false);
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
  const auto reach = [=](Rows rows) {
    const auto row_at = [&](double place) { return std::clamp<int64_t>(std::llround(place), 0, height); };
    return Rows{row_at(static_cast<double>(rows.begin) * step - kMargin),
                row_at(static_cast<double>(rows.end) * step + kMargin)};
  };
  const auto call = [=, width = sizes[3], new_height = sizes[2], down = factor(0), across = factor(1)](
                        Rows rows, const std::vector<VarId>& pieces, VarId out) {
    const std::vector<int64_t> geometry{height,     reach(rows).begin, new_height,
                                        rows.begin, rows.count(),      width};
    return Node::call(
        "wick::resize_band.out",
        {Argument::tensor(pieces[0]), Argument::of_int(filter), Argument::of_bool(aligns_corners),
         Argument::of(Value::of_double(down)), Argument::of(Value::of_double(across)),
         Argument::of_ints(geometry), Argument::tensor(out, Access::Write)});
  };
  return Split{args.back().var, 2, {{args[0].var, 2, reach}}, call};
}

std::optional<Split> linear(ArgumentSplit split, const Dot& dot) {
  const std::vector<Argument>& args = split.node().args;
  if (split.dim() + 1 == split.result().rank()) return std::nullopt;
  // Only addmm has its bias first.
  const size_t input = split.node().is("aten::addmm.out") ? 1 : 0;
  split.read(input, {args[input].var, split.dim()});
  if (dot.bias != kNoVar) split.read_broadcast(input == 1 ? 0 : 2);
  return split.finish({}, true);
}

}  // namespace

std::optional<Split> layer_split_of(const Graph& graph, const Node& node, size_t dim) {
  if (const std::optional<FusedLayer> layer = fused_layer_of(graph, node)) return fused(graph, *layer, dim);
  ArgumentSplit split(graph, node, dim);
  if (const std::optional<Dot> dot = dot_of(node)) return linear(std::move(split), *dot);
  const size_t rank = split.result().rank();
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
  if (conv && convolves && !conv->is_transposed)
    return padded_evenly(std::move(split), conv->window, 4, 0, true);
  if (!conv && convolves) return integer_convolution(std::move(split));
  if (!is_on_images) return std::nullopt;
  if (pool) return pooling(std::move(split), *pool);
  if (filter) return resize(split, *filter);
  return node.is("wick::integer_max_pool2d.out") ? integer_max_pool(std::move(split)) : std::nullopt;
}

}  // namespace wick::opt
