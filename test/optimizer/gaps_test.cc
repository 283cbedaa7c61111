// Scratch in the arena: a gap holds nothing that a run needs.
#include "optimizer/plan/gaps.h"

#include "optimizer/ir/lifetimes.h"
#include "test/optimizer/comparison.h"
#include "test/optimizer/random_network.h"

namespace wick::test {
namespace {

TEST(Gaps, OverlapNoLiveTensorOfARandomNetwork) {
  size_t found = 0;
  for (uint32_t seed = 0; seed < seed_count(200); ++seed) {
    const Optimized optimized(RandomNetwork(seed).file(), fused());
    const opt::Graph& graph = optimized.graph();
    const std::vector<opt::Life> lives = opt::find_lives(graph, opt::Uses(graph));
    const uint64_t need = 16U << seed % 6;
    const std::vector<opt::Gap> gaps = opt::find_gaps(graph, std::vector(graph.nodes.size(), need));
    for (uint32_t step = 1; step <= gaps.size(); ++step) {
      const opt::Gap gap = gaps[step - 1];
      if (gap.size == 0) continue;
      ++found;
      EXPECT_TRUE(gap.size == need && gap.offset % kAlignment == 0 &&
                  gap.offset + need <= graph.arena_sizes[1]);
      for (VarId id = 0; id < lives.size(); ++id) {
        const opt::Var& var = graph.vars[id];
        const bool is_live = var.is_planned() && lives[id].first <= step && step <= lives[id].last;
        EXPECT_FALSE(is_live && var.place.offset < gap.offset + need &&
                     gap.offset < var.place.offset + var.type.nbytes())
            << "seed " << seed << ", step " << step;
      }
    }
  }
  EXPECT_GT(found, 100);
}

// cumsum has to put its channels-last operands in C order, which takes scratch as large as both.
TEST(Gaps, ServeAsScratchInASession) {
  Net net;
  const VarId x = net.input({1, 4, 160, 160});
  const VarId wide = net.apply("aten::repeat.out", {tensor(x), ints({1, 8, 1, 1})});
  const VarId peak = net.apply("aten::amax.out", {tensor(wide), ints({}), flag(true)});
  const VarId scaled = net.apply("aten::mul.out", {tensor(x), tensor(peak)});
  net.set_dim_order(scaled, {0, 2, 3, 1});
  const VarId sums = net.apply("aten::cumsum.out", {tensor(scaled), integer(2), kNone});
  net.set_dim_order(sums, {0, 2, 3, 1});
  net.output(net.apply("aten::add.out", {tensor(sums), tensor(x), integer(1)}));
  const File file = net.file();

  // The repeated tensor is all ones, so a larger number in its bytes has been left by the scratch.
  const std::vector<float> ones(net.type(x).numel(), 1);
  const Optimized optimized(file, as_at_load());
  const auto changed_floats = [&](bool optimize) {
    ModuleOptions options;
    options.optimize = optimize;
    const File saved = optimized.file();
    Result<Module> module = Module::from_buffer(saved, options);
    const Result<Module::Outputs> outputs = module->forward({TensorView(ones.data(), {1, 4, 160, 160})});
    const opt::Graph& graph = optimized.graph();
    const float* arena = static_cast<const float*>((*outputs)[0].tensor().data()) -
                         graph.vars[graph.outputs[0].var].place.offset / sizeof(float);
    return std::count_if(arena, arena + graph.arena_sizes[1] / sizeof(float),
                         [](float value) { return value > 1; });
  };
  EXPECT_GT(changed_floats(true), changed_floats(false));
  EXPECT_TRUE(runs_alike(file, file, {{{1, 4, 160, 160}}, {{1, 4, 160, 160}}}));
}

}  // namespace
}  // namespace wick::test
