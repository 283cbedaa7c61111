// The steps that `wick embed` compiles, against the float kernels, on layers of random sizes.
#include "optimizer/lower/micro/compile.h"

#include <gmock/gmock.h>

#include <cstring>
#include <functional>
#include <stdexcept>

#include "test/optimizer/harness.h"
#include "test/optimizer/net.h"

namespace wick::test {
namespace {

constexpr double kStep = 1.0 / 128;

using Floats = std::vector<float>;

// A compiled graph whose inputs and outputs are floats.
class Steps {
 public:
  explicit Steps(const opt::Graph& graph) : graph_(graph) {
    char message[256] = "";
    Diagnostic diag(message);
    if (opt::compile(graph, method, diag) != Status::Ok) throw std::runtime_error(message);
    arena_.assign(method.arena_bytes, 0x55);
    reset();
  }

  void reset() {
    for (const auto& step : method.resets) step.function(&method.constants[step.offset], arena_.data());
  }

  // Each input has these four sizes.
  std::vector<Floats> run(const std::vector<Floats>& inputs, const Sizes& sizes) {
    const int32_t strides[] = {sizes[1] * sizes[2] * sizes[3], sizes[2] * sizes[3], sizes[3], 1};
    for (size_t i = 0; i < inputs.size(); ++i)
      method.inputs[i].function(&method.constants[method.inputs[i].offset], inputs[i].data(), strides,
                                arena_.data());
    for (const auto& step : method.steps) step.function(&method.constants[step.offset], arena_.data());
    std::vector<Floats> outputs;
    for (size_t i = 0; i < method.outputs.size(); ++i) {
      Floats& got = outputs.emplace_back(graph_.type(graph_.outputs[i].var).numel());
      std::memcpy(got.data(), &arena_[method.outputs[i]], got.size() * sizeof(float));
    }
    return outputs;
  }

  size_t count(std::string_view name) const {
    const auto is_named = [&](const auto& step) { return step.name == name; };
    return static_cast<size_t>(std::count_if(method.steps.begin(), method.steps.end(), is_named));
  }

  opt::CompiledMethod method;

