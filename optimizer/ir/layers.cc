#include "optimizer/ir/layers.h"

#include <algorithm>

#include "optimizer/ir/patterns.h"

namespace wick::opt {
namespace {

constexpr std::string_view kAddmm = "aten::addmm.out";
constexpr std::string_view kMm = "aten::mm.out";
constexpr std::string_view kLinear = "aten::linear.out";
constexpr std::string_view kConvolution = "aten::convolution.out";
constexpr std::string_view kMaxPool = "aten::max_pool2d.out";
constexpr std::string_view kMaxPoolWithIndices = "aten::max_pool2d_with_indices.out";
constexpr std::string_view kAveragePool = "aten::avg_pool2d.out";
constexpr std::string_view kAdaptivePool = "aten::_adaptive_avg_pool2d.out";
constexpr std::string_view kBatchNorm = "aten::_native_batch_norm_legit_no_training.out";

bool is_empty_list(const Argument& argument) { return argument.has_members() && argument.members.empty(); }

// A list may have one number for all axes. Empty if one is computed, or out of range.
std::vector<int64_t> per_axis(const Argument& argument, size_t axes, int64_t lowest) {
  std::vector<int64_t> numbers = argument.as_ints().value_or(std::vector<int64_t>());
  if (numbers.size() == 1) numbers.assign(axes, int64_t{numbers[0]});
  const auto fits = [&](int64_t number) { return number >= lowest && number <= INT32_MAX; };
  if (numbers.size() != axes || !std::all_of(numbers.begin(), numbers.end(), fits)) numbers.clear();
  return numbers;
}

bool read(const Argument& argument, int64_t Slide::*field, Window& window, int64_t lowest = 1) {
  const std::vector<int64_t> numbers = per_axis(argument, window.size(), lowest);
  for (size_t axis = 0; axis < numbers.size(); ++axis) window[axis].*field = numbers[axis];
  return !numbers.empty();
}

bool read_padding(const Argument& argument, Window& window) {
  return read(argument, &Slide::pad_before, window, 0) && read(argument, &Slide::pad_after, window, 0);
}

bool read_flag(const Argument& argument, bool& flag) {
  flag = argument.as_int() != 0;
  return argument.as_int().has_value();
}

// (input, kernel_size, stride, padding, ...)
bool read_pool_window(const std::vector<Argument>& args, Window& window) {
  window.resize(2);
  return read(args[1], &Slide::taps, window) &&
         read(args[is_empty_list(args[2]) ? 1 : 2], &Slide::stride, window) && read_padding(args[3], window);
}

// (input, kernel_size, stride, padding, dilation, ceil_mode, out), and then perhaps the indices.
std::optional<Pool> max_pool_of(const std::vector<Argument>& args) {
  Pool pool{Pool::Kind::Max, args[0].var, args[6].var, args.size() > 7 ? args[7].var : kNoVar, {}};
  const bool is_read = read_pool_window(args, pool.window) && read(args[4], &Slide::dilation, pool.window) &&
                       read_flag(args[5], pool.ceil_mode);
  return is_read ? std::optional(std::move(pool)) : std::nullopt;
}

// (input, kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override, out)
std::optional<Pool> average_pool_of(const std::vector<Argument>& args) {
  Pool pool{Pool::Kind::Average, args[0].var, args[7].var, kNoVar, {}};
  const bool is_read = read_pool_window(args, pool.window) && read_flag(args[4], pool.ceil_mode) &&
                       read_flag(args[5], pool.counts_padding) && args[6].is_none();
  return is_read ? std::optional(std::move(pool)) : std::nullopt;
}

// (input, output_size, out). It is a plain pool if its windows are all alike.
std::optional<Pool> adaptive_pool_of(const Graph& graph, const std::vector<Argument>& args) {
  Pool pool{Pool::Kind::Average, args[0].var, args[2].var, kNoVar, {}};
  pool.is_global = args[1].as_ints() == std::vector<int64_t>{1, 1};
  const TensorType& from = graph.type(pool.input);
  const TensorType& to = graph.type(pool.out);
  if (from.dynamic || to.dynamic) return pool.is_global ? std::optional(pool) : std::nullopt;
  if (from.rank() < 2 || from.rank() != to.rank() || from.numel() == 0 || to.numel() == 0)
    return std::nullopt;
  for (size_t dim = from.rank() - 2; dim < from.rank(); ++dim) {
    if (from.sizes[dim] % to.sizes[dim] != 0) return std::nullopt;
    const int64_t taps = from.sizes[dim] / to.sizes[dim];
    pool.window.push_back({taps, taps});
  }
  return pool;
}

}  // namespace

Argument list_of(const Window& window, int64_t Slide::*field) {
  std::vector<int64_t> numbers;
  for (const Slide& axis : window) numbers.push_back(axis.*field);
  return Argument::of_ints(numbers);
}

std::optional<Dot> dot_of(const Node& node) {
  const std::vector<Argument>& args = node.args;
  if (node.is(kLinear)) return Dot{args[0].var, args[1].var, args[2].var, args[3].var, false};
  if (node.is(kMm)) return Dot{args[0].var, args[1].var, kNoVar, args[2].var, true};
  // (bias, input, weights, beta, alpha, out)
  if (!node.is(kAddmm) || args[3].as_double() != 1 || args[4].as_double() != 1) return std::nullopt;
  return Dot{args[1].var, args[2].var, args[0].var, args[5].var, true};
}

// (input, weight, bias, stride, padding, dilation, transposed, output_padding, groups, out)
std::optional<Conv> conv_of(const Graph& graph, const Node& node) {
  if (!node.is(kConvolution)) return std::nullopt;
  const std::vector<Argument>& args = node.args;
  Conv conv{args[0].var, args[1].var, args[2].var, args[9].var, {}, args[8].as_int().value_or(0), false, {}};
  const std::vector<int32_t>& filter = graph.type(conv.weights).sizes;
  for (size_t dim = 2; dim < filter.size(); ++dim) conv.window.push_back({filter[dim]});
  if (!read(args[3], &Slide::stride, conv.window) || !read_padding(args[4], conv.window) ||
      !read(args[5], &Slide::dilation, conv.window) || !read_flag(args[6], conv.is_transposed) ||
      conv.groups < 1 || conv.groups > filter[0] || filter[0] % conv.groups != 0) {
    return std::nullopt;
  }
  conv.output_padding = conv.is_transposed && !is_empty_list(args[7])
                            ? per_axis(args[7], conv.window.size(), 0)
                            : std::vector<int64_t>(conv.window.size());
  return conv.output_padding.empty() ? std::nullopt : std::optional(std::move(conv));
}

std::optional<Pool> pool_of(const Graph& graph, const Node& node) {
  if (is_one_of(node, {kMaxPool, kMaxPoolWithIndices})) return max_pool_of(node.args);
  if (node.is(kAveragePool)) return average_pool_of(node.args);
  return node.is(kAdaptivePool) ? adaptive_pool_of(graph, node.args) : std::nullopt;
}

// (input, weight, bias, mean, variance, momentum, eps, out, saved_mean, saved_invstd)
std::optional<Norm> norm_of(const Node& node) {
  const std::vector<Argument>& args = node.args;
  const std::optional<double> epsilon = node.is(kBatchNorm) ? args[6].as_double() : std::nullopt;
  if (!epsilon) return std::nullopt;
  return Norm{args[0].var, args[1].var, args[2].var, args[3].var, args[4].var,
              *epsilon,    args[7].var, args[8].var, args[9].var};
}

std::optional<IntegerWindow> integer_window_of(const Graph& graph, const Node& node) {
  const std::vector<Argument>& args = node.args;
  if (node.is("wick::integer_max_pool2d.out")) {
    const std::optional<Pool> pool = max_pool_of(args);
    if (!pool || graph.type(pool->input).rank() != 4) return std::nullopt;
    return IntegerWindow{pool->window, 3, std::nullopt, pool->ceil_mode};
  }
  // (input, zero_point, weight, bias, stride, padding, dilation, ...)
  if (!node.is("wick::integer_convolution.out")) return std::nullopt;
  IntegerWindow conv{{}, 5, args[1].as_int()};
  const std::vector<int32_t>& filter = graph.type(args[2].var).sizes;
  for (size_t dim = 2; dim < filter.size(); ++dim) conv.window.push_back({filter[dim]});
  const bool is_read = conv.zero_point && filter.size() == graph.type(args[0].var).rank() &&
                       read(args[4], &Slide::stride, conv.window) && read_padding(args[5], conv.window) &&
                       read(args[6], &Slide::dilation, conv.window);
  return is_read ? std::optional(std::move(conv)) : std::nullopt;
}

bool calls_layer(const Node& node) {
  return is_one_of(node, {kAddmm, kMm, kLinear, kConvolution, kMaxPool, kMaxPoolWithIndices, kAveragePool,
                          kAdaptivePool, kBatchNorm});
}

Node call_of(const Dot& dot) {
  return Node::call(kLinear, {Argument::tensor(dot.input), Argument::tensor(dot.weights),
                              Argument::tensor_or_none(dot.bias), Argument::tensor(dot.out, Access::Write)});
}

Node call_of(const Conv& conv) {
  return Node::call(kConvolution,
                    {Argument::tensor(conv.input), Argument::tensor(conv.weights),
                     Argument::tensor_or_none(conv.bias), list_of(conv.window, &Slide::stride),
                     list_of(conv.window, &Slide::pad_before), list_of(conv.window, &Slide::dilation),
                     Argument::of_bool(conv.is_transposed), Argument::of_ints(conv.output_padding),
                     Argument::of_int(conv.groups), Argument::tensor(conv.out, Access::Write)});
}

Node without_indices(Node max_pool) {
  if (max_pool.is(kMaxPoolWithIndices)) max_pool.args.pop_back();
  max_pool.op = Node::call(kMaxPool, {}).op;
  return max_pool;
}

}  // namespace wick::opt
