// The fused operators take the place of patterns, and give what the ATen kernels give for those.
#include <cfloat>
#include <cmath>

#include <wick/module.h>

#include <gmock/gmock.h>

#include "test/optimizer/comparison.h"
#include "test/optimizer/net.h"

namespace wick::test {
namespace {

VarId sum(Net& net, VarId a, VarId b) {
  return net.apply("aten::add.out", {tensor(a), tensor(b), integer(1)});
}
VarId pointwise(Net& net, VarId x, int channels) {
  return net.convolution(x, net.weights({channels, net.type(x).sizes[1], 1, 1}));
}
VarId depthwise(Net& net, VarId x) {
  const int channels = net.type(x).sizes[1];
  return net.convolution(x, net.weights({channels, 1, 3, 3}), 1, 1, channels);
}
VarId times(Net& net, VarId a, VarId b) { return net.apply("aten::mul.out", {tensor(a), tensor(b)}); }
VarId gru_step(Net& net, VarId hidden) {
  const auto gates = [&] {
    const VarId all = net.linear(hidden, net.weights({12, 4}));
    Argument parts =
        Argument::list(Kind::TensorList, {net.result({2, 4}), net.result({2, 4}), net.result({2, 4})});
    parts.access = opt::Access::Write;
    net.call("aten::split_with_sizes_copy.out", {tensor(all), ints({4, 4, 4}), integer(1), parts});
    return parts.members;
  };
  const std::vector<Argument> x = gates();
  const std::vector<Argument> h = gates();
  const auto gate = [&](size_t i) {
    return net.apply("aten::sigmoid.out", {tensor(sum(net, h[i].var, x[i].var))});
  };
  const VarId fresh =
      net.apply("aten::tanh.out", {tensor(sum(net, x[2].var, times(net, h[2].var, gate(0))))});
  const VarId change = net.apply("aten::sub.out", {tensor(hidden), tensor(fresh), integer(1)});
  return sum(net, times(net, change, gate(1)), fresh);
}
VarId product(Net& net, VarId a, VarId b) { return net.apply("aten::bmm.out", {tensor(a), tensor(b)}); }
VarId softmax(Net& net, VarId x, int dim = -1) {
  return net.apply("aten::_softmax.out", {tensor(x), integer(dim), flag(false)});
}

size_t count_in(const std::string& text, const std::string& word) {
  size_t count = 0;
  for (size_t at = text.find(word); at != std::string::npos; at = text.find(word, at + 1)) ++count;
  return count;
}

TEST(Fusion, FindsTheExportersPatternsInPlainAndDelegatedFiles) {
  for (const char* name : {"mobile_block_portable.pte", "mobile_block_xnnpack.pte"})
    EXPECT_EQ(Optimized(read_fixture(name), fused()).outline(), "fused_separable mean fused_conv2d mul")
        << name;
  EXPECT_EQ(Optimized(read_fixture("linear_4bit_xnnpack.pte"), fused()).outline(), "fused_linear_dynamic");
  for (const char* name : {"lstm_portable.pte", "lstm_xnnpack.pte"}) {
    EXPECT_THAT(Optimized(read_fixture(name), fused()).outline(),
                testing::AllOf(testing::HasSubstr("fused_linear fused_lstm_cell"),
                               testing::Not(testing::HasSubstr("sigmoid"))));
  }
  const struct {
    const char* name;
    size_t attentions;
  } cases[] = {{"attentions_portable.pte", 4},
               {"attentions_xnnpack.pte", 4},
               {"attentions_dynamic_portable.pte", 4},
               {"transformer_portable.pte", 1},
               {"transformer_xnnpack.pte", 1}};
  for (const auto& c : cases) {
    const std::string outline = Optimized(read_fixture(c.name), fused()).outline();
    EXPECT_EQ(count_in(outline, "fused_attention"), c.attentions) << c.name << ": " << outline;
    EXPECT_EQ(count_in(outline, "bmm") + count_in(outline, "delegate"), 0) << c.name << ": " << outline;
  }
}

TEST(Fusion, SavesALiftedPayloadsWeightsOnce) {
  Net net;
  net.output(net.linear(net.input({1, 256}), net.weights({256, 256})));
  const File delegated = Optimized(net.file(), for_executorch()).file();
  EXPECT_LT(Optimized(delegated, fused()).file().size(), delegated.size() * 5 / 4);
}

TEST(Fusion, LeavesToPlainKernelsTheWeightsThatWouldPassALimit) {
  Net net;
  net.output(net.linear(net.input({1, 256}), net.weights({256, 256})));
  opt::Options options = fused();
  options.memory_limit = 65536;
  EXPECT_EQ(Optimized(net.file(), options).outline(), "linear");
  options = fused();
  options.limits.optimizer_bytes = 65536;
  EXPECT_EQ(Optimized(net.file(), options).outline(), "linear");
}

TEST(Fusion, GivesWayAtTheLimitOnRewrittenWeights) {
  const File file = read_fixture("mlp_xnnpack.pte");
  ModuleOptions options;
  options.limits.optimizer_bytes = 16;
  EXPECT_TRUE(Module::from_buffer(file, options)->load_method("forward").ok());
  opt::Options limited = fused();
  limited.limits.delegate_bytes = 16;
  EXPECT_EQ(Optimized(read_fixture("linear_4bit_xnnpack.pte"), limited).outline(),
            "[convert, fully connected]");
}

TEST(Fusion, TakesOnlyWhatNothingElseNeeds) {
  const struct {
    const char* outline;
    Sizes input;
    VarId (*build)(Net&, VarId);
  } cases[] = {
      {"fused_conv2d", {1, 3, 4, 4}, [](Net& n, VarId x) { return n.relu(sum(n, x, pointwise(n, x, 3))); }},
      {"fused_conv2d add",
       {1, 3, 4, 4},
       [](Net& n, VarId x) { return sum(n, x, n.relu(pointwise(n, x, 3))); }},
      {"fused_conv2d add", {1, 3, 4, 4}, [](Net& n, VarId x) { return sum(n, x, pointwise(n, x, 1)); }},
      {"fused_conv2d fused_conv2d",
       {1, 3, 4, 4},
       [](Net& n, VarId x) { return sum(n, pointwise(n, x, 2), pointwise(n, x, 2)); }},
      {"fused_conv2d relu add",
       {1, 3, 4, 4},
       [](Net& n, VarId x) {
         const VarId y = pointwise(n, x, 2);
         return sum(n, n.relu(y), y);
       }},
      {"fused_separable fused_separable",
       {1, 3, 4, 4},
       [](Net& n, VarId x) { return depthwise(n, pointwise(n, depthwise(n, x), 5)); }},
      {"fused_conv2d fused_separable add",
       {1, 3, 4, 4},
       [](Net& n, VarId x) {
         const VarId wide = pointwise(n, x, 5);
         return sum(n, depthwise(n, wide), wide);
       }},
      {"convolution",
       {1, 4, 4, 4},
       [](Net& n, VarId x) {
         return n.convolution(x, n.weights({2, 2, 1, 1}), 1, 0, 2);
       }},
      {"fused_linear",
       {2, 3},
       [](Net& n, VarId x) {
         const VarId y = n.view(n.apply("aten::mm.out", {tensor(x), tensor(n.weights({3, 3}))}), {1, 2, 3});
         return n.apply("aten::tanh.out",
                        {tensor(n.relu(sum(n, sum(n, y, n.weights({3})), n.view(x, {1, 2, 3}))))});
       }},
      {"fused_conv2d",
       {1, 3, 4, 4},
       [](Net& n, VarId x) {
         const VarId scaled =
             times(n, sum(n, pointwise(n, x, 3), n.weights({3, 1, 1})), n.weights({1, 3, 1, 1}));
         return sum(n, sum(n, scaled, n.weights({1})), x);
       }},
      {"fused_linear",
       {2, 3},
       [](Net& n, VarId x) {
         return times(n, n.weights({4}), n.view(n.linear(x, n.weights({4, 3})), {1, 2, 4}));
       }},
      {"fused_conv2d mul",
       {1, 3, 4, 3},
       [](Net& n, VarId x) { return times(n, pointwise(n, x, 3), n.weights({3})); }},
      {"fused_conv2d",
       {1, 3, 4, 4},
       [](Net& n, VarId x) {
         const VarId y = n.convolution(x, n.weights({3, 5, 3, 3}), 2, 1, 1, true);
         const VarId is_positive = n.apply("aten::gt.Scalar_out", {tensor(y), integer(0)}, DType::Bool);
         return n.apply("aten::where.self_out",
                        {tensor(is_positive), tensor(y), tensor(times(n, n.weights({1, 5, 1, 1}), y))});
       }},
      {"fused_conv2d",
       {1, 4, 4, 4},
       [](Net& n, VarId x) {
         return n.apply("aten::leaky_relu.out",
                        {tensor(n.convolution(x, n.weights({8, 2, 3, 3}), 1, 1, 2)), real(0.1)});
       }},
      {"fused_linear fused_linear fused_gru_cell", {2, 4}, gru_step},
      // The layer must read the state before it changes.
      {"fused_linear copy_ add",
       {2, 3},
       [](Net& n, VarId x) {
         const VarId state = n.state({2, 3});
         const VarId y = n.linear(state, n.weights({3, 3}));
         n.assign(state, x);
         return sum(n, y, x);
       }},
      {"fused_attention",
       {2, 3, 3},
       [](Net& n, VarId x) { return product(n, softmax(n, product(n, x, x)), x); }},
      {"bmm _softmax bmm",
       {2, 3, 3},
       [](Net& n, VarId x) { return product(n, softmax(n, product(n, x, x), 1), x); }},
      // The view regroups the rows of the softmax.
      {"bmm _softmax bmm",
       {2, 4, 4},
       [](Net& n, VarId x) {
         return product(n, n.view(softmax(n, n.view(product(n, x, x), {2, 2, 8})), {2, 4, 4}), x);
       }},
  };
  for (const auto& c : cases) {
    Net net;
    net.output(c.build(net, net.input(c.input)));
    const Optimized optimized(net.file(), fused());
    EXPECT_EQ(optimized.outline(), c.outline);
    const InputShapes shapes{Shape(Span<const int32_t>(c.input))};
    EXPECT_TRUE(runs_as(optimized, optimized.file(), {shapes, shapes})) << c.outline;
  }
}

TEST(Fusion, TakesADynamicSumThatMayBroadcast) {
  Net net;
  const VarId y = net.linear(net.input({4, 3}, true), net.weights({3, 3}));
  net.output(sum(net, y, net.input({4, 3}, true)));
  EXPECT_TRUE(fuses_into("fused_linear", net.file(), {{{4, 3}, {1, 3}}, {{1, 3}, {4, 3}}, {{2, 3}, {2, 1}}}));

  Net viewed;
  const VarId rows = viewed.linear(viewed.input({8, 3}, true), viewed.weights({3, 3}));
  const VarId total = sum(viewed, viewed.view(rows, {2, -1, 3}), viewed.input({2, 4, 3}, true));
  viewed.output(viewed.relu(viewed.view(total, {-1, 6})));
  EXPECT_TRUE(fuses_into("fused_linear", viewed.file(),
                         {{{8, 3}, {2, 4, 3}}, {{2, 3}, {2, 3, 3}}, {{4, 3}, {1, 2, 3}}}));

  Net images;
  const VarId wide = pointwise(images, depthwise(images, images.input({2, 3, 4, 4}, true)), 3);
  images.output(sum(images, wide, images.input({2, 3, 4, 4}, true)));
  EXPECT_TRUE(fuses_into("fused_separable", images.file(),
                         {{{2, 3, 4, 4}, {2, 3, 4, 4}}, {{1, 3, 1, 4}, {2, 1, 3, 4}}}));
  EXPECT_EQ(
      count_in(Optimized(read_fixture("costs/dynamic_residuals_portable.pte"), fused()).outline(), "add"), 0);
}

TEST(Fusion, StoresAFilterOnceWhateverItsBiases) {
  constexpr int kSteps = 6;
  constexpr size_t kFilterBytes = sizeof(float) * 80 * 80;
  for (const bool has_residual : {false, true}) {
    Net linear;
    Net conv;
    const VarId matrix = linear.weights({80, 80}, -0.1F, 0.1F);
    const VarId filter = conv.weights({80, 80, 1, 1}, -0.1F, 0.1F);
    VarId x = linear.input({2, 80});
    VarId image = conv.input({1, 80, 2, 3});
    for (int step = 0; step < kSteps; ++step) {
      x = has_residual ? sum(linear, x, linear.linear(x, matrix)) : linear.linear(x, matrix);
      const VarId y = conv.convolution(image, filter);
      image = has_residual ? sum(conv, image, y) : conv.batch_norm(y);
    }
    linear.output(x);
    conv.output(image);
    for (const auto& [file, shape] :
         {std::pair(linear.file(), Shape{2, 80}), std::pair(conv.file(), Shape{1, 80, 2, 3})}) {
      const Optimized optimized(file, fused());
      EXPECT_EQ(count_in(optimized.outline(), "fused_"), kSteps);
      EXPECT_LT(optimized.file().size(), 2 * kFilterBytes) << optimized.outline();
      EXPECT_TRUE(runs_alike(file, optimized.file(), {{shape}})) << optimized.outline();
    }
  }
}

TEST(Fusion, ReplacesAScoreThatIsFilledWithTheLowestFloat) {
  Net net;
  const VarId keys = net.input({1, 4, 3});
  const VarId scores = product(net, net.weights({1, 2, 4}), keys);
  const VarId hidden = net.apply("aten::gt.Scalar_out", {tensor(net.input({1, 2, 3})), real(0)}, DType::Bool);
  const VarId filled = net.apply("aten::where.self_out",
                                 {tensor(hidden), tensor(net.constant({}, {-FLT_MAX})), tensor(scores)});
  net.output(product(net, softmax(net, filled), net.constant({1, 3, 1}, {1, 2, 6})));
  const Optimized optimized(net.file(), fused());
  ASSERT_EQ(count_in(optimized.outline(), "fused_attention"), 1) << optimized.outline();
  // The first query sees only the second key, and the second sees none.
  const float with_nan[12] = {NAN};
  const float hides[] = {1, 0, 1, 1, 1, 1};
  const File saved = optimized.file();
  Result<Module> module = Module::from_buffer(saved);
  const auto outputs = module->forward({TensorView(with_nan, {1, 4, 3}), TensorView(hides, {1, 2, 3})});
  ASSERT_TRUE(outputs) << outputs.error().message();
  EXPECT_FLOAT_EQ((*outputs)[0].tensor().elements<float>()[0], 2);
  EXPECT_FLOAT_EQ((*outputs)[0].tensor().elements<float>()[1], 3);
}

TEST(Fusion, BuildsNoCausalMask) {
  for (const char* name : {"costs/causal_masks_portable.pte", "costs/causal_masks_xnnpack.pte",
                           "costs/finite_masks_portable.pte"}) {
    const Optimized optimized(read_fixture(name), fused());
    EXPECT_EQ(count_in(optimized.outline(), "fused_attention"), 4) << optimized.outline();
    EXPECT_LT(optimized.graph().arena_bytes(), 8192 * 8192 / 8) << optimized.outline();
  }
}

TEST(Fusion, TellsSizesApartWhoseBoundsAreEqual) {
  Net attention;
  const VarId heads = attention.view(attention.input({4, 4, 3, 3}, true), {-1, 4, 3, 3});
  const VarId x = attention.view(
      attention.apply("aten::permute_copy.out", {tensor(heads), ints({0, 1, 3, 2})}), {-1, 3, 3});
  const VarId scores = attention.view(product(attention, x, x), {-1, 4, 3, 3});
  const VarId result = product(attention, attention.view(softmax(attention, scores), {-1, 3, 3}), x);
  attention.output(attention.apply("aten::permute_copy.out",
                                   {tensor(attention.view(result, {4, -1, 3, 3})), ints({0, 2, 1, 3})}));
  EXPECT_TRUE(fuses_into("fused_attention permute_copy", attention.file(), {{{4, 4, 3, 3}}, {{2, 4, 3, 3}}}));

  Net layer;
  const VarId y =
      layer.apply("aten::mm.out", {tensor(layer.input({8, 3}, true)), tensor(layer.weights({3, 8}))});
  layer.output(sum(layer, layer.view(y, {8, -1}), layer.weights({8})));
  EXPECT_TRUE(fuses_into("fused_linear add", layer.file(), {{{8, 3}}, {{1, 3}}}));
}

TEST(Fusion, BroadcastsAttentionWhoseBoundsAreEqual) {
  Net net;
  const auto batch = [&] { return net.input({3, 4, 4}, true); };
  const VarId query = batch();
  const VarId scores = product(net, query, batch());
  const VarId weights = softmax(net, sum(net, scores, batch()));
  net.output(product(net, weights, batch()));
  const Shape whole{3, 4, 4};
  EXPECT_TRUE(fuses_into("fused_attention", net.file(),
                         {{whole, whole, whole, whole},
                          {{3, 1, 4}, whole, whole, whole},
                          {{1, 4, 4}, {1, 4, 4}, whole, whole}}));
}

TEST(Fusion, KeepsAnExpansionThatMayStretchTheQuery) {
  Net net;
  const VarId x = net.input({3, 4, 4}, true);
  const Argument batch = Argument::scalar(net.size_of(net.input({3}, true), 0));
  const VarId y = net.call("aten::expand_copy.out",
                           {tensor(x), Argument::list(Kind::IntList, {batch, integer(4), integer(4)}),
                            flag(false), net.result({3, 4, 4}, DType::Float32, true)});
  net.output(product(net, softmax(net, product(net, y, y)), y));
  EXPECT_TRUE(fuses_into("expand_copy fused_attention", net.file(), {{{3, 4, 4}, {3}}, {{1, 4, 4}, {3}}}));
}

TEST(Fusion, FoldsOnlyTheBatchNormsThatLeaveTheWeightsFinite) {
  const struct {
    float gain, variance;
    const char* outline;
  } cases[] = {{0, 1, "fused_conv2d"},
               {1e30F, 1, "fused_conv2d _native_batch_norm_legit_no_training"},
               {1, 0, "fused_conv2d _native_batch_norm_legit_no_training"},
               {NAN, 1, "fused_conv2d _native_batch_norm_legit_no_training"}};
  for (const auto& c : cases) {
    Net net;
    const VarId y = net.convolution(net.input({1, 1, 4, 4}), net.constant({1, 1, 1, 1}, {1e10F}));
    const auto number = [&](float value) { return tensor(net.constant({1}, {value})); };
    net.output(net.call("aten::_native_batch_norm_legit_no_training.out",
                        {tensor(y), number(c.gain), number(1), number(2), number(c.variance), real(0.1),
                         real(0), net.result({1, 1, 4, 4}), net.result({0}), net.result({0})}));
    EXPECT_TRUE(fuses_into(c.outline, net.file(), {{{1, 1, 4, 4}}})) << c.gain << " over " << c.variance;
  }
}

TEST(Fusion, ConvolvesALongSignalInStretches) {
  for (const int padding : {0, 1, 7}) {
    for (const int stride : {1, 2, 5}) {
      Net net;
      const VarId padded = net.apply("aten::constant_pad_nd.out", {tensor(net.input({2, 64, 1, 1700}, true)),
                                                                   ints({padding, padding / 2}), real(0)});
      net.output(net.convolution(padded, net.weights({3, 64, 1, 11}), stride));
      const Optimized optimized(net.file(), fused());
      EXPECT_EQ(optimized.outline(), "fused_conv2d");
      EXPECT_TRUE(runs_alike(net.file(), optimized.file(), {{{2, 64, 1, 1700}}, {{1, 64, 1, 13}}}, 1e-5, 3))
          << padding << " " << stride;
    }
  }
}

TEST(Fusion, ConvolvesThePaddingOfAnEmptyImage) {
  Net net;
  const VarId padded =
      net.apply("aten::constant_pad_nd.out", {tensor(net.input({1, 2, 3, 4}, true)), ints({2, 2}), real(0)});
  net.output(net.convolution(padded, net.weights({2, 2, 1, 3})));
  EXPECT_TRUE(fuses_into("constant_pad_nd fused_conv2d", net.file(), {{{1, 2, 3, 4}}, {{1, 2, 3, 0}}}));
}

TEST(Fusion, LiftsNoMoreInAllMethodsThanTheLimitHasRoomFor) {
  const ProgramFile model(read_fixture("mlp_xnnpack.pte"));
  opt::Options options = fused();
  options.limits.instructions = 8;
  Diagnostic diag;
  opt::Workshop workshop(options, diag);
  for (const opt::NodeKind kind : {opt::NodeKind::Kernel, opt::NodeKind::Delegate}) {
    opt::OptimizedMethod method;
    ASSERT_EQ(opt::optimize(model.program, model.program.method(0), workshop, method), Status::Ok);
    EXPECT_EQ(method.graph.nodes[0].kind, kind);
  }
}

TEST(Fusion, KeepsTheShapeThatAViewGivesAnEmptyResult) {
  Net net;
  const VarId x = net.input({2, 0, 8}, true);
  const VarId scores = product(net, x, net.apply("aten::permute_copy.out", {tensor(x), ints({0, 2, 1})}));
  const VarId weights = net.view(softmax(net, net.view(scores, {1, 2, 0, 0})), {2, 0, 0});
  const VarId regrouped = net.view(product(net, weights, x), {1, 2, 0, 2});
  net.output(net.apply("aten::permute_copy.out", {tensor(regrouped), ints({0, 2, 1, 3})}));
  EXPECT_EQ(Optimized(net.file(), fused()).message, "");
}

// Sizes around the tiles, panels, bands and blocks of every algorithm.
class RandomLayers : public Net {
 public:
  explicit RandomLayers(uint32_t seed) : Net(seed) {
    const bool dynamic = seed % 3 == 0;
    const int kind = static_cast<int>(seed / 3 % 5);
    const int side = between(0, 3) == 0 ? 44 : 15;
    Sizes sizes{between(1, 2), kind == 0 ? 16 * between(1, 5) : between(1, 40), between(7, side),
                between(7, side)};
    if (kind == 3) sizes = {between(1, 3) == 1 ? 1 : between(2, 130), between(1, 1100)};
    if (kind == 4) sizes = {between(1, 3), between(1, 300), between(1, 40)};
    const VarId x = input(sizes, dynamic);
    output(kind == 0   ? residual(x, dense(x, sizes[1], 3, 3, 1, 1))
           : kind == 1 ? any_dense(x)
           : kind == 2 ? separable(x)
           : kind == 3 ? layer(x)
                       : attention(x));
    runs.push_back({Shape(Span<const int32_t>(sizes))});
    if (dynamic && sizes.size() == 4) runs.push_back({{1, sizes[1], 7, sizes[3]}});
    if (dynamic && kind == 3) runs.push_back({{1, sizes[1]}});
  }

