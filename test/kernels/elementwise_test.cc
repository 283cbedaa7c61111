// What the recorded cases are too small to reach: blocks, threads and the vector loops.
#include <cmath>
#include <limits>

#include "test/kernels/support/harness.h"

namespace wick::test {
namespace {

constexpr DType kFloat = DType::Float32;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Every few elements is one that loops tend to get wrong.
Literal awkward(const Sizes& sizes, uint32_t seed, double scale) {
  const double special[] = {std::nan(""), kInfinity, -kInfinity, 0.0, -0.0, 1e-40, 1, -1e30, 88.5, -100};
  Numbers numbers = random_tensor(kFloat, sizes, seed, -scale, scale).numbers();
  for (size_t i = seed % 5; i < numbers.size(); i += 7) numbers[i] = special[(i / 7 * seed) % 10];
  return f32(sizes, numbers);
}

void expect_like_portable(const char* name, const std::vector<Literal>& args, const Tolerance& tolerance,
                          Order order = Order::Contiguous) {
  const Result portable = call(name, args);
  const Result fast = call(name, args, {fake_pool(), simd_loops(), order});
  ASSERT_EQ(portable.error + fast.error, "") << name;
  for (size_t i = 0; i < portable.outs.size(); ++i)
    EXPECT_EQ(difference(fast.outs[i], portable.outs[i], tolerance), "") << name;
}

TEST(FastMaps, MatchThePortableLoops) {
  const Tolerance exact{0, 0};
  const Tolerance close{5e-7, 1e-37};
  const Tolerance close_after_cancelling{5e-7, 1e-6};
  for (const int32_t n : {1, 3, 4, 5, 7, 8, 9, 15, 16, 17, 33, 511, 512, 513, 9000}) {
    const Literal a = awkward({n}, 1, n % 2 == 0 ? 12 : 1.5);
    const Literal b = awkward({n}, 3, 2);
    const Literal floats = out(kFloat, {n});
    const Literal truths = out(DType::Bool, {n});
    for (const char* name :
         {"aten::neg.out", "aten::abs.out", "aten::relu.out", "aten::sqrt.out", "aten::rsqrt.out"})
      expect_like_portable(name, {a, floats}, exact);
    for (const char* name : {"aten::exp.out", "aten::log.out", "aten::sin.out", "aten::cos.out",
                             "aten::tanh.out", "aten::erf.out", "aten::sigmoid.out"})
      expect_like_portable(name, {a, floats}, close);
    for (const char* name : {"aten::mul.out", "aten::div.out", "aten::maximum.out", "aten::minimum.out"})
      expect_like_portable(name, {a, b, floats}, exact);
    for (const char* name : {"aten::add.out", "aten::sub.out"})
      expect_like_portable(name, {a, b, 1, floats}, exact);
    for (const char* name :
         {"aten::eq.Tensor_out", "aten::ne.Tensor_out", "aten::lt.Tensor_out", "aten::ge.Tensor_out"}) {
      expect_like_portable(name, {a, b, truths}, exact);
      expect_like_portable(name, {a, a, truths}, exact);
    }
    for (const char* approximate : {"none", "tanh"})
      expect_like_portable("aten::gelu.out", {a, approximate, floats}, close_after_cancelling);
    expect_like_portable("aten::clamp.Tensor_out", {a, b, awkward({n}, 9, 2), floats}, exact);
    expect_like_portable("aten::leaky_relu.out", {a, 0.1, floats}, exact);
    expect_like_portable("aten::elu.out", {a, 1.5, 2, 0.5, floats}, close);
    expect_like_portable("aten::glu.out", {awkward({2 * n}, 1, 9), 0, floats}, close);
    expect_like_portable("aten::where.self_out", {random_tensor(DType::UInt8, {n}, 4, 0, 3), a, b, floats},
                         exact);
  }
}

// Around the lengths up to which the loop is called at once, with operands of each width to repeat.
TEST(Elementwise, RepeatsSingleElementsInShortCalls) {
  for (const DType dtype : {DType::Bool, kFloat, DType::Int64, DType::Float64}) {
    for (const int32_t n : {1, 2, 15, 16, 17, 127, 128}) {
      const Literal x = random_tensor(dtype, {n}, 1, 0, 2);
      const Literal one = tensor(dtype, {}, {1});
      Numbers sums = x.numbers();
      for (double& sum : sums) sum = dtype == DType::Bool ? 1 : sum + 1;
      const Literal number = dtype == DType::Bool ? Literal(true) : Literal(1);
      EXPECT_TRUE(gives("aten::add.out", {one, x, 1}, tensor(dtype, {n}, sums))) << n;
      EXPECT_TRUE(gives("aten::add.Scalar_out", {x, number, 1}, tensor(dtype, {n}, sums))) << n;
      EXPECT_TRUE(gives("aten::where.self_out", {bools({1}, {0}), one, x}, x)) << n;
    }
  }
}

// Rows shorter and longer than a block, in tensors large enough for threads.
TEST(Elementwise, BroadcastsAcrossBlocksAndThreads) {
  for (const int32_t width : {3, 16, 63, 70, 2100}) {
    const int32_t height = 66000 / width;
    const Literal condition = random_tensor(DType::Bool, {height, 1}, 1, 0, 2);
    const Literal row = random_tensor(DType::Int16, {width}, 2, -99, 99);
    const Literal matrix = random_tensor(kFloat, {height, width}, 3);
    Numbers want = matrix.numbers();
    for (size_t i = 0; i < want.size(); ++i) {
      if (condition.number(i / width) != 0) want[i] = row.number(i % width);
    }
    for (const Order order : {Order::Contiguous, Order::Random}) {
      const Result result =
          call("aten::where.self_out", {condition, row, matrix, out(kFloat, {height, width})},
               {fake_pool(), simd_loops(), order, 1});
      ASSERT_EQ(result.error, "");
      EXPECT_EQ(difference(result.outs[0], f32({height, width}, want), {0, 0}), "") << width;
    }
  }
}

TEST(FastWindows, MatchThePortableLoops) {
  for (const int32_t lanes : {3, 4, 5, 7, 8, 9, 15, 16, 17, 35}) {
    for (const int32_t stride : {1, 2, 3}) {
      // The lanes are the columns away from the edges, or else the channels.
      for (const Order order : {Order::Contiguous, Order::ChannelsLast}) {
        const int32_t channels = order == Order::Contiguous ? 2 : lanes;
        const int32_t columns = order == Order::Contiguous ? lanes + 2 : 3;
        const Literal input = awkward({2, channels, 4, (columns - 1) * stride + 1}, 1, 2);
        const Sizes sizes{2, channels, 2, columns};
        const Literal kernel = ints({3, 3});
        const Literal strides = ints({2, stride});
        const Literal ones = ints({1, 1});
        expect_like_portable(
            "aten::max_pool2d_with_indices.out",
            {input, kernel, strides, ones, ones, false, out(kFloat, sizes), out(DType::Int64, sizes)}, {0, 0},
            order);
        expect_like_portable("aten::avg_pool2d.out",
                             {input, kernel, strides, ones, false, false, none(), out(kFloat, sizes)}, {0, 0},
                             order);
      }
    }
  }
}

TEST(Windows, ThreadsDoNotChangeTheResult) {
  const Literal input = random_tensor(kFloat, {2, 5, 61, 67}, 1);
  const Literal resized = out(kFloat, {2, 5, 47, 90});
  for (const Order order : {Order::Contiguous, Order::ChannelsLast}) {
    expect_like_portable("aten::_adaptive_avg_pool2d.out", {input, ints({47, 90}), resized}, {0, 0}, order);
    expect_like_portable("aten::upsample_bicubic2d.out",
                         {input, ints({47, 90}), false, none(), none(), resized}, {}, order);
    expect_like_portable("aten::grid_sampler_2d.out",
                         {input, random_tensor(kFloat, {2, 47, 90, 2}, 2), 0, 0, false, resized}, {0, 0},
                         order);
  }
}

}  // namespace
}  // namespace wick::test
