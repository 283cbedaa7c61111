// The integer operators and the pass that brings them in, against the float kernels that they replace.
#include <gmock/gmock.h>

#include <functional>

#include "test/optimizer/harness.h"
#include "test/optimizer/net.h"
#include "test/support/files.h"

namespace wick::test {
namespace {

// What is between the first quantize node and the last dequantize node.
std::string inner_outline(const Optimized& optimized) {
  const std::string outline = optimized.outline();
  const size_t begin = outline.find(' ') + 1;
  return outline.substr(begin, outline.rfind(' ') - begin);
}

VarId max_pool(Net& net, VarId x) {
  const opt::TensorType type = net.type(x);
  return net.call("aten::max_pool2d_with_indices.out",
                  {tensor(x), ints({3}), ints({1}), ints({1}), ints({1}), flag(false),
                   net.result(type.sizes, DType::Float32, type.dynamic),
                   net.result(type.sizes, DType::Int64, type.dynamic)});
}

TEST(IntegerKernels, AreWithinOneStepOfTheFloatOnes) {
  constexpr double kStep = 1.0 / 128;  // No result passes 1.03, so the tolerance is about absolute.
  constexpr int32_t kChannels = 4;
  for (uint32_t seed = 0; seed < 20; ++seed) {
    std::mt19937 random(seed);
    const auto pick = [&](uint32_t low, uint32_t high) {
      return static_cast<int32_t>(low + random() % (high - low + 1));
    };
    const Sizes sizes{2, kChannels, pick(3, 7), pick(3, 7)};
    const auto convolve = [&](Net& net, VarId x) {
      const int32_t groups = 1 << pick(0, 2);
      const VarId filter = net.dequantized_weights({8, kChannels / groups, pick(1, 3), pick(1, 3)});
      return net.convolution(x, filter, pick(1, 2), pick(0, 2), groups);
    };
    const struct {
      const char* outline;
      std::function<VarId(Net&, VarId)> build;
    } cases[] = {
        {"integer_convolution", convolve},
        {"integer_convolution integer_max_pool2d",
         [&](Net& net, VarId x) { return net.relu(max_pool(net, convolve(net, x))); }},
        {"integer_convolution",
         [&](Net& net, VarId x) { return net.relu(net.round_trip(convolve(net, x), kStep)); }},
        {"integer_table",
         [&](Net& net, VarId x) {
           return net.apply("aten::mul.out",
                            {tensor(x), tensor(net.apply("aten::sigmoid.out", {tensor(x)}))});
         }},
        {"integer_linear",
         [&](Net& net, VarId x) {
           const VarId y = net.linear(net.view(x, {-1, kChannels}), net.dequantized_weights({6, kChannels}));
           return net.view(y, {-1, 3});
         }},
        {"integer_rescale integer_add",
         [&](Net& net, VarId x) {
           const VarId other = net.round_trip(net.relu(x), 1.0 / 64);
           return net.apply("aten::add.out", {tensor(x), tensor(other), integer(1)});
         }},
        {"integer_avg_pool2d",
         [&](Net& net, VarId x) {
           return net.apply("aten::avg_pool2d.out",
                            {tensor(x), ints({pick(2, 3)}), ints({pick(1, 3)}), ints({pick(0, 1)}),
                             flag(pick(0, 1) == 1), flag(pick(0, 1) == 1), kNone});
         }},
        {"integer_(mean|avg_pool2d)",
         [&](Net& net, VarId x) {
           return net.apply("aten::mean.out", {tensor(x), ints({-1, -2}), flag(pick(0, 1) == 1), kNone});
         }},
        {"cat constant_pad_nd integer_rescale",
         [&](Net& net, VarId x) {
           const Argument both = Argument::list(Kind::TensorList, {tensor(x), tensor(x)});
           VarId y = net.apply("aten::cat.out", {both, integer(1)});
           y = net.apply("aten::constant_pad_nd.out", {tensor(y), ints({1, 2}), real(0)});
           return net.apply("aten::hardtanh.out", {tensor(y), real(-0.3), real(0.6)});
         }},
        {"integer_table",
         [&](Net& net, VarId x) {
           return net.apply("aten::add.out", {tensor(x), tensor(x), integer(2)});
         }},
    };
    const bool is_dynamic = seed % 2 == 1;
    std::vector<InputShapes> runs{{Shape(Span<const int32_t>(sizes))}};
    if (is_dynamic) runs.push_back({{1, kChannels, 3, 3}});
    for (const auto& c : cases) {
      SCOPED_TRACE(testing::Message() << c.outline << ", seed " << seed);
      Net net(seed);
      net.output(net.round_trip(c.build(net, net.round_trip(net.input(sizes, is_dynamic), 1.0 / 64)), kStep));
      const Optimized optimized(net.file(), portable());
      ASSERT_THAT(inner_outline(optimized), testing::MatchesRegex(c.outline));
      ASSERT_TRUE(runs_alike(net.file(), optimized.file(), runs, 1.01 * kStep));
    }
  }
}

TEST(IntegerKernels, LeaveAResultThatIsAlsoReadAsFloat) {
  Net net;
  const VarId y = net.linear(net.round_trip(net.input({2, 4}), 0.01), net.dequantized_weights({3, 4}));
  net.output(y);
  net.output(net.round_trip(y, 0.01));
  EXPECT_THAT(Optimized(net.file(), portable()).outline(), testing::HasSubstr("addmm"));
}

TEST(IntegerKernels, KeepRealExportsInInt8) {
  for (const char* name : {"cnn_int8_portable.pte", "conv1d_int8_dynamic_batch_portable.pte"}) {
    const std::string outline = inner_outline(Optimized(read_fixture(name), portable()));
    EXPECT_THAT(outline, testing::StartsWith("integer_convolution")) << name;
    EXPECT_THAT(outline, testing::Not(testing::HasSubstr("quantize"))) << name;
  }
}

TEST(IntegerKernels, AreNotForExecuTorch) {
  const opt::Options options = for_target(opt::Target::executorch(/*has_xnnpack=*/false));
  const File exported = read_fixture("cnn_int8_portable.pte");
  EXPECT_EQ(Optimized(exported, options).message, "");
  EXPECT_THAT(Optimized(Optimized(exported, portable()).file(), options).message,
              testing::HasSubstr("wick::integer_convolution.out"));
}

TEST(IntegerKernels, TheInt8DigitsNeedAtMostTwoFifthsOfTheArena) {
  const Optimized floats(read_file("examples/digits/digits.pte"), portable());
  const Optimized integers(read_file("examples/digits/digits_int8.pte"), portable());
  EXPECT_EQ(integers.outline(),
            "quantize_per_tensor integer_convolution integer_max_pool2d integer_convolution "
            "integer_max_pool2d integer_linear dequantize_per_tensor _softmax");
  EXPECT_LE(integers.graph().arena_bytes() * 5, floats.graph().arena_bytes() * 2);
}

}  // namespace
}  // namespace wick::test
