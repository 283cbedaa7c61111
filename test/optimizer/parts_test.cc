// Convolutions that read through a source, and that write into a `cat`. WICK_TEST_SEEDS=N tries more
// networks.
#include <gmock/gmock.h>

#include <map>

#include "test/optimizer/comparison.h"
#include "test/optimizer/net.h"

namespace wick::test {
namespace {

constexpr char kFloatPart[] = "wick::fused_conv2d.part_out";

VarId cat(Net& net, const std::vector<VarId>& parts) {
  std::vector<Argument> members;
  members.reserve(parts.size());
  for (const VarId part : parts) members.push_back(tensor(part));
  return net.apply("aten::cat.out", {Argument::list(Kind::TensorList, members), integer(1)});
}

VarId convolve(Net& net, VarId x, int32_t channels, int32_t taps = 3, int64_t stride = 1) {
  return net.convolution(x, net.weights({channels, net.type(x).sizes[1], taps, taps}, -0.2F, 0.2F), stride,
                         taps / 2);
}

VarId enlarge(Net& net, VarId x, size_t choice = 0) {
  static constexpr double kFactors[][2] = {{2, 2}, {1, 4}, {2, 1}, {3, 2}};
  return net.apply("aten::upsample_nearest2d.vec_out",
                   {tensor(x), kNone, Argument::of(Value::of_items(Kind::DoubleList, kFactors[choice], 2))});
}

VarId channels_of(Net& net, VarId x, int64_t start, const Argument& end) {
  return net.apply("aten::slice_copy.Tensor_out", {tensor(x), integer(1), integer(start), end, integer(1)});
}

// No tensor of these tests is large enough for bands.
opt::Options with_parts_from(uint64_t bytes) {
  opt::Options options = fused();
  options.target.band_bytes = 16 * bytes;
  return options;
}

size_t count(const Optimized& optimized, std::string_view name) {
  const std::vector<opt::Node>& nodes = optimized.graph().nodes;
  return static_cast<size_t>(
      std::count_if(nodes.begin(), nodes.end(), [&](const opt::Node& node) { return node.is(name); }));
}

class Branches : public Net {
 public:
  Branches(uint32_t seed, bool dynamic) : Net(seed), most{between(1, 2), 3, between(2, 13), between(2, 13)} {
    VarId x = convolve(*this, input(most, dynamic), width());
    for (int steps = between(1, 3); steps > 0 && type(x).numel() < 20000; --steps) {
      const int choice = between(0, 3);
      x = choice == 0 ? any_layer(enlarge(*this, x, static_cast<size_t>(between(0, 3)))) : fork(x);
      if (between(0, 5) == 0) output(x);
    }
    output(convolve(*this, x, 2, 1));
  }

  int between(int low, int high) {
    return low + static_cast<int>(random()() % static_cast<uint32_t>(high - low + 1));
  }

  const Sizes most;

 private:
  // Winograd's algorithm takes multiples of 16.
  int32_t width() { return between(0, 1) == 0 ? 16 * between(1, 2) : between(2, 20); }

  VarId any_layer(VarId x) {
    const int32_t inputs = type(x).sizes[1];
    VarId y = opt::kNoVar;
    switch (between(0, 5)) {
      case 0: y = convolution(x, weights({inputs, width(), 3, 3}), 1, 1, 1, true); break;
      case 1: y = inputs % 2 == 0 ? convolution(x, weights({10, inputs / 2, 3, 3}), 1, 1, 2) : x; break;
      case 2: y = convolve(*this, x, width(), 1); break;
      default: y = convolve(*this, x, width());
    }
    return between(0, 2) == 0 ? y : between(0, 1) == 0 ? relu(y) : apply("aten::tanh.out", {tensor(y)});
  }

  VarId some_channels(VarId x) {
    const int32_t all = type(x).sizes[1];
    const int start = all > 16 && between(0, 1) == 0 ? all - 16 : between(0, all - 2);
    const Argument end = between(0, 1) == 0 ? kNone : integer(between(start + 2, all));
    return channels_of(*this, x, between(0, 3) == 0 ? start - all : start, end);
  }

