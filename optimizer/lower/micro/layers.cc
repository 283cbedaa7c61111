#include "optimizer/lower/micro/layers.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "optimizer/ir/fused_layers.h"
#include "optimizer/ir/patterns.h"

namespace wick::opt {
namespace {

using micro::padded;

// Every place of a window then fits an int32.
constexpr int64_t kLargestWindow = 1 << 16;

micro::Levels read_levels(ArgumentReader& args) { return {args.integer(), args.integer(), args.integer()}; }

// A list may have one number for both axes, and a signal has no height.
void read_axes(const Argument& list, size_t rank, int32_t micro::Axis::*field, micro::Window& window) {
  const std::vector<int64_t> numbers = list.as_ints().value_or(std::vector<int64_t>());
  if (numbers.empty()) return;
  window.x.*field = static_cast<int32_t>(numbers.back());
  if (rank == 4) window.y.*field = static_cast<int32_t>(numbers.front());
}

micro::Images images_of(const TensorType& type) {
  return {0, type.rank() == 4 ? type.sizes[2] : 1, type.sizes.back(), type.sizes[1], type.sizes[1]};
}

micro::Window window_between(const micro::Images& in, const micro::Images& out, int32_t count) {
  return {count, in, out, {1, 1, 1, 0}, {1, 1, 1, 0}, 0, {}, 0};
}

Status check_window(const micro::Window& w, Diagnostic& diag) {
  const auto reach = [](const micro::Axis& axis) {
    return std::max({int64_t{axis.taps} * axis.dilation, int64_t{axis.stride}, int64_t{axis.pad_before}});
  };
  const int64_t most_pixels = INT32_MAX / 8 / std::max(w.in.pixel, 1);
  WICK_CHECK(diag,
             reach(w.x) < most_pixels && reach(w.y) < most_pixels / std::max(w.in.width, 1) &&
                 int64_t{w.y.taps} * w.x.taps <= kLargestWindow,
             Unsupported, "its window is too large");
  return Status::Ok;
}

// No pixel of the result may reach the input that it, or a later one, reads.
int64_t lead_of(const micro::Window& w) {
  const auto first_read = [](const micro::Axis& axis, int64_t place) {
    return std::max<int64_t>(place * axis.stride - axis.pad_before, 0);
  };
  int64_t lead = 0;
  int64_t earliest = INT64_MAX;
  for (int64_t pixel = int64_t{w.count} * w.out.height * w.out.width; pixel-- > 0;) {
    const int64_t line = pixel / w.out.width;
    const int64_t own_line = line / w.out.height * w.in.height + first_read(w.y, line % w.out.height);
    earliest =
        std::min(earliest, (own_line * w.in.width + first_read(w.x, pixel % w.out.width)) * w.in.pixel);
    lead = std::max(lead, (pixel + 1) * w.out.pixel - earliest);
  }
  return lead;
}

// A convolution or a linear layer.
class FilterLayer {
 public:
  FilterLayer(const Graph& graph, StepList& steps) : graph_(graph), steps_(steps) {}

  VarId weights = kNoVar, bias = kNoVar, scales = kNoVar;
  int32_t groups = 1;
  micro::Window window = {};

  Status add(BufferId in, VarId out, const DimOrder& order, Diagnostic& diag) {
    for (const VarId id : {weights, bias, scales})
      WICK_CHECK(diag, id == kNoVar || graph_.vars[id].is_known(), Unsupported,
                 "its weights are not in the program");
    WICK_TRY(check_window(window, diag));
    const bool is_depthwise = groups > 1 && groups == window.in.channels && groups == window.out.channels;
    const int32_t parts = is_depthwise ? 1 : groups;
    constexpr int32_t kMostParts = 1024;
    WICK_CHECK(diag, parts <= kMostParts && graph_.type(weights).numel() <= kMostConstantBytes, Unsupported,
               "it has over {} groups or over {} weights", kMostParts, kMostConstantBytes);
    WICK_TRY(fold_biases(diag));
    const BufferId result =
        parts == 1 ? steps_.add_result(out, order, {{in, lead_of(window)}}) : steps_.add_result(out, order);
    for (int32_t part = 0; part < parts; ++part) {
      micro::Filter step{window, 0, INT32_MIN, 0};
      step.in.at = part * (step.in.channels /= parts);
      step.out.at = part * (step.out.channels /= parts);
      is_depthwise ? add_depthwise(step, in, result) : add_group(step, in, result);
    }
    return Status::Ok;
  }

