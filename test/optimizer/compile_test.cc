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

// Whether the compiled graph gives what `reference` does as it is, on random inputs of these sizes.
void expect_alike(const opt::Graph& graph, const File& reference, const Sizes& sizes, std::mt19937& random,
                  double tolerance) {
  char message[256] = "";
  Diagnostic diag(message);
  opt::CompiledMethod method;
  ASSERT_EQ(opt::compile(graph, method, diag), Status::Ok) << message;

  const Shape shape{Span<const int32_t>(sizes)};
  const int32_t strides[] = {sizes[1] * sizes[2] * sizes[3], sizes[2] * sizes[3], sizes[3], 1};
  std::vector<uint8_t> arena(method.arena_bytes, 0x55);
  std::vector<std::vector<float>> elements;
  std::vector<ValueView> inputs;
  for (const auto& input : method.inputs) {
    elements.push_back(random_floats(random, static_cast<size_t>(shape.numel()), -2, 2));
    inputs.emplace_back(TensorView(elements.back().data(), shape));
    input.function(&method.constants[input.offset], elements.back().data(), strides, arena.data());
  }
  for (const auto& step : method.steps) step.function(&method.constants[step.offset], arena.data());

  ModuleOptions as_is;
  as_is.optimize = false;
  Result<Module> module = Module::from_buffer({reference.data(), reference.size()}, as_is);
  ASSERT_TRUE(module);
  const auto outputs = module->run("forward", inputs);
  ASSERT_TRUE(outputs);
  for (size_t i = 0; i < method.outputs.size(); ++i) {
    const Span<const float> wanted = (*outputs)[i].tensor().elements<float>();
    std::vector<float> got(wanted.size());
    std::memcpy(got.data(), &arena[method.outputs[i]], got.size() * sizeof(float));
    ASSERT_THAT(got, testing::Pointwise(testing::FloatNear(static_cast<float>(tolerance)),
                                        std::vector<float>(wanted.begin(), wanted.end())));
  }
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
      ASSERT_NO_FATAL_FAILURE(expect_alike(optimized.graph(), file, sizes, random, 1.01 * kStep));
    }
  }
}

// Results lie over their operands, so a tensor that a later layer or the caller reads could be lost.
TEST(CompiledSteps, KeepEveryTensorThatIsStillNeeded) {
  for (uint32_t seed = 0; seed < seed_count(60); ++seed) {
    Net net(seed);
    std::mt19937& random = net.random();
    const auto pick = [&](size_t count) { return static_cast<int32_t>(random() % count); };
    const Sizes sizes{1 + pick(2), 2 + pick(9), 3 + pick(5), 3 + pick(5)};
    // Scales that are alike would give ties, which the steps round up and the interpreter to even.
    const auto rounded = [&](VarId x) { return net.round_trip(x, kStep * (1 + pick(1000) / 1009.0)); };
    std::vector<VarId> tensors{rounded(net.input(sizes)), rounded(net.input(sizes))};
    tensors.push_back(
        rounded(net.apply("aten::add.out", {tensor(tensors[0]), tensor(tensors[1]), integer(1)})));
    const auto any = [&] { return tensors[static_cast<size_t>(pick(tensors.size()))]; };
    for (int layer = 0; layer < 8; ++layer) {
      const VarId x = any();
      const int32_t groups = pick(2) == 0 ? 1 : sizes[1];
      const int32_t padding = pick(2);
      const Sizes filter{sizes[1], sizes[1] / groups, 2 * padding + 1, 2 * padding + 1};
      tensors.push_back(
          rounded(pick(3) == 0 ? net.apply("aten::add.out", {tensor(x), tensor(any()), integer(1)})
                               : net.convolution(x, net.dequantized_weights(filter), 1, padding, groups)));
    }
    for (const VarId output : {tensors.back(), tensors[2], any()}) net.output(output);
    const Optimized optimized(net.file(), portable());
    SCOPED_TRACE(testing::Message() << optimized.outline() << ", seed " << seed);
    // Two steps of the coarsest scale, for the rare sum that is all but a tie.
    ASSERT_NO_FATAL_FAILURE(expect_alike(optimized.graph(), optimized.file(), sizes, random, 4 * kStep));
  }
}

}  // namespace
}  // namespace wick::test
