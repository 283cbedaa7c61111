// Running in bands changes no result, and lowers the peak. WICK_TEST_SEEDS=N tries more networks.
#include <gmock/gmock.h>

#include <map>

#include "optimizer/ir/joins.h"
#include "optimizer/plan/recompute.h"
#include "test/optimizer/comparison.h"
#include "test/optimizer/random_network.h"

namespace wick::test {
namespace {

opt::Options in_bands(opt::Options options, uint64_t bytes) {
  options.target.band_bytes = bytes;
  options.keeps_any_bands = bytes > 0;
  return options;
}

std::map<std::string, size_t> count_calls(const Optimized& optimized) {
  std::map<std::string, size_t> calls;
  for (const opt::Node& node : optimized.graph().nodes) ++calls[node.name()];
  return calls;
}

bool has_bands(const Optimized& optimized) {
  const std::map<std::string, size_t> calls = count_calls(optimized);
  return calls.count("wick::join.out") + calls.count("wick::join.dynamic_out") > 0;
}

Argument twice() {
  static constexpr double kFactors[] = {2, 2};
  return Argument::of(Value::of_items(Kind::DoubleList, kFactors, 2));
}

std::string refusal_of(const File& file, const Shape& shape) {
  const std::vector<float> zeros(static_cast<size_t>(shape.numel()));
  return Module::from_buffer(file)->forward({TensorView(zeros.data(), shape)}).error().message();
}

// Three scales, each with a connection past the smaller ones.
File unet(int32_t batch, int32_t height, bool interpolates, bool dynamic = false) {
  Net net;
  const auto refine = [&](VarId x, int32_t channels) {
    return net.relu(
        net.convolution(x, net.weights({channels, net.type(x).sizes[1], 3, 3}, -0.1F, 0.1F), 1, 1));
  };
  std::vector skips{refine(net.input({batch, 2, height, 16}, dynamic), 8)};
  for (const int32_t channels : {8, 16}) {
    const VarId smaller = net.apply("aten::max_pool2d.out", {tensor(skips.back()), ints({3, 3}), ints({2, 2}),
                                                             ints({1, 1}), ints({1, 1}), flag(false)});
    skips.push_back(refine(smaller, channels));
  }
  VarId x = skips.back();
  for (skips.pop_back(); !skips.empty(); skips.pop_back()) {
    const Sizes sizes = net.type(skips.back()).sizes;
    const Argument size = dynamic ? kNone : ints({sizes[2], sizes[3]});
    x = interpolates
            ? net.apply("aten::upsample_bilinear2d.vec_out",
                        {tensor(x), size, flag(true), dynamic ? twice() : kNone})
            : net.convolution(x, net.weights({net.type(x).sizes[1], 8, 4, 4}, -0.1F, 0.1F), 2, 1, 1, true);
    const Argument both = Argument::list(Kind::TensorList, {tensor(x), tensor(skips.back())});
    x = refine(net.apply("aten::cat.out", {both, integer(1)}), 8);
  }
  net.output(refine(x, 1));
  return net.file(true);
}

TEST(Bands, GiveEachElementOfARandomNetworkAsTheExportDoes) {
  const uint32_t seeds = seed_count(300);
  std::map<bool, std::map<std::string, size_t>> banded;  // By whether they are dynamic.
  for (uint32_t seed = 0; seed < seeds; ++seed) {
    RandomNetwork net(seed);
    Runs runs(seed);
    for (const Contents contents : {Contents::Plain, Contents::Zeros, Contents::Infinities})
      runs.add({net.some_shape()}, contents);
    const Optimized optimized(net.file(), in_bands(seed % 2 == 0 ? fused() : portable(), 32U << seed % 5));
    if (optimized.message == "the exporter's plan is smaller") continue;
    if (optimized.message.empty() && !has_bands(optimized)) continue;
    EXPECT_TRUE(runs_as(optimized, optimized.file(), runs, seed % 8 == 7 ? 3 : 1))
        << "seed " << seed << ": " << optimized.outline();
    for (const auto& [name, count] : count_calls(optimized))
      banded[opt::has_dynamic_bands(optimized.graph())][name] += count > 2 ? 1 : 0;
  }
  for (const char* name :
       {"wick::fused_conv2d.bias_out", "wick::fused_separable.bias_out", "aten::convolution.out",
        "wick::fused_linear.bias_out", "aten::native_layer_norm.out", "aten::avg_pool2d.out"}) {
    EXPECT_GT(banded[false][name], 0) << name;
    EXPECT_GT(banded[true][name], 0) << name;
  }
}

TEST(Bands, GivePyTorchsResultsForEveryFixture) {
  size_t banded = 0;
  for (const auto* fixtures : {&all_fixtures(), &compiled_fixtures()}) {
    for (const Fixture& fixture : *fixtures) {
      if (!fixture.data_paths.empty() || fixture.name.find("portable") == std::string::npos) continue;
      for (const opt::Options& options : {fused(), portable()}) {
        const Optimized optimized(read_fixture(fixture.name + ".pte"), in_bands(options, 64));
        ASSERT_EQ(optimized.status, Status::Ok) << fixture.name << ": " << optimized.message;
        if (!has_bands(optimized)) continue;
        ++banded;
        EXPECT_EQ(check_as_is(fixture, optimized.file()), "") << fixture.name;
      }
    }
  }
  EXPECT_GT(banded, 10);
}

TEST(Bands, HoldOnlySomeLinesOfAUNet) {
  for (const int32_t batch : {1, 2}) {
    const File exported = unet(batch, 512, batch == 2);
    const Optimized whole(exported, in_bands(fused(), 0));
    const Optimized banded(exported, in_bands(fused(), 2048));
    EXPECT_LT(banded.graph().arena_bytes(), whole.graph().arena_bytes() / 4);
    EXPECT_TRUE(runs_alike(exported, banded.file(), {{{batch, 2, 512, 16}}})) << banded.message;
    // What was saved can be optimized again.
    const Optimized again(banded.file(), portable());
    EXPECT_EQ(again.status, Status::Ok) << again.message;
    EXPECT_TRUE(runs_alike(exported, again.file(), {{{batch, 2, 512, 16}}}));
  }
}

TEST(Bands, HoldOnlySomeLinesOfADynamicUNet) {
  for (const int32_t batch : {1, 2}) {
    const File exported = unet(batch, 512, batch == 2, true);
    const Optimized whole(exported, in_bands(fused(), 0));
    const Optimized banded(exported, in_bands(fused(), 2048));
    EXPECT_LT(banded.graph().arena_bytes(), whole.graph().arena_bytes() / 4);
    const std::vector<InputShapes> shapes{
        {{1, 2, 4, 4}}, {{batch, 2, 512, 16}}, {{1, 2, 200, 16}}, {{batch, 2, 508, 8}}, {{1, 2, 68, 12}}};
    EXPECT_TRUE(runs_alike(exported, banded.file(), shapes)) << banded.message;
    // At this height, the connection past the smaller scales does not fit.
    EXPECT_THAT(refusal_of(banded.file(), {1, 2, 202, 16}), testing::HasSubstr("the sizes 102 and 101"));
    const Optimized again(banded.file(), portable());
    EXPECT_EQ(again.status, Status::Ok) << again.message;
    EXPECT_TRUE(runs_alike(exported, again.file(), shapes));
  }
}

TEST(Bands, StretchADynamicOperandThatHasOneRow) {
  Net net;
  const VarId a = net.relu(net.input({64, 16}, true));
  const VarId b = net.apply("aten::neg.out", {tensor(net.input({64, 16}, true))});
  net.output(net.relu(net.apply("aten::mul.out", {tensor(a), tensor(b)})));
  const Optimized banded(net.file(), in_bands(fused(), 256));
  EXPECT_GT(count_calls(banded)["aten::mul.out"], 8);
  EXPECT_TRUE(runs_alike(net.file(), banded.file(),
                         {{{50, 16}, {50, 16}}, {{50, 16}, {1, 16}}, {{1, 16}, {64, 1}}, {{1, 3}, {1, 3}}}));
}

TEST(Bands, LeaveAConvolutionWholeIfItsFilterIsDynamic) {
  Net net;
  const VarId x = net.relu(net.input({1, 2, 128, 4}, true));
  const VarId y = net.apply("aten::convolution.out",
                            {tensor(x), tensor(net.input({2, 2, 4, 1}, true)), kNone, ints({4, 1}),
                             ints({0, 0}), ints({1, 1}), flag(false), ints({0, 0}), integer(1)});
  net.output(net.relu(y));
  const Optimized banded(net.file(), in_bands(fused(), 256));
  EXPECT_TRUE(
      runs_alike(net.file(), banded.file(), {{{1, 2, 62, 4}, {2, 2, 2, 1}}, {{1, 2, 128, 4}, {2, 2, 4, 1}}}));
}

TEST(Bands, TellTheSizesOfATensorThatNeverExists) {
  for (const bool dynamic : {false, true}) {
    Net net;
    const VarId x = net.relu(net.input({64, 16}, dynamic));
    VarId y = net.apply("aten::neg.out", {tensor(x)});
    for (const int dim : {0, 1}) {
      const VarId size = net.scalar();
      net.call("aten::sym_size.int", {tensor(x), integer(dim), Argument::scalar(size, opt::Access::Write)});
      y = net.apply("aten::add.Scalar_out", {tensor(y), Argument::scalar(size), integer(1)});
    }
    net.output(net.apply("aten::abs.out", {tensor(y)}));
    const Optimized banded(net.file(), in_bands(fused(), 256));
    EXPECT_GT(count_calls(banded)["aten::relu.out"], 8) << banded.message;
    EXPECT_TRUE(runs_alike(net.file(), banded.file(), {{{64, 16}}, {{dynamic ? 21 : 64, dynamic ? 3 : 16}}}));
  }
}

TEST(Bands, PassOverThoseThatALooseBoundAdds) {
  Net net;
  const VarId loose = net.call("aten::clone.out", {tensor(net.input({1, 2, 40, 8}, true)), kNone,
                                                   net.result({1, 2, 90, 8}, DType::Float32, true)});
  const VarId filter = net.weights({2, 2, 3, 3});
  net.output(net.convolution(net.convolution(net.apply("aten::flip.out", {tensor(loose), ints({2})}), filter),
                             filter));
  const Optimized banded(net.file(), in_bands(fused(), 256));
  EXPECT_TRUE(has_bands(banded)) << banded.message;
  EXPECT_TRUE(runs_alike(net.file(), banded.file(), {{{1, 2, 40, 8}}, {{1, 2, 5, 5}}}));
}

TEST(Bands, RunInABranchAndInALoop) {
  for (const char* name :
       {"sessions/layers_in_control_flow_portable", "sessions/branch_then_loop_portable"}) {
    const Fixture& branching = fixture(name);
    const Optimized banded(read_fixture(branching.name + ".pte"), in_bands(fused(), 128));
    ASSERT_EQ(banded.message, "");
    // The model has one in each.
    EXPECT_GT(count_calls(banded)["aten::sin.out"], 3);
    EXPECT_GT(count_calls(banded)["aten::cos.out"], 3);
    EXPECT_EQ(check_as_is(branching, banded.file()), "") << name;
    EXPECT_EQ(check_as_is(branching, banded.source.bytes), "") << name;
  }
}

TEST(Bands, KeepTheWideImageOfASeparableBlockFromExistingInFirmware) {
  Net net;
  const VarId wide = net.relu(net.convolution(net.input({1, 4, 64, 64}), net.weights({48, 4, 1, 1})));
  const VarId filtered = net.relu(net.convolution(wide, net.weights({48, 1, 3, 3}), 1, 1, 48));
  net.output(net.convolution(filtered, net.weights({4, 48, 1, 1})));
  const Optimized optimized(net.file(), portable());
  EXPECT_LT(optimized.graph().arena_bytes(), net.type(wide).nbytes() / 2);
  EXPECT_TRUE(runs_alike(net.file(), optimized.file(), {{{1, 4, 64, 64}}}));
}

TEST(Recomputing, FitsALimitThatNoBandsDo) {
  Net net;
  // A flip has no bands, and `waiting` lives through both of them.
  const auto flipped = [&](VarId id) { return net.apply("aten::flip.out", {tensor(id), ints({0, 1})}); };
  const VarId x = net.input({64, 4});
  const VarId waiting = net.view(net.apply("aten::repeat.out", {tensor(x), ints({1, 16})}), {32, 128});
  const VarId turned = flipped(net.apply("aten::cumsum.out", {tensor(flipped(waiting)), integer(0), kNone}));
  const VarId largest = net.apply("aten::amax.out", {tensor(turned), ints({}), flag(true)});
  net.output(net.apply("aten::sub.out", {tensor(waiting), tensor(largest), integer(1)}));
  opt::Options options = fused();
  const uint64_t bytes = net.type(waiting).nbytes();
  EXPECT_GE(Optimized(net.file(), options).graph().arena_bytes(), 3 * bytes);
  options.memory_limit = 2 * bytes + bytes / 4;
  const Optimized limited(net.file(), options);
  ASSERT_EQ(limited.message, "");
  EXPECT_EQ(count_calls(limited)["aten::repeat.out"], 2);
  EXPECT_TRUE(runs_as(limited, limited.file(), {{{64, 4}}}));
}

TEST(Recomputing, ChangesNoElementOfARandomNetwork) {
  size_t changed = 0;
  for (uint32_t seed = 0; seed < seed_count(300); ++seed) {
    RandomNetwork net(seed);
    const opt::Options options = in_bands(seed % 2 == 0 ? fused() : portable(), 0);
    std::vector<opt::Pass> passes = opt::passes_for(options.target);
    const Optimized plain(net.file(), options, passes);
    passes.push_back({"recompute", [](opt::Graph& graph, opt::Workshop& /*workshop*/) {
                        for (int count = 0; count < 3; ++count) opt::recompute_past_peak(graph);
                        return Status::Ok;
                      }});
    const Optimized optimized(net.file(), options, passes);
    if (optimized.message == "the exporter's plan is smaller" || optimized.outline() == plain.outline())
      continue;
    ++changed;
    Runs runs(seed);
    runs.add({net.some_shape()}, Contents::Plain);
    EXPECT_TRUE(runs_as(optimized, optimized.file(), runs)) << "seed " << seed << ": " << optimized.outline();
  }
  EXPECT_GT(changed, 10);
}

TEST(Bands, NarrowToFitAMemoryLimitOrNameTheLeastThatWouldDo) {
  const File exported = unet(1, 256, false);
  ModuleOptions options;
  options.memory_limit = 40000;
  const std::string refusal =
      Module::from_buffer(exported, options)->load_method("forward").error().message();
  ASSERT_THAT(refusal, testing::StartsWith("'forward' needs "));
  options.memory_limit = std::stoull(refusal.substr(std::string("'forward' needs ").size()));
  EXPECT_LT(options.memory_limit, Optimized(exported, as_at_load()).graph().arena_bytes() / 3);
  EXPECT_EQ(Module::from_buffer(exported, options)->load_method("forward").error().message(), "");

  opt::Options limited = fused();
  limited.memory_limit = 2 * options.memory_limit;
  const Optimized fitted(exported, limited);
  ASSERT_EQ(fitted.message, "");
  EXPECT_LE(fitted.graph().arena_bytes(), limited.memory_limit);
  EXPECT_TRUE(runs_alike(exported, fitted.file(), {{{1, 2, 256, 16}}}));
}

TEST(Bands, ReadStateAsItWasBeforeALaterWrite) {
  Net net;
  const VarId x = net.input({64, 16});
  const VarId state = net.state({64, 16});
  const VarId sum = net.relu(net.apply("aten::add.out", {tensor(net.relu(x)), tensor(state), integer(1)}));
  net.assign(state, x);
  net.output(net.apply("aten::neg.out", {tensor(net.apply("aten::mul.out", {tensor(sum), tensor(x)}))}));
  const Optimized banded(net.file(), in_bands(fused(), 256));
  EXPECT_GT(count_calls(banded)["wick::join.out"], 0);
  EXPECT_TRUE(runs_alike(net.file(), banded.file(), {{{64, 16}}, {{64, 16}}, {{64, 16}}}));
}

TEST(Branches, RunOneAfterAnotherIfThatTakesLess) {
  Net net;
  const VarId x = net.input({1, 1, 64, 64});
  std::vector<VarId> wide(4);
  for (VarId& id : wide) id = net.convolution(x, net.weights({8, 1, 1, 1}));
  for (const VarId id : wide) net.output(net.apply("aten::amax.out", {tensor(id), ints({}), flag(true)}));
  const Optimized optimized(net.file(), portable());
  EXPECT_LT(optimized.graph().arena_bytes(), 2 * net.type(wide[0]).nbytes());
  EXPECT_TRUE(runs_alike(net.file(), optimized.file(), {{{1, 1, 64, 64}}}));
}

TEST(Joins, KeepAPartFromBeforeALoopForEveryTurn) {
  const Fixture& looping = fixture("sessions/cat_in_loop_portable");
  const Optimized optimized(read_fixture(looping.name + ".pte"), fused());
  ASSERT_EQ(optimized.message, "");
  EXPECT_EQ(count_calls(optimized)["wick::join.out"], 1);
  EXPECT_EQ(check_as_is(looping, optimized.file()), "");
}

TEST(Joins, SpareTheOperandsOfALargeCatAcrossChannels) {
  Net net;
  const VarId x = net.input({1, 1, 128, 32});
  std::vector<Argument> parts(3);
  for (Argument& part : parts) part = tensor(net.convolution(x, net.weights({8, 1, 3, 3}), 1, 1));
  const VarId all = net.apply("aten::cat.out", {Argument::list(Kind::TensorList, parts), integer(1)});
  net.set_dim_order(all, {0, 2, 3, 1});
  net.output(all);
  const Optimized optimized(net.file(), in_bands(fused(), 4096));
  EXPECT_LT(optimized.graph().arena_bytes(), net.type(all).nbytes() * 5 / 4);
  EXPECT_TRUE(runs_alike(net.file(), optimized.file(), {{{1, 1, 128, 32}}}));
}

TEST(Joins, LetLayersWriteIntoTheirPlaceInACat) {
  Net net;
  const VarId x = net.input({1, 1, 64, 64});
  std::vector<Argument> parts(3);
  for (Argument& part : parts) part = tensor(net.convolution(x, net.weights({4, 1, 3, 3}), 1, 1));
  net.output(net.apply("aten::cat.out", {Argument::list(Kind::TensorList, parts), integer(1)}));
  opt::Options options = portable();
  options.target.band_bytes = 1 << 20;
  const Optimized optimized(net.file(), options);
  EXPECT_EQ(optimized.graph().arena_bytes(), (1 + 3 * 4) * 64 * 64 * sizeof(float));
  EXPECT_TRUE(runs_alike(net.file(), optimized.file(), {{{1, 1, 64, 64}}}));
}

}  // namespace
}  // namespace wick::test
