// Each row of the kernel table on random layers, at sizes around those of its tiles. The reference is an ATen
// operator or a portable loop, which the recorded cases hold to PyTorch's results.
#include <algorithm>
#include <cmath>
#include <random>

#include "test/kernels/support/harness.h"

namespace wick::test {
namespace {

constexpr uint32_t kSeeds = 60;

class Dice {
 public:
  explicit Dice(uint32_t seed) : random_(seed) {}

  int between(int low, int high) {
    return low + static_cast<int>(random_() % static_cast<uint32_t>(high - low + 1));
  }
  bool one_in(int count) { return between(1, count) == 1; }
  int one_of(std::initializer_list<int> options) {
    return options.begin()[between(0, static_cast<int>(options.size()) - 1)];
  }
  int count() {
    return one_in(3) ? between(1, 5) : one_in(2) ? between(6, 40) : one_of({16, 32, 48, 64, 65, 80, 130});
  }

  // Whole numbers from `low` to `high`, times `step`. Their sums are exact in any order.
  Literal numbers(DType dtype, const Sizes& sizes, int low, int high, double step = 1) {
    Numbers all =
        random_tensor(DType::Int32, sizes, static_cast<uint32_t>(random_()), low, high + 1).numbers();
    for (double& number : all) number *= step;
    return tensor(dtype, sizes, all);
  }

 private:
  std::mt19937 random_;
};

Literal plain_result(std::string_view name, const std::vector<Literal>& args) {
  Conditions conditions;
  conditions.packs = false;
  const Result result = call(name, args, conditions);
  EXPECT_EQ(result.error, "");
  return result.outs.empty() ? Literal() : result.outs[0];
}

testing::AssertionResult every_row_gives(const Literal& want, std::string_view name,
                                         std::vector<Literal> args, Dice& dice, double most_off = 0) {
  args.push_back(out_like(want));
  Conditions conditions;
  conditions.threads = dice.one_in(2) ? fake_pool() : nullptr;
  conditions.order = dice.one_in(3) ? Order::Contiguous : Order::ChannelsLast;
  const Numbers wanted = want.numbers();
  const auto differs = [&](const FastLoops* loops) -> std::string {
    conditions.fast_loops = loops;
    const Result result = call(name, args, conditions);
    if (!result.error.empty()) return result.error;
    const Numbers got = result.outs[0].numbers();
    size_t inexact = 0;
    for (size_t i = 0; i < wanted.size(); ++i) {
      inexact += got[i] != wanted[i] ? 1 : 0;
      if (!(std::abs(got[i] - wanted[i]) <= most_off) ||
          (!is_floating(want.dtype) && inexact > 1 + wanted.size() / 200))
        return "element " + std::to_string(i) + " is " + std::to_string(got[i]) + ", not " +
               std::to_string(wanted[i]);
    }
    return "";
  };
  if (const std::string problem = differs(nullptr); !problem.empty())
    return testing::AssertionFailure() << "portable: " << problem;
  for (const auto& [row, loops] : loops_by_row()) {
    if (const std::string problem = differs(&loops); !problem.empty())
      return testing::AssertionFailure() << row << ": " << problem;
  }
  return testing::AssertionSuccess();
}

struct Axis {
  Axis(Dice& dice, bool is_transposed, bool is_flat) {
    if (is_flat) return;
    taps = dice.one_of({1, 1, 2, 3, 3, 3, 4, 5, 7});
    stride = dice.one_of({1, 1, 1, 2, 2, 3});
    dilation = is_transposed ? 1 : dice.one_of({1, 1, 1, 2, 3});
    padding = dice.between(0, is_transposed ? (taps - 1) / 2 : taps / 2 * dilation + 1);
    const int extent = (taps - 1) * dilation + 1;
    size = dice.between(0, 12) + (is_transposed ? 1 : std::max(1, extent - 2 * padding));
    extra = is_transposed ? dice.between(0, stride - 1) : 0;
    result = is_transposed ? (size - 1) * stride + extent - 2 * padding + extra
                           : (size + 2 * padding - extent) / stride + 1;
  }