  std::vector<InputShapes> runs;

 private:
  int between(int low, int high) {
    return low + static_cast<int>(random()() % static_cast<uint32_t>(high - low + 1));
  }

  VarId scaled_weights(const Sizes& sizes) {
    int terms = 1;
    for (size_t dim = 1; dim < sizes.size(); ++dim) terms *= sizes[dim];
    const float reach = 2 / std::sqrt(static_cast<float>(terms));
    return weights(sizes, -reach, reach);
  }
  VarId activated(VarId x) {
    const int choice = between(0, 2);
    return choice == 0 ? x : apply(choice == 1 ? "aten::relu.out" : "aten::tanh.out", {tensor(x)});
  }
  VarId residual(VarId x, VarId y) {
    return activated(type(x).sizes == type(y).sizes ? sum(*this, x, y) : y);
  }
  VarId dense(VarId x, int channels, int height, int width, int stride, int padding) {
    return convolution(x, scaled_weights({channels, type(x).sizes[1], height, width}), stride, padding);
  }
  VarId any_dense(VarId x) {
    const VarId y =
        activated(dense(x, 16 * between(1, 2), between(1, 5), between(1, 5), between(1, 3), between(1, 3)));
    return activated(dense(y, between(1, 70), 3, 3, 1, between(0, 2)));
  }
  VarId separable(VarId x) {
    VarId y = between(0, 2) > 0 ? activated(dense(x, between(1, 100), 1, 1, 1, 0)) : x;
    const int channels = type(y).sizes[1];
    const int width = between(1, 7);
    y = activated(
        convolution(y, scaled_weights({channels, 1, between(0, 1) == 0 ? width : between(1, 7), width}),
                    between(1, 3), between(0, 1) == 0 ? width / 2 : between(0, 4), channels));
    return between(0, 2) > 0 ? residual(x, dense(y, type(x).sizes[1], 1, 1, 1, 0)) : y;
  }
  VarId layer(VarId x) {
    const VarId y = activated(linear(x, scaled_weights({between(1, 150), type(x).sizes[1]})));
    return residual(x, linear(y, scaled_weights({type(x).sizes[1], type(y).sizes[1]})));
  }
  VarId attention(VarId x) {
    const VarId keys = apply("aten::permute_copy.out", {tensor(x), ints({0, 2, 1})});
    return product(*this, softmax(*this, sum(*this, product(*this, x, keys), weights({type(x).sizes[1]}))),
                   x);
  }
};

TEST(Fusion, GivesTheSameResultsAtAnySizeOnAnyThreads) {
  for (uint32_t seed = 0; seed < seed_count(120); ++seed) {
    const RandomLayers net(seed);
    const Optimized optimized(net.file(), fused());
    ASSERT_EQ(optimized.outline().rfind("fused_", 0), 0) << "seed " << seed << ": " << optimized.outline();
    Runs runs(seed);
    for (const InputShapes& shapes : net.runs) runs.add(shapes, Contents::Plain);
    ASSERT_TRUE(runs_as(optimized, optimized.file(), runs, 1 + seed % 4))
        << "seed " << seed << ": " << optimized.outline();
    ASSERT_TRUE(runs_alike(net.file(), optimized.file(), net.runs, 1e-5, 1 + seed % 4))
        << "seed " << seed << ": " << optimized.outline();
  }
}

}  // namespace
}  // namespace wick::test
