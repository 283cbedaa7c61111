// `make tsan` runs these under ThreadSanitizer.
#include <gmock/gmock.h>

#include <atomic>
#include <filesystem>
#include <thread>

#include <wick/operators.h>
#include <wick/xnnpack.h>

#include "api/session/loaded_method.h"
#include "kernels/simd/fast_loops.h"
#include "test/support/files.h"
#include "test/support/fixtures.h"
#include "test/support/program_builder.h"

namespace wick::test {
namespace {

template <class Body>
void on_threads(size_t count, Body body) {
  std::vector<std::thread> threads;
  threads.reserve(count);
  for (size_t i = 0; i < count; ++i) threads.emplace_back(body, i);
  for (std::thread& thread : threads) thread.join();
}

// Each thread starts at another case, so that they are at different shapes.
void run_own_method(const Program& program, const Fixture& model, size_t thread) {
  const Backend* const backends[] = {&xnnpack_backend()};
  MethodConfig config;
  config.operators = all_operators();
  config.backends = backends;
  config.fast_loops = fast_loops();
  char message[512];
  Diagnostic diag(message);
  SharedModel packs({});
  LoadedMethod method(packs);
  ASSERT_EQ(method.load(program, "forward", config, diag), Status::Ok) << message;
  for (size_t run = 0; run < 12; ++run) {
    const FixtureCase& c = model.cases[(thread + run) % model.cases.size()];
    ASSERT_EQ(method.run(c.inputs, diag), Status::Ok) << message;
    ASSERT_EQ(c.difference(method.outputs()), "") << model.name;
  }
}

TEST(Threads, EightMethodsShareAProgramWhileModulesComeAndGo) {
  for (const char* name :
       {"transformer_xnnpack", "transformer_portable", "conv_huge_bound_xnnpack", "cnn_int8_xnnpack"}) {
    const Fixture& model = fixture(name);
    const Buffer file = read_file(model.path);
    Program program;
    Diagnostic diag;
    ASSERT_EQ(program.load(file, diag), Status::Ok);
    std::atomic<int> running{8};
    on_threads(10, [&](size_t thread) {
      if (thread < 8) {
        run_own_method(program, model, thread);
        --running;
        return;
      }
      do {
        Result<Module> module = Module::from_buffer(file);
        ASSERT_EQ(module ? model.check(*module) : module.error().message(), "");
      } while (running > 0);
    });
  }
}

TEST(Threads, EightSessionsLoadAndRunOneModel) {
  for (const char* name : {"transformer_xnnpack", "cnn_int8_xnnpack", "cnn_int8_portable",
                           "conv1d_int8_dynamic_batch_xnnpack", "state/kv_cache_shared_named_xnnpack"}) {
    const Fixture& expected = fixture(name);
    const Result<Model> model = Model::load(expected.path);
    ASSERT_TRUE(model) << model.error().message();
    on_threads(8, [&](size_t /*thread*/) {
      for (int turn = 0; turn < 3; ++turn) {
        Result<Session> session = model->session();
        ASSERT_EQ(session ? expected.check(*session) : session.error().message(), "") << name;
      }
    });
  }
}

// Large enough for kernels and XNNPACK to use the Module's threads.
TEST(Threads, EachModulesWorkersGiveTheRightProduct) {
  constexpr int kSize = 160;
  ProgramBuilder program;
  const int x = program.input(program.planned({kSize, kSize}));
  const int twos = program.constant(std::vector<float>(size_t{kSize} * kSize, 2));
  program[twos].sizes = {kSize, kSize};
  program[twos].dim_order = {0, 1};
  const int y = program.output(program.planned({kSize, kSize}));
  program.call("aten::mm.out", {x, twos, y, y});
  const Buffer file = program.build();
  on_threads(4, [&](size_t thread) {
    ModuleOptions options;
    options.threads = 3;
    options.optimize = thread % 2 == 0;
    Result<Module> module = Module::from_buffer(file, options);
    for (const float value : {1.0F, 2.0F, 3.0F}) {
      const std::vector<float> input(size_t{kSize} * kSize, value);
      const Result<Module::Outputs> outputs = module->forward({TensorView(input.data(), {kSize, kSize})});
      ASSERT_TRUE(outputs) << outputs.error().message();
      const Span<const float> got = (*outputs)[0].tensor().elements<float>();
      EXPECT_EQ(std::count(got.begin(), got.end(), 2 * kSize * value), kSize * kSize);
    }
  });
}

#ifdef __linux__
TEST(Threads, WorkersStartWhenAMethodWithInstructionsLoads) {
  const auto count_threads = [] {
    using Listing = std::filesystem::directory_iterator;
    return std::distance(Listing("/proc/self/task"), Listing());
  };
  ModuleOptions options;
  options.threads = 16;
  Result<Module> module = fixture("two_methods_portable").load(options);
  const auto before = count_threads();
  ASSERT_TRUE(module && module->load_method("get_scale"));
  EXPECT_LE(count_threads(), before);
  ASSERT_TRUE(module->load_method("encode"));
  EXPECT_GE(count_threads(), 16);
}
#endif

TEST(Threads, CallsThatOverlapOnOneModuleAreRefused) {
  const Fixture& model = fixture("transformer_portable");
  Result<Module> module = model.load();
  ASSERT_TRUE(module);
  std::atomic<int> refused{0};
  std::atomic<int> ran{0};
  on_threads(4, [&](size_t thread) {
    while (refused < 20 || ran < 20) {
      const Error error = module->forward(model.cases[thread].inputs).error();
      ++(error.code() == Status::Ok ? ran : refused);
      EXPECT_THAT(error.message(), testing::AnyOf("", testing::HasSubstr("takes one at a time")));
      EXPECT_TRUE(module->method_info("forward"));
    }
  });
  EXPECT_EQ(model.check(*module), "");
}

}  // namespace
}  // namespace wick::test
