// The steps that `wick embed` compiles, against the float kernels, on layers of random sizes.
#include "optimizer/lower/micro/compile.h"

#include <gmock/gmock.h>

#include <cstring>
#include <functional>

#include "test/optimizer/harness.h"
#include "test/optimizer/net.h"

namespace wick::test {
namespace {

constexpr double kStep = 1.0 / 128;

std::vector<float> run_steps(const opt::CompiledMethod& method, const Sizes& sizes,
                             const std::vector<float>& input, size_t results) {
  std::vector<uint8_t> arena(method.arena_bytes, 0x55);
  const int32_t strides[] = {sizes[1] * sizes[2] * sizes[3], sizes[2] * sizes[3], sizes[3], 1};
  method.inputs[0].function(&method.constants[method.inputs[0].offset], input.data(), strides, arena.data());
  for (const auto& step : method.steps) step.function(&method.constants[step.offset], arena.data());
  std::vector<float> output(results);
  std::memcpy(output.data(), &arena[method.outputs[0]], results * sizeof(float));
  return output;
}

TEST(CompiledSteps, AreWithinOneStepOfTheFloatKernels) {
  for (uint32_t seed = 0; seed < seed_count(40); ++seed) {
    std::mt19937 random(seed);
    const auto pick = [&](uint32_t low, uint32_t high) {
      return static_cast<int32_t>(low + random() % (high - low + 1));
    };
    const int32_t groups = pick(1, 3);
    const Sizes sizes{pick(1, 2), groups * pick(1, 7), pick(5, 9), pick(5, 9)};
    const auto convolve = [&](Net& net, VarId x, int32_t parts, int32_t channels) {
      const VarId filter = net.dequantized_weights({channels, sizes[1] / parts, pick(1, 3), pick(1, 3)});
      return net.apply(
          "aten::convolution.out",
          {tensor(x), tensor(filter), kNone, ints({pick(1, 3), pick(1, 3)}), ints({pick(0, 3), pick(0, 3)}),
           ints({pick(1, 2), pick(1, 2)}), flag(false), ints({0, 0}), integer(parts)});
    };
    const std::function<VarId(Net&, VarId)> layers[] = {
        [&](Net& net, VarId x) { return convolve(net, x, groups, groups * pick(1, 9)); },
        [&](Net& net, VarId x) { return net.relu(convolve(net, x, sizes[1], sizes[1])); },
        [&](Net& net, VarId x) {
          return net.linear(net.view(x, {-1, sizes[3]}), net.dequantized_weights({pick(1, 20), sizes[3]}));
        },
        [&](Net& net, VarId x) {
          return net.apply("aten::add.out",
                           {tensor(x), tensor(net.round_trip(net.relu(x), 1.0 / 64)), integer(1)});
        },
        [&](Net& net, VarId x) {
          return net.apply("aten::avg_pool2d.out",
                           {tensor(x), ints({pick(2, 3), pick(2, 3)}), ints({pick(1, 3), pick(1, 3)}),
                            ints({pick(0, 1)}), flag(pick(0, 1) == 1), flag(pick(0, 1) == 1), kNone});
        },
        [&](Net& net, VarId x) {
          const Argument dims[] = {ints({-1, -2}), ints({3}), ints({1}), ints({1, 2})};
          return net.apply("aten::mean.out", {tensor(x), dims[pick(0, 3)], flag(pick(0, 1) == 1), kNone});
        },
        [&](Net& net, VarId x) {
          const VarId both =
              net.apply("aten::cat.out",
                        {Argument::list(Kind::TensorList, {tensor(x), tensor(x)}), integer(pick(0, 3))});
          return net.apply("aten::constant_pad_nd.out",
                           {tensor(both), ints({pick(0, 2), pick(0, 2), 1, 0}), real(0)});
        },
        [&](Net& net, VarId x) {
          return net.apply("aten::_softmax.out", {tensor(x), integer(pick(0, 3)), flag(false)});
        },
    };
    for (const auto& layer : layers) {
      Net net(seed);
      net.output(net.round_trip(layer(net, net.round_trip(net.input(sizes), 1.0 / 64)), kStep));
      const File file = net.file();
      const Optimized optimized(file, portable());
      SCOPED_TRACE(testing::Message() << optimized.outline() << ", seed " << seed);
      char message[256] = "";
      Diagnostic diag(message);
      opt::CompiledMethod method;
      ASSERT_EQ(opt::compile(optimized.graph(), method, diag), Status::Ok) << message;

      const Shape shape{Span<const int32_t>(sizes)};
      const std::vector<float> input = random_floats(random, static_cast<size_t>(shape.numel()), -2, 2);
      ModuleOptions as_is;
      as_is.optimize = false;
      Result<Module> reference = Module::from_buffer({file.data(), file.size()}, as_is);
      ASSERT_TRUE(reference);
      const auto outputs = reference->forward({TensorView(input.data(), shape)});
      ASSERT_TRUE(outputs);
      const Span<const float> wanted = (*outputs)[0].tensor().elements<float>();
      ASSERT_THAT(run_steps(method, sizes, input, wanted.size()),
                  testing::Pointwise(testing::FloatNear(1.01F * kStep),
                                     std::vector<float>(wanted.begin(), wanted.end())));
    }
  }
}

}  // namespace
}  // namespace wick::test
