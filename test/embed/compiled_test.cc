#include <gmock/gmock.h>

#include <wick/layer_counts.h>

#include "runtime/dim_order.h"
#include "test/cli/invoke.h"
#include "test/embed/compiled_models.h"
#include "test/support/files.h"
#include "test/support/fixtures.h"
#include "wick_inverted_portable.h"
#include "wick_strided_portable.h"

namespace wick::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
namespace strided = wick_strided_portable::method_forward;

const Fixture& compiled_fixture(const std::string& name) {
  for (const Fixture& candidate : compiled_fixtures()) {
    if (candidate.name == "micro/" + name) return candidate;
  }
  throw std::runtime_error("the manifest has no " + name);
}

class Compiled : public testing::Test {
 protected:
  std::string difference(const FixtureCase& test, const ValueView& input) {
    if (method.set_input(0, input, diag) != Status::Ok || method.execute(diag) != Status::Ok) return message;
    const TensorView got = method.output(0).tensor();
    std::vector<float> in_c_order(got.numel());
    copy_reordered(got.shape(), sizeof(float), got.data(), got.dim_order().data(), in_c_order.data(),
                   kCOrder);
    const ValueView outputs[] = {TensorView(in_c_order.data(), got.shape())};
    return test.difference(outputs);
  }

  char message[256] = "";
  Diagnostic diag{message};
  strided::Memory memory{};
  EmbeddedMethod method;
  const FixtureCase& strided_case = compiled_fixture("strided_portable").cases[0];
};

TEST_F(Compiled, ModelsGivePyTorchsResultsInArenasOfTheirSizes) {
  const auto is_compiled = [](const Fixture& model) {
    return model.name.rfind("micro/interpreted_", 0) != 0;
  };
  ASSERT_EQ(compiled_models().size(),
            std::count_if(compiled_fixtures().begin(), compiled_fixtures().end(), is_compiled));
  for (const CompiledModel& model : compiled_models()) {
    const auto free = [](uint8_t* bytes) { operator delete (bytes, std::align_val_t{kAlignment}); };
    const std::unique_ptr<uint8_t, decltype(free)> arena(
        static_cast<uint8_t*>(operator new (model.arena_bytes, std::align_val_t{kAlignment})), free);
    const Span<uint8_t> arenas[] = {{arena.get(), model.arena_bytes}};
    std::fill_n(arena.get(), model.arena_bytes, 0x55);
    ASSERT_EQ(method.load(*model.spec, {memory.tables, arenas, {}}, diag), Status::Ok) << message;
    for (const char* when : {"after loading", "after a reset"}) {
      for (const FixtureCase& test : compiled_fixture(model.name).cases)
        EXPECT_EQ(difference(test, test.inputs[0]), "") << model.name << ", " << when;
      ASSERT_EQ(method.reset_state(diag), Status::Ok);
      EXPECT_EQ(method.output(0).kind(), Kind::None);
    }
  }
}

// So that the test above, and that of the same bits on each core, reach those steps.
TEST_F(Compiled, ModelsThatGainHaveResidualsAndBands) {
  const auto count = [](const std::string& name, std::string_view step) {
    const auto* model =
        std::find_if(compiled_models().begin(), compiled_models().end(),
                     [&](const CompiledModel& other) { return other.name == name + "_portable"; });
    return std::count_if(model->spec->steps.begin(), model->spec->steps.end(),
                         [&](const CompiledSpec::Step& other) { return other.name == step; });
  };
  EXPECT_EQ(count("residual", "add"), 1);
  EXPECT_EQ(count("skipped", "convolve_and_add"), 1);
  EXPECT_EQ(count("skipped_linear", "convolve_and_add"), 1);
  EXPECT_EQ(count("skipped_depthwise", "depthwise_and_add"), 1);
  EXPECT_GT(count("inverted", "convolve_and_add"), 1);
  EXPECT_GT(count("pooled", "max_pool"), 1);
  EXPECT_LT(wick_inverted_portable::method_forward::kArena0Bytes, 45U * 17 * 11) << "its expanded tensor";
}

TEST_F(Compiled, AnInputMayBeChannelsLast) {
  const TensorView given = strided_case.inputs[0].tensor();
  const size_t channels = 3;
  const size_t pixels = size_t{9} * 6;
  std::vector<float> moved;
  for (size_t i = 0; i < 2 * pixels * channels; ++i)
    moved.push_back(given.elements<float>()[(i / channels / pixels * channels + i % channels) * pixels +
                                            i / channels % pixels]);
  static constexpr uint8_t kOrder[] = {0, 2, 3, 1};
  ASSERT_EQ(strided::load(method, memory, diag), Status::Ok);
  EXPECT_EQ(difference(strided_case, TensorView(DType::Float32, moved.data(), given.shape(), kOrder)), "");
}

TEST_F(Compiled, MistakesAreErrorsAfterWhichItStillRuns) {
  const Span<uint8_t> too_small[] = {{memory.arena0, strided::kArena0Bytes - 1}};
  EXPECT_EQ(method.load(strided::kSpec, {memory.tables, too_small, {}}, diag), Status::OutOfMemory);
  EXPECT_THAT(message, HasSubstr("but needs " + std::to_string(strided::kArena0Bytes)));

  std::atomic<bool> cancelled = true;
  MethodConfig config;
  config.cancelled = &cancelled;
  ASSERT_EQ(strided::load(method, memory, diag, config), Status::Ok);
  EXPECT_NE(method.execute(diag), Status::Ok);
  const float one = 1;
  EXPECT_NE(method.set_input(0, TensorView(&one, {1, 1, 1, 1}), diag), Status::Ok);
  const TensorView in_arena(DType::Float32, memory.arena0, strided_case.inputs[0].tensor().shape());
  EXPECT_EQ(method.set_input(0, in_arena, diag), Status::InvalidArgument);
  EXPECT_NE(method.set_input(1, strided_case.inputs[0], diag), Status::Ok);
  EXPECT_THAT(difference(strided_case, strided_case.inputs[0]), HasSubstr("cancelled"));
  EXPECT_EQ(method.output(0).kind(), ValueView().kind());
  cancelled = false;
  EXPECT_EQ(difference(strided_case, strided_case.inputs[0]), "");
}

