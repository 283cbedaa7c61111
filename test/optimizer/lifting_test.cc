// Payloads become operators, but for the nodes that XNNPACK computes exactly.
#include <gmock/gmock.h>

#include <algorithm>

#include <wick/backend.h>

#include "test/optimizer/harness.h"
#include "test/optimizer/net.h"
#include "test/support/files.h"
#include "test/support/fixtures.h"

namespace wick::test {
namespace {

using testing::HasSubstr;

opt::Options trusting(xnn::Trust trust, bool fuse) {
  opt::Options options;
  options.target.trust = trust;
  options.target.fuses_floats = fuse;
  return options;
}

std::string load_error(const File& file, const ModuleOptions& options = {}) {
  Result<Module> module = Module::from_buffer(file, options);
  return module ? module->load_method("forward").error().message() : module.error().message();
}

File with_replaced(File file, std::string_view text, std::string_view other) {
  const auto found = std::search(file.begin(), file.end(), text.begin(), text.end());
  if (found == file.end() || text.size() != other.size()) throw std::runtime_error("cannot replace the text");
  std::copy(other.begin(), other.end(), found);
  return file;
}

TEST(Lifting, GivesPyTorchsResultsWithTheChoicesOfEveryCpu) {
  for (const opt::Options& options : {trusting(xnn::Trust::NoLayer, true), trusting(xnn::Trust::Layers, true),
                                      trusting(xnn::Trust::Layers, false)}) {
    for (const Fixture& fixture : all_fixtures()) {
      const Optimized optimized(read_file(fixture.path), options);
      SCOPED_TRACE(fixture.name + ": " + optimized.outline());
      EXPECT_EQ(optimized.message, "");
      EXPECT_EQ(check_as_is(fixture, optimized.file()), "");
      for (const opt::Node& node : optimized.graph().nodes)
        EXPECT_TRUE(node.subgraph == nullptr || xnn::is_exact(*node.subgraph, options.target.trust));
    }
  }
}

TEST(Lifting, KeepsADepthwiseWindowThatXnnpackWouldFillUp) {
  const auto outline = [](int channels, int multiplier, int width) {
    Net net;
    net.output(net.convolution(net.input({1, channels, 6, 6}),
                               net.weights({channels * multiplier, 1, 3, width}), 1, 0, channels));
    return Optimized(net.file(), trusting(xnn::Trust::Layers, false)).outline();
  };
  EXPECT_EQ(outline(4, 1, 2), "convolution");
  EXPECT_EQ(outline(1, 1, 2), "convolution");
  EXPECT_THAT(outline(4, 1, 3), HasSubstr("depthwise convolution"));
  EXPECT_THAT(outline(4, 2, 2), HasSubstr("depthwise convolution"));
}

TEST(Lifting, KeepsSpecialValuesWithAndWithoutFusing) {
  for (const Fixture& fixture : default_only_fixtures()) {
    for (const bool fuse : {false, true}) {
      const Optimized optimized(read_file(fixture.path), trusting(xnn::Trust::NoLayer, fuse));
      EXPECT_EQ(check_as_is(fixture, optimized.file()), "") << fixture.name << ": " << optimized.outline();
    }
  }
}

TEST(Lifting, LeavesXnnpackOnlyTheQuantizedNodes) {
  opt::Options options = fused();
  options.target.fuses_integers = false;
  const auto outline = [&](const char* name) { return Optimized(read_fixture(name), options).outline(); };
  for (const char* name : {"lifted/every_operator_xnnpack.pte", "lifted/every_operator_half_xnnpack.pte"}) {
    EXPECT_THAT(outline(name),
                testing::AllOf(HasSubstr("rsqrt"), testing::Not(testing::ContainsRegex("delegate|\\["))));
  }
  EXPECT_THAT(outline("lifted/int8_island_xnnpack.pte"),
              testing::ContainsRegex("convolution.*] rsqrt .*\\[.*convolution"));
  EXPECT_EQ(outline("cpus/conv_int8_one_pixel_xnnpack.pte"), "delegate");
}

TEST(Lifting, GivesADelegatedFileThePlainExportsOperators) {
  const auto outline = [](const char* name) { return Optimized(read_fixture(name), fused()).outline(); };
  EXPECT_EQ(outline("lifted/layer_chain_xnnpack.pte"), "fused_conv2d avg_pool2d clamp fused_conv2d");
  EXPECT_EQ(outline("delegated/signals_xnnpack.pte"), outline("delegated/signals_portable.pte"));
  EXPECT_EQ(outline("cnn_int8_xnnpack.pte"), outline("cnn_int8_portable.pte"));
  EXPECT_EQ(outline("cpus/conv_int8_one_pixel_xnnpack.pte"),
            "quantize_per_tensor integer_convolution dequantize_per_tensor");
  EXPECT_EQ(outline("delegated/cnn_cpu.pte"), outline("cnn_portable.pte"));
}

TEST(Lifting, LaysASignalAlongTheWidth) {
  const Optimized optimized(read_fixture("delegated/signals_xnnpack.pte"), fused());
  std::vector<int32_t> heights;
  for (const opt::Node& node : optimized.graph().nodes) {
    if (node.is_fused() || node.is("aten::convolution.out"))
      heights.push_back(optimized.graph().type(node.args[0].var).sizes.at(2));
  }
  EXPECT_THAT(heights, testing::ElementsAre(1, 1, 1));
}

TEST(CpuGraphs, NameTheOperatorsThatAreMissing) {
  const File file = with_replaced(read_fixture("delegated/overloads_cpu.pte"), "aten.gelu", "acme.blur");
  EXPECT_THAT(load_error(file), HasSubstr("need operators that wick lacks: acme::blur"));
}

TEST(CpuGraphs, OfAnotherVersionAreRefused) {
  const File file =
      with_replaced(read_fixture("delegated/cnn_cpu.pte"), "cpu_delegate_version", "cpu_delegate_vErsion");
  EXPECT_THAT(load_error(file), HasSubstr("it has version 0, but wick reads version 1"));
}

Status refuse(DelegateLoader& loader, CustomDelegate*& /*loaded*/) {
  return loader.fail(Status::Unsupported, "the app's backend was asked", {});
}

TEST(CpuGraphs, GoToTheAppsBackendOfThatName) {
  static constexpr Backend kOwn = custom_backend<refuse>("CpuBackend");
  ModuleOptions options;
  options.backends = {&kOwn};
  EXPECT_THAT(load_error(read_fixture("delegated/cnn_cpu.pte"), options),
              HasSubstr("the app's backend was asked"));
}

}  // namespace
}  // namespace wick::test