  int taps = 1, stride = 1, dilation = 1, padding = 0, extra = 0, size = 1, result = 1;
};

struct Convolution {
  Convolution(Dice& dice, bool transposed, bool is_depthwise)
      : y(dice, transposed, dice.one_in(6)),
        x(dice, transposed, dice.one_in(6)),
        batch(dice.one_of({1, 1, 2})),
        groups(is_depthwise ? 1 + dice.count() : dice.one_of({1, 1, 1, 2, 3})),
        inputs(is_depthwise ? 1 : 1 + dice.count() / 3),
        outputs(is_depthwise ? 1 : 1 + dice.count() / groups),
        is_transposed(transposed) {}

  Sizes input() const { return {batch, groups * inputs, y.size, x.size}; }
  Sizes filter() const {
    return {groups * (is_transposed ? inputs : outputs), is_transposed ? outputs : inputs, y.taps, x.taps};
  }
  Sizes result() const { return {batch, channels(), y.result, x.result}; }
  int channels() const { return groups * outputs; }
  Literal both(int Axis::*field) const { return ints({y.*field, x.*field}); }
  Literal window() const {
    return ints({y.taps, y.stride, y.dilation, y.padding, y.padding - y.extra, x.taps, x.stride, x.dilation,
                 x.padding, x.padding - x.extra});
  }

