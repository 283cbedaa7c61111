// Sessions share a model's weights, and nothing else.
#include <gmock/gmock.h>

#include <wick/model.h>

#include "api/model/pack_store.h"
#include "test/support/allocations.h"
#include "test/support/fixtures.h"
#include "test/support/program_builder.h"

namespace wick::test {
namespace {

using testing::HasSubstr;

Model load(const Fixture& fixture) {
  ModelOptions options;
  options.data_paths = fixture.data_paths;
  Result<Model> model = Model::load(fixture.path, options);
  if (!model) throw std::runtime_error(model.error().message());
  return *std::move(model);
}

Session start(const Model& model) {
  SessionOptions options;
  options.threads = 1;
  Result<Session> session = model.session(options);
  if (!session) throw std::runtime_error(session.error().message());
  return *std::move(session);
}

TEST(Model, GivesPyTorchsResultsInSessionsThatTakeTurns) {
  for (const Fixture& fixture : all_fixtures()) {
    Session first = start(load(fixture));
    Session second = start(first.model());
    for (const FixtureCase& c : fixture.cases) {
      EXPECT_EQ(c.check(first), "") << fixture.name;
      EXPECT_EQ(c.check(second), "") << fixture.name;
    }
    // It finds all the weights packed, and their sources given up.
    first = start(second.model());
    second = start(first.model());
    EXPECT_EQ(fixture.check(second), "") << fixture.name;
  }
}

TEST(Model, OptimizesEveryFixture) {
  for (const auto* fixtures : {&all_fixtures(), &default_only_fixtures()}) {
    for (const Fixture& fixture : *fixtures) {
      Session session = start(load(fixture));
      for (const std::string_view method : session.method_names()) {
        const Result<std::string> reason = session.not_optimized_because(method);
        EXPECT_EQ(reason ? *reason : reason.error().message(), "") << fixture.name;
      }
    }
  }
}

TEST(Model, SaysWhyAMethodIsNotOptimized) {
  ProgramBuilder p;
  const int x = p.input(p.unplanned({2}));
  const int y = p.output(p.planned({2}));
  p.call("aten::neg.out", {x, y, y});
  p.free(x);
  const Buffer file = p.build();
  Session session = start(*Model::from_buffer(file));
  EXPECT_THAT(*session.not_optimized_because("forward"), HasSubstr("it manages memory by itself"));
  EXPECT_EQ(session.not_optimized_because("absent").error().code(), Status::NotFound);
}

// While this lives, XNNPACK gets no block of more than `bytes`.
struct SmallBlocks {
  explicit SmallBlocks(size_t bytes) { limit_aligned_blocks(bytes); }
  SmallBlocks(const SmallBlocks&) = delete;
  ~SmallBlocks() { limit_aligned_blocks(SIZE_MAX); }
};

TEST(Model, LetsXnnpackPackWeightsOnceAndAtLoad) {
  const Fixture& layer = fixture("costs/wide_int8_xnnpack");
  ModelOptions as_is;
  as_is.optimize = false;
  const Model model = *Model::load(layer.path, as_is);
  Session first = start(model);
  ASSERT_TRUE(first.load_method("forward"));
  const SmallBlocks no_room_for_weights(8192);
  EXPECT_EQ(layer.check(first), "");
  Session second = start(model);
  EXPECT_EQ(layer.check(second), "");
  Session of_another_model = start(*Model::load(layer.path, as_is));
  EXPECT_NE(layer.check(of_another_model), "");
}

TEST(PackStore, FillsEachRecipeOnceForAllMethods) {
  static int fills = 0;
  fills = 0;
  const auto fill = [](const Context& /*ctx*/, Bytes recipe, uint8_t* packed) {
    packed[0] = recipe[0];
    ++fills;
  };
  const uint8_t recipes[] = {7, 9};
  const uint8_t weights[4] = {};
  int releases = 0;
  ModelPacks shared([&](Bytes source) { releases += source.data() == weights && fills == 2 ? 1 : 100; });
  Limits limits;
  limits.optimizer_bytes = 250;
  MethodPacks first(shared, limits);
  MethodPacks second(shared, limits);
  Diagnostic diag;
  const auto find = [&](MethodPacks& packs, size_t recipe, uint64_t bytes = 100) {
    const uint8_t* packed = nullptr;
    return packs.find({{recipes + recipe, 1}, fill, bytes, weights}, packed, diag) == Status::Ok ? packed
                                                                                                 : nullptr;
  };
  const uint8_t* seven = find(first, 0);
  EXPECT_EQ(find(first, 0), seven);
  const uint8_t* nine = find(first, 1);
  first.finish_load();
  EXPECT_EQ(seven[0], 7);
  EXPECT_EQ(nine[0], 9);
  EXPECT_EQ(find(second, 1), nine);
  EXPECT_EQ(find(second, 0, 200), nullptr);
  second.finish_load();
  EXPECT_EQ(fills, 2);
  EXPECT_EQ(releases, 1);
}

TEST(Model, FailsOnceItHasBeenMovedFrom) {
  Model model = load(fixture("mlp_portable"));
  const Model other = std::move(model);
  // NOLINTNEXTLINE(bugprone-use-after-move,clang-analyzer-cplusplus.Move)
  EXPECT_EQ(model.session().error().code(), Status::InvalidArgument);
  EXPECT_THAT(other.method_names(), testing::ElementsAre("forward"));
}

}  // namespace
}  // namespace wick::test