  VarId fork(VarId x) {
    std::vector<VarId> parts;
    for (int left = between(2, 4); left > 0; --left) {
      switch (between(0, 6)) {
        case 0: parts.push_back(x); break;
        case 1: parts.push_back(parts.empty() ? any_layer(x) : any_layer(parts.back())); break;
        case 2: parts.push_back(parts.empty() ? any_layer(x) : parts.front()); break;
        case 3: parts.push_back(any_layer(some_channels(x))); break;
        default: parts.push_back(any_layer(x));
      }
    }
    std::shuffle(parts.begin(), parts.end(), random());
    return cat(*this, parts);
  }
};

TEST(Parts, GiveEachElementAsTheExportDoesAtEverySize) {
  std::map<bool, std::map<std::string, size_t>> calls;  // By whether the network is dynamic.
  for (uint32_t seed = 0; seed < seed_count(100); ++seed) {
    const bool dynamic = seed % 2 == 1;
    Branches net(seed, dynamic);
    opt::Options options = with_parts_from(seed % 5 == 0 ? 32 : 1024);
    options.keeps_any_bands = seed % 5 == 0;
    const Optimized optimized(net.file(), options);
    Runs runs(seed);
    for (const Contents contents : {Contents::Plain, Contents::Zeros, Contents::NaNs}) {
      Shape shape{Span<const int32_t>(net.most)};
      for (const int dim : {0, 2, 3}) {
        if (dynamic && contents != Contents::Plain) shape[dim] = net.between(1, static_cast<int>(shape[dim]));
      }
      runs.add({shape}, contents);
    }
    const File saved = optimized.file();
    EXPECT_TRUE(runs_as(optimized, saved, runs, seed % 4 == 3 ? 3 : 1))
        << "seed " << seed << ": " << optimized.outline();
    for (const opt::Node& node : optimized.graph().nodes) ++calls[dynamic][node.name()];
    if (seed % 3 > 0) continue;
    const Optimized again(saved, options);
    ASSERT_EQ(again.status, Status::Ok) << "seed " << seed << ": " << again.message;
    EXPECT_TRUE(runs_alike(saved, again.file(), {{Shape(Span<const int32_t>(net.most))}})) << "seed " << seed;
  }
  for (const bool dynamic : {false, true}) {
    EXPECT_GT(calls[dynamic][kFloatPart], 20);
    EXPECT_GT(calls[dynamic]["wick::join.out"], 5);
  }
}

// As in SqueezeNet.
File fire(bool dynamic, bool quantized) {
  Net net;
  const auto layer = [&](VarId x, int32_t channels, int32_t taps) {
    if (!quantized) return net.relu(convolve(net, x, channels, taps));
    const VarId filter = net.dequantized_weights({channels, net.type(x).sizes[1], taps, taps});
    return net.round_trip(net.relu(net.convolution(x, filter, 1, taps / 2)), 1.0 / 128);
  };
  VarId x = net.input({1, 2, 32, 32}, dynamic);
  x = layer(quantized ? net.round_trip(x, 1.0 / 128) : x, 4, 1);
  x = cat(net, {layer(x, 32, 1), layer(x, 32, 3)});
  net.output(layer(quantized ? net.round_trip(x, 1.0 / 128) : x, 2, 1));
  return net.file();
}

TEST(Parts, SpareACatItsOperands) {
  for (const bool quantized : {false, true}) {
    for (const bool dynamic : {false, true}) {
      const File exported = fire(dynamic, quantized);
      const Optimized optimized(exported, fused());
      EXPECT_EQ(count(optimized, quantized ? "wick::integer_convolution.part_out" : kFloatPart), 2)
          << optimized.outline();
      EXPECT_EQ(count(optimized, "aten::cat.out") + count(optimized, "wick::join.out"), 0);
      const uint64_t whole = uint64_t{64} * 32 * 32 * (quantized ? 1 : sizeof(float));
      EXPECT_LT(optimized.graph().arena_bytes(), whole * 5 / 4);
      const std::vector<InputShapes> shapes{{{1, 2, 32, 32}},
                                            {dynamic ? Shape{1, 2, 5, 9} : Shape{1, 2, 32, 32}}};
      EXPECT_TRUE(runs_alike(exported, optimized.file(), shapes, quantized ? 1.0 / 128 : 1e-5));
    }
  }
}

TEST(Parts, SpareAnEnlargementAndASlice) {
  for (const bool dynamic : {false, true}) {
    Net net;
    const VarId small = convolve(net, net.input({1, 2, 32, 32}, dynamic), 32);
    net.output(convolve(net, enlarge(net, small), 2));
    net.output(convolve(net, channels_of(net, small, 16, kNone), 2));
    const Optimized optimized(net.file(), fused());
    EXPECT_EQ(count(optimized, kFloatPart), 2) << optimized.outline();
    EXPECT_LT(optimized.graph().arena_bytes(), 2 * net.type(small).nbytes());
    EXPECT_TRUE(runs_alike(net.file(), optimized.file(), {{{1, 2, 32, 32}}}));
  }
}

TEST(Parts, RefuseBranchesThatDoNotFitAtTheInputsSize) {
  Net net;
  const VarId x = convolve(net, net.input({1, 2, 32, 32}, true), 4);
  const VarId detour = convolve(net, enlarge(net, convolve(net, x, 4, 3, 2)), 32);
  net.output(convolve(net, cat(net, {convolve(net, x, 32), detour}), 1));
  ASSERT_EQ(count(Optimized(net.file(), fused()), "aten::cat.out"), 0);
  const std::vector<float> zeros(size_t{2} * 31 * 32);
  const Result<Module::Outputs> outputs = Module::from_buffer(Optimized(net.file(), fused()).file())
                                              ->forward({TensorView(zeros.data(), {1, 2, 31, 32})});
  EXPECT_THAT(outputs.error().message(),
              testing::HasSubstr("[1, 64, 31, 32], but an earlier layer has made that as [1, 64, 32, 32]"));
}

}  // namespace
}  // namespace wick::test
