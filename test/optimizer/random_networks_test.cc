// A default load changes no element by more than its own rounding, whatever the network and its input.
// WICK_TEST_SEEDS=N tries more of them.
#include <map>

#include "test/optimizer/comparison.h"
#include "test/optimizer/random_network.h"

namespace wick::test {
namespace {

TEST(RandomNetworks, GiveEachElementAsTheExportDoes) {
  const opt::Options options = as_at_load();
  const uint32_t seeds = seed_count(300);
  std::map<std::string, uint32_t> calls;
  for (uint32_t seed = 0; seed < seeds; ++seed) {
    RandomNetwork net(seed);
    Runs runs(seed);
    for (const Contents contents :
         {Contents::Plain, Contents::Zeros, Contents::Whole, Contents::Large,
          net.has_products() ? Contents::Large : Contents::Huge, Contents::Infinities, Contents::NaNs}) {
      runs.add({net.some_shape()}, contents);
    }
    const Optimized optimized(net.file(), options);
    EXPECT_TRUE(runs_as(optimized, optimized.source.bytes, runs, seed % 8 == 7 ? 3 : 1))
        << "seed " << seed << ": " << optimized.outline();
    for (const opt::Node& node : optimized.graph().nodes) ++calls[node.name()];
  }
  for (const std::string name : {"linear.bias_out", "conv2d.bias_out", "separable.bias_out", "attention.out"})
    EXPECT_EQ(calls["wick::fused_" + name] > seeds / 20, options.target.fuses_floats) << name;
}

}  // namespace
}  // namespace wick::test