 private:
  Status fold_biases(Diagnostic& diag) {
    const TensorType& type = graph_.type(weights);
    const std::vector<float> levels = floats_of(graph_.vars[weights]);
    terms_ = static_cast<int32_t>(levels.size()) / type.sizes[0];
    const int32_t taps = terms_ / type.sizes[1];
    by_tap_.resize(levels.size());
    for (size_t i = 0; i < levels.size(); ++i) {
      const auto term = static_cast<int32_t>(i) % terms_;
      by_tap_[i - static_cast<size_t>(term - term % taps * type.sizes[1] - term / taps)] =
          static_cast<int8_t>(levels[i]);
    }
    const Span<const float> own_scales = graph_.vars[scales].elements<float>();
    for (size_t channel = 0; channel < static_cast<size_t>(type.sizes[0]); ++channel) {
      const int64_t own = bias != kNoVar ? graph_.vars[bias].elements<int32_t>()[channel] : 0;
      int64_t total = 0;
      int64_t largest = std::abs(own);
      for (int32_t term = 0; term < terms_; ++term) {
        total += weight(static_cast<int32_t>(channel), term);
        largest += 2 * int64_t{-INT8_MIN} * std::abs(weight(static_cast<int32_t>(channel), term));
      }
      WICK_CHECK(diag, largest <= INT32_MAX, Unsupported, "the sums of channel {} can pass an int32",
                 channel);
      const float scale = own_scales[channel % own_scales.size()];
      WICK_CHECK(diag, scale >= 0 && scale <= 65536, Unsupported, "the scale of channel {} is out of range",
                 channel);
      biases_.push_back(static_cast<int32_t>(own - total * window.in_zero_point));
      scales_.push_back(scale_of(scale));
    }
    return Status::Ok;
  }

  int8_t weight(int32_t channel, int32_t term) const {
    return by_tap_[static_cast<size_t>(int64_t{channel} * terms_ + term)];
  }

  bool has_large_scale() const {
    return std::any_of(scales_.begin(), scales_.end(),
                       [](micro::Scale scale) { return static_cast<int8_t>(scale) >= 0; });
  }

  void append_channels(const micro::Filter& step, bool is_split) {
    for (const std::vector<int32_t>* numbers : {&biases_, &scales_}) {
      std::vector<int32_t> own(static_cast<size_t>(padded(step.out.channels, micro::kStrip)));
      for (int32_t channel = 0; channel < step.out.channels; ++channel)
        own[static_cast<size_t>(is_split ? micro::split_place(channel) : channel)] =
            (*numbers)[static_cast<size_t>(int64_t{step.out.at} + channel)];
      steps_.append(own);
    }
  }

  void add_group(micro::Filter step, BufferId in, BufferId out) {
    using micro::kColumns, micro::kTerms;
    step.terms = padded(terms_, kTerms);
    // Beyond this, widened patches would take more RAM than they are worth.
    constexpr int32_t kMostWidenedTerms = 1024;
    const bool widens = step.count * step.out.height * step.out.width >= micro::kPatches &&
                        step.terms <= kMostWidenedTerms && !has_large_scale();
    const bool gathers = step.y.taps * step.x.taps > 1 || step.y.pad_before + step.x.pad_before > 0 ||
                         (step.out.height - 1) * step.y.stride >= step.in.height ||
                         (step.out.width - 1) * step.x.stride >= step.in.width;
    const BufferId patch = steps_.add_buffer(gathers ? step.terms : 0);
    const BufferId patches = steps_.add_buffer(widens ? int64_t{2} * micro::kPatches * step.terms : 0);
    if (widens) step.patches = 0;
    using Call = CompiledCall<micro::StepFunction>;
    steps_.add(has_large_scale() ? Call WICK_MICRO_CALL(convolve_any_scale) : Call WICK_MICRO_CALL(convolve),
               step, {{step.in.at, in}, {step.out.at, out}, {step.scratch, patch}, {step.patches, patches}});
    append_channels(step, false);
    std::vector<int8_t> packed(static_cast<size_t>(padded(step.out.channels, kColumns)) *
                               static_cast<size_t>(step.terms));
    for (int32_t channel = 0; channel < step.out.channels; ++channel) {
      for (int32_t term = 0; term < terms_; ++term) {
        const int32_t block = channel / kColumns * step.terms + term / kTerms * kTerms;
        const int32_t at = block * kColumns + channel % kColumns * kTerms + term % kTerms;
        packed[static_cast<size_t>(at)] = weight(step.out.at + channel, term);
      }
    }
    steps_.append(packed);
  }