TEST_F(Compiled, LayersAreCountedAcrossAWrapOfTheCounter) {
  static uint32_t ticks;
  ticks = UINT32_MAX - 25;
  LayerCounts<2> counts([] { return ticks += 10; });
  MethodConfig config;
  config.tracer = &counts;
  ASSERT_EQ(strided::load(method, memory, diag, config), Status::Ok);
  for (int run = 0; run < 2; ++run) {
    EXPECT_EQ(difference(strided_case, strided_case.inputs[0]), "");
    ASSERT_EQ(counts.layers().size(), 2U);
    EXPECT_EQ(counts.layers()[0].name, "convolve");
    EXPECT_EQ(counts.layers()[0].count, 10U);
    EXPECT_EQ(counts.total(), 70U);  // Three steps, each read twice, and the end.
  }
}

TEST(Embed, CompiledFixturesRunInAModuleToo) {
  for (const bool optimize : {true, false}) {
    ModuleOptions options;
    options.optimize = optimize;
    for (const Fixture& model : compiled_fixtures()) {
      Result<Module> module = model.load(options);
      EXPECT_EQ(module ? model.check(*module) : module.error().message(), "") << model.name;
    }
  }
}

extern "C" const char* run_from_c(const float* input, float* output);

TEST(Embed, CRunsAModelAndGetsItsOutputInCOrder) {
  const FixtureCase& test = compiled_fixture("channels_last_portable").cases[0];
  std::vector<float> output(test.outputs[0].numel());
  const float* input = test.inputs[0].tensor().elements<float>().data();
  EXPECT_THAT(run_from_c(input, nullptr), HasSubstr("output 0 is a null pointer"));
  ASSERT_EQ(run_from_c(input, output.data()), nullptr);
  const ValueView outputs[] = {TensorView(output.data(), test.outputs[0].shape())};
  EXPECT_EQ(test.difference(outputs), "");

  const TemporaryFolder folder;
  EXPECT_THAT(invoke({"embed", fixture_path("transformer_portable.pte"), "-o", folder.path(), "--c"}).err,
              HasSubstr("C cannot call it"));
}

TEST(Embed, MethodsThatDifferInCaseGetMacrosOfTheirOwn) {
  Buffer model = read_file(fixture_path("shared_state_portable.pte"));
  // It has the methods `add` and `mean`. A name follows its length.
  const std::string_view mean("\4\0\0\0mean", 8);
  std::copy_n("Add.", 4, std::search(model.begin(), model.end(), mean.begin(), mean.end()) + 4);
  const TemporaryFolder folder;
  ASSERT_EQ(invoke({"embed", folder.write("two.pte", model), "-o", folder.path(), "--c"}).status, 0);
  const Buffer header = read_file(folder.path("wick_two.h"));
  EXPECT_THAT(std::string(header.begin(), header.end()), HasSubstr("#define WICK_TWO_ADD_2_OUTPUT0_BYTES"));
}

extern "C" const char* load_stream_from_c();
extern "C" const char* stream_from_c(const float* input, float* output);
extern "C" const char* reset_stream_from_c();

TEST(Embed, CResetsTheStateOfAStream) {
  const FixtureCase& first = compiled_fixture("causal_portable").cases[0];
  const auto difference = [&] {
    std::vector<float> output(first.outputs[0].numel());
    const char* error = stream_from_c(first.inputs[0].tensor().elements<float>().data(), output.data());
    const ValueView outputs[] = {TensorView(output.data(), first.outputs[0].shape())};
    return error != nullptr ? error : first.difference(outputs);
  };
  ASSERT_EQ(load_stream_from_c(), nullptr);
  EXPECT_EQ(difference(), "");
  EXPECT_NE(difference(), "");
  ASSERT_EQ(reset_stream_from_c(), nullptr);
  EXPECT_EQ(difference(), "");
}

TEST(Embed, SaysWhyAQuantizedModelIsInterpreted) {
  const TemporaryFolder folder;
  const Outcome outcome =
      invoke({"embed", fixture_path("conv1d_int8_dynamic_batch_portable.pte"), "-o", folder.path()});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, testing::AllOf(HasSubstr("forward is interpreted"), HasSubstr("not a static")));
}

TEST(Embed, RefusesAModelThatDoesNotFit) {
  const TemporaryFolder folder;
  const auto embed = [&](const char* name, size_t limit) {
    return invoke(
        {"embed", fixture_path(name), "-o", folder.path(), "--memory-limit", std::to_string(limit)});
  };
  EXPECT_THAT(embed("micro/strided_portable.pte", strided::kArena0Bytes - 1).err,
              testing::AllOf(HasSubstr("an arena of " + std::to_string(strided::kArena0Bytes) + " bytes"),
                             HasSubstr("[2, 7, 5, 9]")));
  EXPECT_EQ(embed("cnn_portable.pte", 100).status, 1);
  EXPECT_THAT(folder.names(), ElementsAre());
  EXPECT_EQ(embed("micro/strided_portable.pte", strided::kArena0Bytes).status, 0);
}

}  // namespace
}  // namespace wick::test