  Axis y, x;
  int batch, groups, inputs, outputs;
  bool is_transposed;
};

DType any_float(Dice& dice) {
  return dice.one_in(2) ? DType::Float32 : dice.one_in(2) ? DType::Float16 : DType::BFloat16;
}

TEST(KernelTable, FloatConvolutions) {
  for (uint32_t seed = 0; seed < kSeeds; ++seed) {
    Dice dice(seed);
    const bool is_depthwise = dice.one_in(4);
    const Convolution conv(dice, !is_depthwise && dice.one_in(3), is_depthwise);
    const Literal input = dice.numbers(DType::Float32, conv.input(), -8, 8);
    const Literal filter = dice.numbers(DType::Float32, conv.filter(), -8, 8, 0.25);
    const Literal bias = dice.one_in(4) ? none() : dice.numbers(DType::Float32, {conv.channels()}, -8, 8);
    const Literal want = plain_result(
        "aten::convolution.out",
        {input, filter, bias, conv.both(&Axis::stride), conv.both(&Axis::padding), conv.both(&Axis::dilation),
         conv.is_transposed, conv.both(&Axis::extra), conv.groups, out(DType::Float32, conv.result())});
    if (is_depthwise) {
      EXPECT_TRUE(
          every_row_gives(want, "wick::fused_separable.bias_out",
                          {input,           none(), none(),        "none", -HUGE_VAL, HUGE_VAL, filter,
                           conv.channels(), bias,   conv.window(), "none", -HUGE_VAL, HUGE_VAL, none(),
                           conv.channels(), none(), none(),        "none", -HUGE_VAL, HUGE_VAL},
                          dice))
          << seed;
    } else {
      EXPECT_TRUE(every_row_gives(
          want, "wick::fused_conv2d.bias_out",
          {input, tensor(any_float(dice), filter.sizes, filter.numbers()), conv.channels(), bias,
           conv.window(), conv.groups, conv.is_transposed, none(), "none", -HUGE_VAL, HUGE_VAL, none()},
          dice))
          << seed;
    }
  }
}

// `own` between `first` channels of `rest` and those that follow its own.
Literal placed(const Literal& own, const Literal& rest, int first) {
  Numbers all = rest.numbers();
  const Numbers part = own.numbers();
  const size_t image = part.size() / static_cast<size_t>(own.sizes[0]);
  const size_t plane = image / static_cast<size_t>(own.sizes[1]);
  for (size_t i = 0; i < part.size(); ++i)
    all[(i / image * static_cast<size_t>(rest.sizes[1]) + static_cast<size_t>(first)) * plane + i % image] =
        part[i];
  return tensor(rest.dtype, rest.sizes, all);
}

Sizes with_channels(Sizes sizes, int channels) {
  sizes[1] = channels;
  return sizes;
}

TEST(KernelTable, FloatConvolutionsWithASourceAndASlot) {
  for (uint32_t seed = 0; seed < kSeeds; ++seed) {
    Dice dice(seed);
    const Convolution conv(dice, dice.one_in(4), false);
    const auto factor_of = [&](int size) { return size % 4 == 0 ? dice.one_of({2, 4}) : 2 - size % 2; };
    const int down = factor_of(conv.y.size);
    const int across = factor_of(conv.x.size);
    const int skipped = dice.between(0, 3);
    const Sizes read = conv.input();
    const Sizes stored{read[0], read[1] + skipped + dice.between(0, 2), read[2] / down, read[3] / across};
    const Literal source = dice.numbers(DType::Float32, stored, -8, 8);
    const Literal sliced = plain_result(
        "aten::slice_copy.Tensor_out",
        {source, 1, skipped, skipped + read[1], 1, out(DType::Float32, with_channels(stored, read[1]))});
    const Literal input =
        plain_result("aten::upsample_nearest2d.out",
                     {sliced, ints({read[2], read[3]}), none(), none(), out(DType::Float32, read)});
    const Literal filter = dice.numbers(DType::Float32, conv.filter(), -8, 8, 0.25);
    const Literal own = plain_result(
        "aten::convolution.out", {input, filter, none(), conv.both(&Axis::stride), conv.both(&Axis::padding),
                                  conv.both(&Axis::dilation), conv.is_transposed, conv.both(&Axis::extra),
                                  conv.groups, out(DType::Float32, conv.result())});
    const int first = dice.between(0, 17);
    const int total = first + conv.channels() + dice.between(0, 3);
    const Literal rest = dice.numbers(DType::Float32, with_channels(conv.result(), total), -8, 8);
    EXPECT_TRUE(every_row_gives(
        placed(own, rest, first), "wick::fused_conv2d.part_out",
        {source, filter, conv.channels(), none(), conv.window(), conv.groups, conv.is_transposed, "none",
         -HUGE_VAL, HUGE_VAL, none(), ints({skipped, down, across}), rest, first, total},
        dice))
        << seed;
  }
}

// input * weights + bias + residual, clamped to `limit`.
Literal linear_by_definition(const Literal& input, const Numbers& weights, const Literal& bias,
                             const Literal& residual, double limit) {
  const auto terms = static_cast<size_t>(input.sizes[1]);
  const size_t columns = weights.size() / terms;
  const Numbers x = input.numbers();
  Numbers sums(x.size() / terms * columns);
  for (size_t i = 0; i < sums.size(); ++i) {
    double sum = bias.number(i % columns) + (residual.kind == Kind::Tensor ? residual.number(i) : 0);
    for (size_t k = 0; k < terms; ++k) sum += x[i / columns * terms + k] * weights[i % columns * terms + k];
    sums[i] = std::clamp(sum, -limit, limit);
  }
  return f32({input.sizes[0], static_cast<int32_t>(columns)}, sums);
}

TEST(KernelTable, FloatLinearLayers) {
  for (uint32_t seed = 0; seed < kSeeds; ++seed) {
    Dice dice(seed);
    const int rows = dice.between(1, 30);
    const int columns = dice.count();
    const int terms = dice.one_in(8) ? 1100 : dice.count();
    const Literal input = dice.numbers(DType::Float32, {rows, terms}, -8, 8);
    const Literal weights = dice.numbers(any_float(dice), {columns, terms}, -8, 8, 0.25);
    const Literal bias = dice.numbers(DType::Float32, {columns}, -8, 8);
    const Literal residual = dice.one_in(2) ? none() : dice.numbers(DType::Float32, {rows, columns}, -8, 8);
    EXPECT_TRUE(every_row_gives(linear_by_definition(input, weights.numbers(), bias, residual, 99),
                                "wick::fused_linear.bias_out",
                                {input, weights, columns, bias, residual, "none", -99.0, 99.0, none()}, dice))
        << seed;
  }
}

TEST(KernelTable, DynamicLinearLayers) {
  for (uint32_t seed = 0; seed < 2 * kSeeds; ++seed) {
    Dice dice(seed);
    const bool has_nibbles = dice.one_in(2);
    const bool is_extreme = dice.one_in(5);  // The largest products, which must not saturate.
    const int rows = dice.one_in(3) ? 1 : dice.between(2, 20);
    const int columns = dice.count();
    const int group = has_nibbles ? 32 * dice.one_of({1, 1, 2, 4, 6}) : 1 + dice.count();
    const int groups = has_nibbles ? dice.between(1, 3) : 1;
    const int terms = groups * group;
    // Each row spans 255 whole steps, so quantizing it changes nothing.
    Numbers x = dice.numbers(DType::Float32, {rows, terms}, is_extreme ? 155 : -100, 155).numbers();
    for (size_t i = 0; i < x.size(); i += terms) x[i] = -100, x[i + 1] = 155;
    const Literal input = f32({rows, terms}, x);
    const Literal weights = has_nibbles
                                ? dice.numbers(DType::UInt8, {columns, terms / 2}, 0, is_extreme ? 0 : 255)
                                : dice.numbers(DType::Int8, {columns, terms}, -128, is_extreme ? -128 : 127);
    const Literal scales = has_nibbles ? dice.numbers(DType::BFloat16, {columns, groups}, 1, 4, 0.25)
                                       : dice.numbers(DType::Float32, {columns}, 1, 2, 0.5);
    Numbers reals(static_cast<size_t>(columns) * terms);
    for (size_t i = 0; i < reals.size(); ++i)
      reals[i] = (has_nibbles ? (weights.bytes[i / 2] >> (i % 2 * 4) & 15) - 8 : weights.number(i)) *
                 scales.number(i / group);
    const Literal bias = dice.numbers(DType::Float32, {columns}, -8, 8);
    const Literal residual = dice.one_in(2) ? none() : dice.numbers(DType::Float32, {rows, columns}, -8, 8);
    EXPECT_TRUE(every_row_gives(
        linear_by_definition(input, reals, bias, residual, HUGE_VAL), "wick::fused_linear_dynamic.out",
        {input, weights, scales, bias, true, 0x1p-23, residual, "none", -HUGE_VAL, HUGE_VAL}, dice))
        << seed;
  }
}

TEST(KernelTable, IntegerLayers) {
  for (uint32_t seed = 0; seed < 3 * kSeeds; ++seed) {
    Dice dice(seed);
    const bool is_linear = dice.one_in(5);
    const Convolution conv(dice, false, !is_linear && dice.one_in(3));
    const DType dtype = dice.one_in(4) ? DType::UInt8 : DType::Int8;
    const int low = dtype == DType::Int8 ? -128 : 0;
    const int features = dice.count();
    const Sizes result = is_linear ? Sizes{conv.y.size, conv.channels()} : conv.result();
    const Literal filter =
        dice.numbers(DType::Int8, is_linear ? Sizes{conv.channels(), features} : conv.filter(), -128, 127);
    const double unit = 1e-3 / std::sqrt(static_cast<double>(filter.numel()) / conv.channels());
    const int largest_bias = dice.one_in(8) ? INT32_MAX - 1 : 9999;
    std::vector<Literal> args{
        dice.numbers(dtype, is_linear ? Sizes{conv.y.size, features} : conv.input(), low, low + 255),
        dice.between(low, low + 255), filter,
        dice.one_in(4) ? none() : dice.numbers(DType::Int32, {conv.channels()}, -largest_bias, largest_bias)};
    if (!is_linear)
      args.insert(args.end(), {conv.both(&Axis::stride), conv.both(&Axis::padding),
                               conv.both(&Axis::dilation), conv.groups});
    args.insert(args.end(), {dice.numbers(DType::Float32, {dice.one_in(3) ? 1 : conv.channels()}, 1, 9, unit),
                             dice.between(low + 99, low + 155), dice.between(low, low + 9),
                             dice.between(low + 245, low + 255), out(dtype, result)});
    const char* name = is_linear ? "wick::integer_linear.out" : "wick::integer_convolution.out";
    const Literal want = plain_result(name, args);
    args.pop_back();
    // The rows round a product in float32, so one that is nearly a tie can go the other way.
    EXPECT_TRUE(every_row_gives(want, name, args, dice, 1)) << seed;
    if (is_linear) continue;
    const int first = dice.between(0, 17);
    const int total = first + conv.channels() + dice.between(0, 3);
    const Literal rest = dice.numbers(dtype, with_channels(result, total), low, low + 255);
    args.insert(args.end(), {rest, first, total});
    EXPECT_TRUE(
        every_row_gives(placed(want, rest, first), "wick::integer_convolution.part_out", args, dice, 1))
        << seed;
  }
}

}  // namespace
}  // namespace wick::test
