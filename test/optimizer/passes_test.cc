// Each test pins what a small graph is turned into, and checks that its results stay.
#include <gmock/gmock.h>

#include <wick/module.h>

#include "optimizer/ir/uses.h"
#include "test/optimizer/harness.h"
#include "test/optimizer/net.h"

namespace wick::test {
namespace {

using testing::HasSubstr;

constexpr int64_t kInt8 = static_cast<int>(DType::Int8);

void expect(const Net& net, const opt::Options& options, const std::string& outline,
            const std::vector<InputShapes>& runs, double tolerance = 1e-5) {
  const Optimized optimized(net.file(), options);
  EXPECT_EQ(optimized.outline(), outline);
  EXPECT_TRUE(runs_alike(net.file(), optimized.file(), runs, tolerance));
}

TEST(Passes, DropDeadCodeAndCopies) {
  Net net;
  const VarId x = net.input({2, 3, 4});
  net.apply("aten::exp.out", {tensor(x)});
  VarId y = net.apply("aten::clone.out", {tensor(x), kNone});
  y = net.apply("aten::permute_copy.out", {tensor(y), ints({1, 2, 0})});
  y = net.apply("aten::permute_copy.out", {tensor(y), ints({2, 0, 1})});
  y = net.apply("aten::unsqueeze_copy.out", {tensor(y), integer(1)});
  y = net.apply("aten::view_copy.out", {tensor(y), ints({6, 4})});
  net.output(net.relu(y));
  expect(net, portable(), "relu", {{{2, 3, 4}}});
}

TEST(Passes, KeepACopyWhoseDimOrderIsThatOfCOnlyAtItsBounds) {
  Net net;
  const VarId x = net.relu(net.input({3, 4, 4}, true));
  const VarId y = net.call("aten::unsqueeze_copy.out",
                           {tensor(x), integer(1), net.result({3, 4, 4, 1}, DType::Float32, true)});
  net.set_dim_order(y, {0, 1, 3, 2});
  net.output(net.call("aten::relu.out", {tensor(y), net.result({3, 1, 4, 4}, DType::Float32, true)}));
  expect(net, portable(), "relu unsqueeze_copy relu", {{{3, 4, 4}}, {{2, 3, 4}}});
}

TEST(Passes, KeepTheCopyThatRemembersOldState) {
  Net net;
  const VarId state = net.state({4});
  const VarId before = net.apply("aten::clone.out", {tensor(state), kNone});
  net.assign(state, net.input({4}));
  net.output(net.relu(before));
  expect(net, {}, "clone copy_ relu", {{{4}}, {{4}}, {{4}}});
}

TEST(Passes, FoldConstantsUnlessTheyGrow) {
  Net net;
  const VarId table = net.apply("aten::cos.out", {tensor(net.relu(net.weights({1, 64})))});
  const VarId tiled = net.apply("aten::repeat.out", {tensor(table), ints({64, 1})});
  net.output(net.apply("aten::mul.out", {tensor(net.input({64, 64})), tensor(tiled)}));
  expect(net, portable(), "repeat mul", {{{64, 64}}});
}

TEST(Passes, FoldBatchNormsAndFuseActivations) {
  Net net;
  const VarId first =
      net.relu(net.batch_norm(net.convolution(net.input({1, 4, 8, 8}), net.weights({6, 4, 3, 3}))));
  net.output(net.batch_norm(net.convolution(first, net.weights({6, 2, 2, 2}), 2, 0, 2, true)));
  expect(net, portable(), "convolution relu convolution", {{{1, 4, 8, 8}}});
  expect(net, {}, "[transpose, convolution, transposed convolution, transpose]", {{{1, 4, 8, 8}}});
}

TEST(Passes, KeepChannelsLastAcrossAKernel) {
  Net net;
  const VarId first = net.convolution(net.input({1, 4, 64, 64}, true), net.weights({6, 4, 3, 3}));
  net.output(
      net.convolution(net.apply("aten::cos.out", {tensor(first)}), net.weights({6, 1, 3, 3}), 1, 1, 6));
  expect(net, {}, "[transpose, convolution] cos [depthwise convolution, transpose]",
         {{{1, 4, 9, 5}}, {{1, 4, 30, 64}}});
}

TEST(Passes, MultiplyABatchByOneMatrixAtOnce) {
  for (const bool dynamic : {false, true}) {
    Net net;
    const VarId matrix = net.apply("aten::permute_copy.out", {tensor(net.weights({40, 32})), ints({1, 0})});
    const VarId repeated =
        net.apply("aten::expand_copy.out", {tensor(matrix), ints({3, 32, 40}), flag(false)});
    net.output(net.apply("aten::bmm.out", {tensor(net.input({3, 5, 32}, dynamic)), tensor(repeated)}));
    const std::vector<InputShapes> runs{{{3, 5, 32}}, {{3, dynamic ? 2 : 5, 32}}};
    expect(net, portable(), "mm", runs);
    expect(net, {}, "[fully connected]", runs);
  }
}

TEST(Passes, RunPointwiseOperatorsInPlace) {
  Net net;
  VarId x = net.input({256});
  for (const char* name : {"aten::exp.out", "aten::neg.out", "aten::tanh.out"})
    x = net.apply(name, {tensor(x)});
  net.output(x);
  EXPECT_EQ(Optimized(net.file(), portable()).graph().arena_bytes(), 256 * sizeof(float));
  expect(net, portable(), "exp neg tanh", {{{256}}});
}

TEST(Passes, MakeStaticQuantizationReal) {
  constexpr double kStep = 0.02;
  Net net;
  const VarId x = net.round_trip(net.input({1, 4, 8, 8}), 0.01);
  net.output(net.round_trip(net.relu(net.convolution(x, net.dequantized_weights({6, 4, 3, 3}))), kStep));
  const Optimized optimized(net.file());
  for (const opt::Node& node : optimized.graph().nodes) {
    if (node.subgraph == nullptr) continue;
    for (const xnn::Node& inner : node.subgraph->nodes) {
      if (inner.kind != xnn::NodeKind::Conv) continue;
      EXPECT_EQ(node.subgraph->values[inner.output].type, xnn::Type::QInt8);
    }
  }
  expect(net, {}, "[convert, transpose, convolution, convert, transpose]", {{{1, 4, 8, 8}}}, 1.01 * kStep);
}

TEST(Passes, MakeDynamicQuantizationReal) {
  for (const bool by_token : {false, true}) {
    Net net;
    const VarId x = net.input({8, 2, 32}, true);
    const Sizes sizes = by_token ? Sizes{8, 2, 1} : Sizes{1};
    const Argument scale = net.result(sizes, DType::Float64, by_token);
    const Argument zero = net.result(sizes, DType::Int64, by_token);
    const std::string prefix = "quantized_decomposed::";
    by_token ? net.call(prefix + "choose_qparams_per_token_asymmetric.out",
                        {tensor(x), integer(kInt8), scale, zero})
             : net.call(prefix + "choose_qparams.Tensor_out",
                        {tensor(x), integer(-128), integer(127), real(0x1p-12), integer(kInt8), scale, zero});
    const std::string form = by_token ? "quantize_per_token.out" : "quantize_per_tensor.Tensor_out";
    std::vector<Argument> args{tensor(x),     tensor(scale.var), tensor(zero.var),
                               integer(-128), integer(127),      integer(kInt8)};
    args[0] = tensor(net.apply(prefix + form, args, DType::Int8));
    args.push_back(integer(static_cast<int>(DType::Float32)));
    net.output(net.linear(net.view(net.apply(prefix + "de" + form, args), {-1, 32}),
                          net.dequantized_weights({24, 32})));
    // Any other scale, or none, would be off by about 1e-3.
    expect(net, {},
           by_token ? "[reshape, convert, fully connected]" : "[reshape, convert, convolution, reshape]",
           {{{3, 2, 32}}, {{8, 2, 32}}}, 1e-4);
  }
}

TEST(Partitioner, LeavesWhatXnnpackRefusesOnKernels) {
  Net net;
  const VarId first = net.convolution(net.input({1, 2, 6, 6}), net.weights({2, 2, 3, 3}));
  net.output(net.convolution(first, net.input({3, 2, 2, 2})));
  expect(net, {}, "[transpose, convolution, transpose] convolution", {{{1, 2, 6, 6}, {3, 2, 2, 2}}});
  EXPECT_EQ(Optimized(net.file()).graph().nodes.back().reason, "its weights are not constants");
}

TEST(Partitioner, KeepsVeryLargeTensorsOutOfXnnpacksWorkspace) {
  Net net;
  const VarId large = net.convolution(net.input({1, 1, 1024, 1024}), net.weights({4, 1, 1, 1}));
  net.output(net.convolution(large, net.weights({2, 4, 1, 1}), 64));
  expect(net, {}, "[transpose, convolution] [convolution, transpose]", {{{1, 1, 1024, 1024}}});
}

TEST(Partitioner, MakesNoDelegateForEachTurnOfATinyLoop) {
  Net net;
  const VarId matrix = net.weights({4, 4});
  VarId x = net.input({1, 4});
  std::string outline;
  for (int turn = 0; turn < 20; ++turn) {
    x = net.apply("aten::sin.out", {tensor(net.linear(x, matrix))});
    outline += turn > 0 ? " addmm sin" : "addmm sin";
  }
  net.output(x);
  expect(net, {}, outline, {{{1, 4}}});
}

TEST(Partitioner, WritesForExecutorchOnlyWhatItHas) {
  Net net;
  net.output(net.apply("aten::cumprod.out", {tensor(net.relu(net.input({4}))), integer(0), kNone}));
  const Optimized optimized(net.file(), for_executorch());
  EXPECT_EQ(optimized.status, Status::Unsupported);
  EXPECT_THAT(optimized.message, HasSubstr("ExecuTorch's runtime lacks: aten::cumprod.out."));

  EXPECT_EQ(Optimized(read_fixture("missing_backend.pte"), for_executorch()).status, Status::Ok);
  EXPECT_THAT(Optimized(read_fixture("delegate_scratch.pte"), for_executorch()).message,
              HasSubstr("a delegate whose scratch the exporter planned"));
}

TEST(Optimizer, LeavesAMethodOnlyForABackendThatItLacks) {
  for (const auto& [name, outline] :
       {std::pair("missing_operators.pte", "blur"), std::pair("missing_backend.pte", "AcmeNpuBackend")}) {
    const Optimized optimized(read_fixture(name));
    EXPECT_EQ(optimized.status, Status::Ok);
    EXPECT_THAT(optimized.outline(), HasSubstr(outline));
    EXPECT_EQ(optimized.message.empty(), name == std::string("missing_operators.pte"));
    const auto load_error = [](const File& file) {
      return Module::from_buffer(file)->load_method("forward").error().message();
    };
    EXPECT_EQ(load_error(optimized.file()), load_error(read_fixture(name)));
  }
}

TEST(Optimizer, TakesAViewOfAChannelsLastTensorForAReshape) {
  const auto file = [](bool channels_last, bool dynamic) {
    Net net;
    const VarId image = net.relu(net.input({2, 3, 4, 5}, dynamic));
    net.output(net.linear(net.view(image, {-1, 60}), net.weights({7, 60})));
    if (channels_last) net.set_dim_order(image, {0, 2, 3, 1});
    return net.file();
  };
  for (const bool dynamic : {false, true}) {
    EXPECT_EQ(Optimized(file(true, dynamic)).outline(), "relu view_copy [fully connected]");
    EXPECT_TRUE(runs_alike(file(false, dynamic), file(true, dynamic), {{{2, 3, 4, 5}}}));
  }
}

TEST(Optimizer, RefusesAComputedSizeInPlaceOfATensor) {
  Net net;
  const VarId x = net.input({1, 2, 4, 4}, true);
  const VarId size = net.size_of(x, 0);
  net.output(net.call("aten::mean.out", {Argument::scalar(size), ints({2, 3}), flag(false), kNone,
                                         net.result({1, 2}, DType::Float32, true)}));
  EXPECT_THAT(Optimized(net.file()).message, HasSubstr("aten::mean.out: argument 0 is assigned"));
}

TEST(Optimizer, KeepsStaticTensorsStaticAndBoundsAsTheyAre) {
  const File file = read_fixture("conv1d_int8_dynamic_batch_portable.pte");
  const Optimized lifted(file, portable(), {});
  uint64_t largest_bound = 0;
  for (const opt::Var& var : lifted.graph().vars)
    largest_bound = std::max(largest_bound, var.type.dynamic ? var.type.numel() : 0);
  std::vector<InputShapes> runs;
  for (int batch = 1; batch <= 10; ++batch) runs.push_back({{batch, 2, 12}});

  for (const opt::Options& options : {opt::Options(), portable()}) {
    const Optimized optimized(file, options);
    ASSERT_EQ(optimized.message, "");
    for (const opt::Var& var : optimized.graph().vars) {
      if (!var.type.dynamic) continue;
      EXPECT_NE(var.role, opt::Role::Constant);
      EXPECT_EQ(var.type.sizes[0], 10);
      EXPECT_LE(var.type.numel(), largest_bound);
    }
    EXPECT_EQ(optimized.outline().find("convolution") > optimized.outline().find('['),
              options.target.is_host);
    // An int8 output has 255 steps, and may be off by one.
    EXPECT_TRUE(runs_alike(file, optimized.file(), runs, 1.0 / 127));
  }
}

TEST(MemoryLimit, GivesTheSizeAndTheLargestTensors) {
  for (const char* name : {"conv_huge_bound_portable.pte", "conv_huge_bound_xnnpack.pte"}) {
    for (const bool optimize : {false, true}) {
      const File file = read_fixture(name);
      ModuleOptions options;
      options.optimize = optimize;
      options.memory_limit = 50 << 20;
      const Error error = Module::from_buffer(file, options)->load_method("forward").error();
      EXPECT_EQ(error.code(), Status::LimitExceeded) << name;
      EXPECT_THAT(error.message(), HasSubstr("but the memory limit is 52428800 bytes (50.0 MiB)"));
      EXPECT_THAT(error.message(), testing::ContainsRegex("largest tensors:\n  [0-9.]+ MiB: .*4096, 4096"));
      options.memory_limit = uint64_t{8} << 30;
      EXPECT_TRUE(Module::from_buffer(file, options)->load_method("forward"));
    }
  }
}

TEST(MemoryLimit, CoversRewrittenWeights) {
  Net net;
  net.output(net.batch_norm(net.convolution(net.input({1, 64, 3, 3}), net.weights({64, 64, 3, 3}))));
  opt::Options options;
  options.memory_limit = 100'000;
  const Optimized optimized(net.file(), options);
  EXPECT_EQ(optimized.status, Status::LimitExceeded);
  EXPECT_THAT(optimized.message,
              HasSubstr("at least 147456 bytes for rewritten weights, but the memory limit is 100000"));
}

TEST(MemoryLimit, APlanThatCannotBeReservedFailsAtOnce) {
  Net net;
  net.output(net.relu(net.input({1 << 30, 1 << 20}, true)));
  const File file = net.file();
  ModuleOptions options;
  options.limits.arena_bytes = UINT64_MAX;
  const Error error = Module::from_buffer(file, options)->load_method("forward").error();
  EXPECT_EQ(error.code(), Status::OutOfMemory);
  EXPECT_THAT(error.message(), HasSubstr("4096.0 TiB: float32[<= 1073741824, 1048576], an input"));
}

}  // namespace
}  // namespace wick::test
