// Long, thin tensors go through seeded chains of the calls that move rows. A band's ends depend on the size
// of the input, so each chain runs at many. WICK_TEST_SEEDS=N tries more chains.
#include <map>

#include "test/optimizer/comparison.h"
#include "test/optimizer/net.h"

namespace wick::test {
namespace {

using opt::kNoVar;

class Chain : public Net {
 public:
  static constexpr int32_t kHeight = 61;

  Chain(uint32_t seed, bool dynamic) : Net(seed) {
    VarId x = input({between(1, 2), 2, kHeight, 3}, dynamic);
    batch = type(x).sizes[0];
    for (int steps = between(2, 5); steps > 0;) {
      const VarId y = step(x);
      if (y == kNoVar || type(y).sizes[2] < 8 || type(y).sizes[2] > 400) continue;
      x = y;
      --steps;
    }
    output(x);
  }

  int between(int low, int high) {
    return low + static_cast<int>(random()() % static_cast<uint32_t>(high - low + 1));
  }

  int32_t batch;

 private:
  VarId convolve(VarId x, int taps, int stride, int padding, int dilation, bool transposed) {
    return apply("aten::convolution.out",
                 {tensor(x), tensor(weights({2, 2, taps, 1})), tensor(weights({2})), ints({stride, 1}),
                  ints({padding, 0}), ints({dilation, 1}), flag(transposed),
                  ints({transposed ? between(0, stride - 1) : 0, 0}), integer(1)});
  }

  VarId pool(VarId x) {
    const int taps = between(1, 4);
    std::vector<Argument> args{tensor(x), ints({taps, 1}), ints({between(1, 3), 1}),
                               ints({between(0, taps / 2), 0})};
    const bool is_max = between(0, 2) > 0;
    if (is_max) args.insert(args.end(), {ints({1, 1}), flag(between(0, 1) == 0)});
    if (!is_max) args.insert(args.end(), {flag(false), flag(true), kNone});
    return apply(is_max ? "aten::max_pool2d.out" : "aten::avg_pool2d.out", args);
  }

  VarId enlarge(VarId x) {
    static constexpr double kFactors[][2] = {{2, 1}, {3, 2}, {1, 1}};
    const Argument factors = Argument::of(Value::of_items(Kind::DoubleList, kFactors[between(0, 2)], 2));
    return between(0, 1) == 0 ? apply("aten::upsample_nearest2d.vec_out", {tensor(x), kNone, factors})
                              : apply("aten::upsample_bilinear2d.vec_out",
                                      {tensor(x), kNone, flag(between(0, 1) == 0), factors});
  }

  VarId cut(VarId x, int64_t start, const Argument& end) {
    return apply("aten::slice_copy.Tensor_out", {tensor(x), integer(2), integer(start), end, integer(1)});
  }

  VarId add(VarId a, VarId b) {
    return a == kNoVar || b == kNoVar ? kNoVar : apply("aten::add.out", {tensor(a), tensor(b), integer(1)});
  }

  VarId step(VarId x) {
    const int taps = between(1, 5);
    switch (between(0, 8)) {
      case 0: return convolve(x, taps, between(1, 3), between(0, taps), between(1, 2), false);
      case 1: return convolve(x, taps, between(1, 3), between(0, taps / 2), 1, true);
      case 2: return pool(x);
      case 3: return enlarge(x);
      case 4:
        return cut(x, between(-3, 9), between(0, 2) == 0 ? kNone : integer(between(0, 1) == 0 ? -taps : 40));
      case 5:
        return apply("aten::constant_pad_nd.out",
                     {tensor(x), ints({between(0, 2) / 2, 0, between(0, 9), between(0, 9)}), real(0.5)});
      // Two readers, of which one needs fewer rows.
      case 6: return add(convolve(x, taps, 1, 0, 1, false), cut(x, taps - 1, kNone));
      case 7: return add(x, convolve(relu(x), 3, 1, 2, 2, false));
      default: return relu(x);
    }
  }
};

bool runs(Module& module, const Shape& shape) {
  const std::vector<float> zeros(static_cast<size_t>(shape.numel()));
  return static_cast<bool>(module.forward({TensorView(zeros.data(), shape)}));
}

TEST(BandChains, GiveEachElementAsTheExportDoesAtEverySize) {
  std::map<std::string, size_t> banded;
  for (uint32_t seed = 0; seed < seed_count(120); ++seed) {
    const bool dynamic = seed % 4 > 0;
    Chain net(seed, dynamic);
    const File exported = net.file();
    opt::Options options = seed % 3 == 0 ? portable() : fused();
    options.target.band_bytes = 32U << seed % 4;
    options.keeps_any_bands = true;
    const Optimized optimized(exported, options);
    if (optimized.message == "the exporter's plan is smaller") continue;
    ModuleOptions as_is;
    as_is.optimize = false;
    Module reference = *Module::from_buffer(exported, as_is);
    Runs sizes(seed);
    sizes.add({{net.batch, 2, Chain::kHeight, 3}}, Contents::Plain);
    for (int32_t height = 1; dynamic && height < Chain::kHeight; height += net.between(1, 6)) {
      const Shape shape{net.between(1, net.batch), 2, height, net.between(1, 3)};
      if (runs(reference, shape)) sizes.add({shape}, Contents::Plain);
    }
    EXPECT_TRUE(runs_as(optimized, optimized.file(), sizes))
        << "seed " << seed << ": " << optimized.outline();
    for (const opt::Node& node : optimized.graph().nodes) banded[node.name()] += dynamic ? 1 : 0;
  }
  for (const char* name : {"wick::join.dynamic_out", "wick::resize_band.out", "wick::scaled_size.int"})
    EXPECT_GT(banded[name], 100) << name;
}

}  // namespace
}  // namespace wick::test