 private:
  const opt::Graph& graph_;
  std::vector<uint8_t> arena_;
};

Floats random_input(std::mt19937& random, const Sizes& sizes) {
  return random_floats(random, static_cast<size_t>(Shape(Span<const int32_t>(sizes)).numel()), -2, 2);
}

// Whether the compiled graph gives what `reference` does as it is, on random inputs of these sizes. Both are
// reset before the last of several runs.
void expect_alike(const opt::Graph& graph, const File& reference, const Sizes& sizes, std::mt19937& random,
                  double tolerance, int runs = 1) {
  Steps steps(graph);
  ModuleOptions as_is;
  as_is.optimize = false;
  Result<Module> module = Module::from_buffer({reference.data(), reference.size()}, as_is);
  ASSERT_TRUE(module);
  for (int run = 0; run < runs; ++run) {
    if (run > 0 && run + 1 == runs) {
      steps.reset();
      ASSERT_TRUE(module->reset_state("forward"));
    }
    std::vector<Floats> elements;
    std::vector<ValueView> inputs;
    for (size_t i = 0; i < graph.inputs.size(); ++i)
      inputs.emplace_back(TensorView(elements.emplace_back(random_input(random, sizes)).data(),
                                     Shape(Span<const int32_t>(sizes))));
    const std::vector<Floats> got = steps.run(elements, sizes);
    const auto outputs = module->run("forward", inputs);
    ASSERT_TRUE(outputs);
    for (size_t i = 0; i < got.size(); ++i) {
      const Span<const float> wanted = (*outputs)[i].tensor().elements<float>();
      ASSERT_THAT(got[i], testing::Pointwise(testing::FloatNear(static_cast<float>(tolerance)),
                                             Floats(wanted.begin(), wanted.end())))
          << "run " << run;
    }
  }
}

VarId sum(Net& net, VarId a, VarId b) {
  return net.apply("aten::add.out", {tensor(a), tensor(b), integer(1)});
}

VarId slice(Net& net, VarId x, int64_t dim, int64_t start) {
  return net.apply("aten::slice_copy.Tensor_out",
                   {tensor(x), integer(dim), integer(start), kNone, integer(1)});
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
    tensors.push_back(rounded(sum(net, tensors[0], tensors[1])));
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

// Random layers on an image or a signal. With `shows_all`, each result is an output too, and so has to exist
// whole.
File random_chain(uint32_t seed, bool shows_all, Sizes& sizes) {
  Net net(seed);
  const auto pick = [&](uint32_t low, uint32_t high) {
    return static_cast<int32_t>(low + net.random()() % (high - low + 1));
  };
  const bool is_signal = pick(0, 3) == 0;
  sizes = {1, pick(1, 6), is_signal ? 1 : pick(20, 36), is_signal ? pick(200, 400) : pick(12, 16)};
  const auto along = [&](int32_t number, int32_t across) {
    return is_signal ? ints({across, number}) : ints({number, across});
  };
  std::vector<VarId> made;
  const auto rounded = [&](VarId x) {
    return made.emplace_back(net.round_trip(x, kStep * (1 + pick(0, 99) / 50.0)));
  };
  const auto convolve = [&](VarId x, int32_t channels, int32_t taps, int32_t stride, int32_t padding,
                            int32_t dilation) {
    const int32_t given = net.type(x).sizes[1];
    const int32_t groups = channels == given && pick(0, 1) == 0 ? given : 1;
    const VarId filter =
        net.dequantized_weights({channels, given / groups, is_signal ? 1 : taps, is_signal ? taps : 1});
    return rounded(net.apply("aten::convolution.out",
                             {tensor(x), tensor(filter), kNone, along(stride, 1), along(padding, 0),
                              along(dilation, 1), flag(false), ints({0, 0}), integer(groups)}));
  };
  VarId x = net.round_trip(net.input(sizes), 1.0 / 64);
  for (int block = pick(2, 4); block > 0 && net.type(x).sizes[is_signal ? 3 : 2] > 6; --block) {
    const int32_t channels = net.type(x).sizes[1];
    switch (pick(0, 4)) {
      case 0: x = convolve(x, pick(4, 30), pick(1, 3), pick(1, 3), pick(0, 4), pick(1, 2)); break;
      case 1:
        x = rounded(net.apply("aten::avg_pool2d.out",
                              {tensor(x), along(pick(2, 3), 1), along(pick(1, 3), 1), along(pick(0, 1), 0),
                               flag(pick(0, 1) == 1), flag(pick(0, 1) == 1), kNone}));
        break;
      case 2: x = rounded(sum(net, x, convolve(x, channels, 3, 1, 1, 1))); break;
      default: {
        const int32_t wide = pick(16, 30);
        const VarId inner = convolve(convolve(x, wide, 1, 1, 0, 1), wide, 3, 1, 2, 2);
        x = rounded(sum(net, convolve(inner, channels, 1, 1, 0, 1), x));
      }
    }
  }
  // A small result, as floats take four times the room.
  net.output(convolve(x, 1, 1, 1, 0, 1));
  for (size_t i = 0; shows_all && i + 1 < made.size(); ++i) net.output(made[i]);
  return net.file();
}

TEST(CompiledSteps, KeepTheirBitsWithResidualsAndInBands) {
  size_t fused = 0;
  size_t banded = 0;
  for (uint32_t seed = 0; seed < seed_count(60); ++seed) {
    Sizes sizes;
    const Optimized small(random_chain(seed, false, sizes), portable());
    const Optimized whole(random_chain(seed, true, sizes), portable());
    Steps steps(small.graph());
    Steps reference(whole.graph());
    std::mt19937 random(seed);
    const std::vector<Floats> inputs{random_input(random, sizes)};
    ASSERT_EQ(steps.run(inputs, sizes)[0], reference.run(inputs, sizes)[0])
        << small.outline() << ", seed " << seed;
    ASSERT_EQ(reference.count("convolve_and_add"), 0U);
    fused += steps.count("convolve_and_add") > 0 ? 1 : 0;
    banded += steps.count("convolve") > reference.count("convolve") ? 1 : 0;
  }
  EXPECT_GT(fused, seed_count(60) / 4);
  EXPECT_GT(banded, seed_count(60) / 4);
}

// Only elements move here, or are rounded to steps that give no ties, so the results are exact.
TEST(CompiledState, GivesWhatStateOfFloatsDoes) {
  const Sizes sizes{1, 3, 2, 4};
  const auto joined = [](Net& net, VarId a, VarId b) {
    return net.apply("aten::cat.out", {Argument::list(Kind::TensorList, {tensor(a), tensor(b)}), integer(3)});
  };
  const std::function<void(Net&, VarId)> streams[] = {
      // The cat is of floats, and comes before any rounding.
      [&](Net& net, VarId x) {
        const VarId past = net.state({1, 3, 2, 6});
        const VarId window = joined(net, past, x);
        net.assign(past, slice(net, window, 3, 4));
        net.output(net.round_trip(window, kStep));
      },
      // The state is shifted, and takes a part of the input.
      [&](Net& net, VarId x) {
        const VarId past = net.state({1, 3, 2, 5});
        net.output(net.round_trip(past, kStep));
        net.assign(past, joined(net, slice(net, past, 3, 2), slice(net, x, 3, 2)));
        net.output(net.round_trip(x, kStep));
      },
      // A delay of two runs, in which one state takes the other's old contents.
      [&](Net& net, VarId x) {
        const VarId newer = net.state(sizes);
        const VarId older = net.state(sizes);
        net.output(net.round_trip(older, kStep));
        net.assign(older, newer);
        net.assign(newer, x);
      },
      // Two states take the same tensor, on other steps than it has, and one is read after that is made.
      [&](Net& net, VarId x) {
        const VarId first = net.state(sizes);
        const VarId second = net.state(sizes);
        const VarId next =
            net.round_trip(sum(net, net.round_trip(first, 0.0137), net.round_trip(x, 0.0171)), 0.0233);
        net.output(net.round_trip(sum(net, net.round_trip(second, 0.0233), next), 0.0419));
        net.assign(first, next);
        net.assign(second, next);
      },
      // The sum is made in the state's place, so it cannot be in the epilogue of the layer that reads that.
      [&](Net& net, VarId x) {
        const VarId hidden = net.state(sizes);
        const VarId given = net.round_trip(x, 0.0171);
        const VarId kept =
            net.convolution(net.round_trip(hidden, 0.0233), net.dequantized_weights({3, 3, 3, 3}), 1, 1);
        const VarId next = net.round_trip(sum(net, net.round_trip(kept, 0.0137), given), 0.0233);
        net.assign(hidden, next);
        net.output(next);
      },
  };
  for (const auto& stream : streams) {
    Net net;
    stream(net, net.input(sizes));
    const Optimized optimized(net.file(), portable());
    SCOPED_TRACE(testing::Message() << optimized.outline() << ", stream " << &stream - streams);
    expect_alike(optimized.graph(), optimized.file(), sizes, net.random(), 0, 6);
  }
}

TEST(CompiledState, IsRefusedIfInt8WouldChangeItsResults) {
  const auto reason = [](const std::function<void(Net&, VarId)>& read) {
    Net net;
    const VarId x = net.input({2, 3});
    const VarId state = net.state({2, 3});
    read(net, state);
    net.assign(state, x);
    char message[256] = "";
    Diagnostic diag(message);
    opt::CompiledMethod method;
    EXPECT_EQ(opt::compile(Optimized(net.file(), portable()).graph(), method, diag), Status::Unsupported);
    return std::string(message);
  };
  EXPECT_THAT(reason([](Net& net, VarId state) { net.output(net.relu(state)); }),
              testing::HasSubstr("not quantized"));
  EXPECT_THAT(reason([](Net& net, VarId state) {
                for (const double scale : {0.01, 0.02}) net.output(net.round_trip(state, scale));
              }),
              testing::HasSubstr("quantized in two ways"));
}

}  // namespace
}  // namespace wick::test