  void add_depthwise(micro::Filter step, BufferId in, BufferId out) {
    using micro::kStrip;
    step.terms = terms_;
    const BufferId scratch = steps_.add_buffer(int64_t{4} * terms_ + step.in.channels);
    using Call = CompiledCall<micro::StepFunction>;
    steps_.add(
        has_large_scale() ? Call WICK_MICRO_CALL(depthwise_any_scale) : Call WICK_MICRO_CALL(depthwise), step,
        {{step.in.at, in}, {step.out.at, out}, {step.scratch, scratch}});
    append_channels(step, true);
    std::vector<int8_t> packed(static_cast<size_t>(padded(step.out.channels, kStrip)) *
                               static_cast<size_t>(terms_));
    for (int32_t channel = 0; channel < step.out.channels; ++channel) {
      for (int32_t tap = 0; tap < terms_; ++tap) {
        const int32_t at = (channel / kStrip * terms_ + tap) * kStrip + channel % kStrip;
        packed[static_cast<size_t>(at)] = weight(channel, tap);
      }
    }
    steps_.append(packed);
  }

  const Graph& graph_;
  StepList& steps_;
  int32_t terms_ = 0;
  std::vector<int8_t> by_tap_;  // [channels, taps, inputs]
  std::vector<int32_t> biases_, scales_;
};

Status check_read(const ArgumentReader& args, Diagnostic& diag) {
  WICK_CHECK(diag, !args.has_failed(), Unsupported, "an option is computed at run time");
  return Status::Ok;
}

Status add_average(const micro::Average& step, BufferId in, VarId out, const DimOrder& order, StepList& steps,
                   Diagnostic& diag) {
  WICK_TRY(check_window(step, diag));
  const BufferId sums = steps.add_buffer(int64_t{4} * padded(step.in.channels, micro::kStrip));
  steps.add(WICK_MICRO_CALL(average_pool), step,
            {{step.in.at, in},
             {step.out.at, steps.add_result(out, order, {{in, lead_of(step)}})},
             {step.scratch, sums}});
  return Status::Ok;
}

}  // namespace

micro::Scale scale_of(double real) {
  int exponent = 0;
  std::frexp(real, &exponent);
  const int shift = real > 0 ? std::max(exponent + 1, -31) : -31;
  const int low_byte = shift & 0xFF;
  const double upper = std::round((std::ldexp(real, 32 - shift) - low_byte) / 256);
  return static_cast<micro::Scale>(std::clamp<double>(upper, 0, INT32_MAX / 256)) * 256 + low_byte;
}

DimOrder channels_last_of(size_t rank) {
  DimOrder order = c_order(rank);
  if (rank > 2) std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return order;
}

// (input, zero_point, weight, bias, stride, padding, dilation, groups, scales, levels, out)
Status add_convolution(const Graph& graph, const Node& node, const Padding* padding, StepList& steps,
                       Diagnostic& diag) {
  ArgumentReader args(node);
  const VarId own_input = args.tensor();
  const VarId input = padding != nullptr ? padding->source : own_input;
  const TensorType& type = graph.type(input);
  FilterLayer layer(graph, steps);
  micro::Window& window = layer.window =
      window_between(images_of(type), images_of(graph.type(node.sole_result())), type.sizes[0]);
  window.in_zero_point = args.integer();
  layer.weights = args.tensor();
  layer.bias = args.optional_tensor();
  for (const auto field : {&micro::Axis::stride, &micro::Axis::pad_before, &micro::Axis::dilation})
    read_axes(args.list(), type.rank(), field, window);
  layer.groups = args.integer();
  layer.scales = args.tensor();
  window.levels = read_levels(args);
  WICK_TRY(check_read(args, diag));
  const micro::Images filter = images_of(graph.type(layer.weights));
  window.y.taps = filter.height;
  window.x.taps = filter.width;
  if (padding != nullptr) {
    window.y.pad_before += padding->top;
    window.x.pad_before += padding->left;
  }
  const DimOrder order = channels_last_of(type.rank());
  return layer.add(steps.in_order(input, order), node.sole_result(), order, diag);
}

// (input, zero_point, weight, bias, scales, levels, out)
Status add_linear(const Graph& graph, const Node& node, StepList& steps, Diagnostic& diag) {
  ArgumentReader args(node);
  const VarId input = args.tensor();
  const TensorType& type = graph.type(input);
  const int32_t rows = static_cast<int32_t>(type.numel()) / type.sizes.back();
  const auto as_line = [&](int32_t features) { return micro::Images{0, 1, rows, features, features}; };
  FilterLayer layer(graph, steps);
  layer.window =
      window_between(as_line(type.sizes.back()), as_line(graph.type(node.sole_result()).sizes.back()), 1);
  layer.window.in_zero_point = args.integer();
  layer.weights = args.tensor();
  layer.bias = args.optional_tensor();
  layer.scales = args.tensor();
  layer.window.levels = read_levels(args);
  WICK_TRY(check_read(args, diag));
  return layer.add(steps.in_order(input, c_order(type.rank())), node.sole_result(), c_order(type.rank()),
                   diag);
}

// (input, kernel_size, stride, padding, dilation, ceil_mode, out), or
// (input, zero_point, kernel_size, stride, padding, ceil_mode, count_include_pad, scale, levels, out)
Status add_pool(const Graph& graph, const Node& node, StepList& steps, Diagnostic& diag) {
  const bool is_max = node.is("wick::integer_max_pool2d.out");
  ArgumentReader args(node);
  const VarId input = args.tensor();
  const VarId out = node.sole_result();
  // Without a batch, the channels come first.
  const bool has_batch = graph.type(input).rank() == 4;
  const auto images = [&](VarId id) {
    const std::vector<int32_t>& sizes = graph.type(id).sizes;
    const size_t channels = has_batch ? 1 : 0;
    return micro::Images{0, sizes[channels + 1], sizes[channels + 2], sizes[channels], sizes[channels]};
  };
  micro::Average step{window_between(images(input), images(out), has_batch ? graph.type(input).sizes[0] : 1),
                      0, -1, -1};
  if (!is_max) step.in_zero_point = args.integer();
  const Argument& taps = args.list();
  read_axes(taps, 4, &micro::Axis::taps, step);
  read_axes(taps, 4, &micro::Axis::stride, step);
  read_axes(args.list(), 4, &micro::Axis::stride, step);
  read_axes(args.list(), 4, &micro::Axis::pad_before, step);
  if (is_max) read_axes(args.list(), 4, &micro::Axis::dilation, step);
  args.integer();  // The result's shape tells all of the ceil mode.
  const DimOrder order = has_batch ? channels_last_of(4) : DimOrder{1, 2, 0};
  if (!is_max) {
    if (args.integer() != 0) {
      step.pad_below = step.y.pad_before;
      step.pad_right = step.x.pad_before;
    }
    step.scale = scale_of(args.real());
    step.levels = read_levels(args);
  }
  WICK_TRY(check_read(args, diag));
  const BufferId in = steps.in_order(input, order);
  if (!is_max) return add_average(step, in, out, order, steps, diag);
  WICK_TRY(check_window(step, diag));
  const micro::Window& window = step;
  const BufferId best = steps.add_buffer(padded(step.in.channels, micro::kTerms));
  steps.add(WICK_MICRO_CALL(max_pool), window,
            {{window.in.at, in},
             {window.out.at, steps.add_result(out, order, {{in, lead_of(window)}})},
             {window.scratch, best}});
  return Status::Ok;
}

// (input, zero_point, dim, keepdim, scale, levels, out)
Status add_mean(const Graph& graph, const Node& node, StepList& steps, Diagnostic& diag) {
  ArgumentReader args(node);
  const VarId input = args.tensor();
  const TensorType& type = graph.type(input);
  const int32_t zero_point = args.integer();
  std::vector<int> dims = dims_in(args.list(), type.rank()).value_or(std::vector{0});
  std::sort(dims.begin(), dims.end());
  const auto product = [&](int first, int end) {
    return std::accumulate(type.sizes.begin() + first, type.sizes.begin() + end, 1, std::multiplies<>());
  };
  // The mean of each channel needs no copy of an image, and its result is in C order either way.
  const int rank = static_cast<int>(type.rank());
  const bool is_of_channels = dims.front() == 2 && dims.back() == rank - 1;
  const int32_t length = product(dims.front(), dims.back() + 1);
  const int32_t inner = is_of_channels ? type.sizes[1] : product(dims.back() + 1, rank);
  micro::Average step{window_between({0, 1, length, inner, inner}, {0, 1, 1, inner, inner},
                                     product(0, rank) / length / inner),
                      0, -1, -1};
  step.x.taps = length;
  step.in_zero_point = zero_point;
  args.integer();
  step.scale = scale_of(args.real());
  step.levels = read_levels(args);
  WICK_TRY(check_read(args, diag));
  const BufferId in =
      steps.in_order(input, is_of_channels ? channels_last_of(type.rank()) : c_order(type.rank()));
  return add_average(step, in, node.sole_result(), c_order(graph.type(node.sole_result()).rank()), steps,
                     diag);
}

}  // namespace wick::opt
