// Checks the random operators against the definitions of their distributions. The seeds are fixed.
#include <algorithm>
#include <cmath>
#include <map>

#include "test/kernels/support/harness.h"

namespace wick::test {
namespace {

constexpr int kDraws = 4000;
// A true sample strays further than this from its distribution once in 100,000 (Kolmogorov and Smirnov).
const double kLargestDistance = 2.47 / std::sqrt(kDraws);

using Cumulative = double (*)(double x);

double normal(double x) { return std::erfc(-x / std::sqrt(2)) / 2; }
double normal_3_2(double x) { return normal((x - 3) / 2); }
double uniform(double x) { return std::clamp(x, 0.0, 1.0); }
double die(double x) { return uniform((std::floor(x) + 1) / 6); }
double shifted_die(double x) { return die(x + 4); }
double coin(double x) { return x < 0 ? 0 : x < 1 ? 0.75 : 1; }

double distance(Numbers sample, Cumulative cumulative) {
  std::sort(sample.begin(), sample.end());
  const auto count = static_cast<double>(sample.size());
  double largest = 0;
  for (size_t i = 0; i < sample.size(); ++i) {
    const double just_below = sample[i] - 1e-9 * (1 + std::abs(sample[i]));
    largest = std::max({largest, static_cast<double>(i + 1) / count - cumulative(sample[i]),
                        cumulative(just_below) - static_cast<double>(i) / count});
  }
  return largest;
}

Literal filled(double value) { return f32({kDraws}, Numbers(kDraws, value)); }

Numbers draw(const char* name, const std::vector<Literal>& args, const Conditions& conditions = {}) {
  const Result result = call(name, args, conditions);
  EXPECT_EQ(result.error, "") << name;
  return result.outs.empty() ? Numbers() : result.outs[0].numbers();
}

TEST(Random, DrawsFollowTheirDistribution) {
  const Literal size = ints({kDraws});
  const Literal like = filled(0);
  const Literal floats = out(DType::Float32, {kDraws});
  const Literal longs = out(DType::Int64, {kDraws});
  const struct {
    const char* name;
    std::vector<Literal> args;
    Cumulative cumulative;
  } cases[] = {
      {"aten::rand.out", {size, floats}, uniform},
      {"aten::rand.out", {size, out(DType::BFloat16, {kDraws})}, uniform},
      {"aten::rand.out", {size, out(DType::Complex128, {kDraws})}, uniform},
      {"aten::rand_like.out", {like, none(), floats}, uniform},
      {"aten::uniform.out", {like, -1, 3, none(), floats}, [](double x) { return uniform((x + 1) / 4); }},
      {"aten::randn.out", {size, floats}, normal},
      {"aten::randn.out",
       {size, out(DType::Complex64, {kDraws})},
       [](double x) { return normal(x * std::sqrt(2)); }},
      {"aten::randn_like.out", {like, none(), out(DType::Float16, {kDraws})}, normal},
      {"aten::normal.out", {like, 3, 2, none(), floats}, normal_3_2},
      {"aten::normal.float_float_out", {3, 2, size, none(), floats}, normal_3_2},
      {"aten::normal.Tensor_float_out", {filled(3), 2, none(), floats}, normal_3_2},
      {"aten::normal.float_Tensor_out", {3, filled(2), none(), floats}, normal_3_2},
      {"aten::normal.Tensor_Tensor_out", {f32({1}, {3}), filled(2), none(), floats}, normal_3_2},
      {"aten::log_normal.out",
       {like, 3, 2, none(), floats},
       [](double x) { return normal_3_2(std::log(x)); }},
      {"aten::cauchy.out",
       {like, 3, 2, none(), floats},
       [](double x) { return 0.5 + std::atan((x - 3) / 2) / M_PI; }},
      {"aten::exponential.out", {like, 2, none(), floats}, [](double x) { return 1 - std::exp(-2 * x); }},
      {"aten::geometric.out",
       {like, 0.25, none(), floats},
       [](double x) { return 1 - std::pow(0.75, std::floor(x)); }},
      {"aten::randint.out", {6, size, longs}, die},
      {"aten::randint.low_out", {-4, 2, size, longs}, shifted_die},
      {"aten::randint.out",  // Taking 64 bits modulo this limit would favour the lowest two thirds.
       {int64_t{3} << 61, size, longs},
       [](double x) { return uniform(x / 0x3p61); }},
      {"aten::randint_like.out", {like, 6, none(), floats}, die},
      {"aten::randint_like.low_dtype_out", {like, -4, 2, none(), floats}, shifted_die},
      {"aten::bernoulli.out", {filled(0.25), none(), floats}, coin},
      {"aten::bernoulli.float_out", {like, 0.25, none(), floats}, coin},
      {"aten::bernoulli.Tensor_out", {like, f32({}, {0.25}), none(), floats}, coin},
      {"aten::multinomial.out", {f32({3}, {6, 2, 0}), kDraws, true, none(), longs}, coin},
      {"aten::native_dropout.out", {filled(0.25), 0.75, true, floats, out(DType::Bool, {kDraws})}, coin},
  };
  for (const auto& c : cases) {
    const Numbers sample = draw(c.name, c.args);
    EXPECT_LT(distance(sample, c.cumulative), kLargestDistance) << c.name;

    // Each draw must say nothing about the next.
    double covariance = 0;
    for (size_t i = 2; i < sample.size(); i += 2) {
      const double change = c.cumulative(sample[i]) - c.cumulative(sample[i - 2]);
      covariance += change * (c.cumulative(sample[i + 1]) - 0.5) / kDraws;
    }
    EXPECT_LT(std::abs(covariance), 0.008) << c.name;

    Conditions conditions;
    conditions.threads = fake_pool();
    EXPECT_TRUE(draw(c.name, c.args, conditions) == sample) << c.name << " depends on the threads";
    conditions.runs = 2;
    EXPECT_FALSE(draw(c.name, c.args, conditions) == sample) << c.name << " repeats itself on a second run";
  }
}

TEST(Random, TheDistanceNoticesAWrongScale) {
  const Numbers sample = draw("aten::normal.out", {filled(0), 0, 1.3, none(), out(DType::Float32, {kDraws})});
  EXPECT_GT(distance(sample, normal), kLargestDistance);
}

TEST(Random, RoundingNeverReachesTheUpperEnd) {
  for (const DType dtype : {DType::Float16, DType::BFloat16}) {
    const Numbers sample = draw("aten::uniform.out", {filled(0), 3, 4, none(), out(dtype, {kDraws})});
    EXPECT_EQ(std::count_if(sample.begin(), sample.end(), [](double x) { return x >= 3 && x < 4; }), kDraws);
  }
}

TEST(Random, DropoutsMaskSaysWhatWasKept) {
  const Result result =
      call("aten::native_dropout.out",
           {filled(0.5), 0.5, true, out(DType::Float32, {kDraws}), out(DType::Bool, {kDraws})});
  ASSERT_EQ(result.error, "");
  EXPECT_TRUE(result.outs[0].numbers() == result.outs[1].numbers());
}

TEST(Random, OrdersAreAsLikelyAsTheyShouldBe) {
  constexpr int kTrials = 1200;
  const struct {
    const char* name;
    std::vector<Literal> args;
    std::map<Numbers, double> chances;
  } cases[] = {
      {"aten::randperm.out",
       {3, out(DType::Int64, {3})},
       {{{0, 1, 2}, 1. / 6},
        {{0, 2, 1}, 1. / 6},
        {{1, 0, 2}, 1. / 6},
        {{1, 2, 0}, 1. / 6},
        {{2, 0, 1}, 1. / 6},
        {{2, 1, 0}, 1. / 6}}},
      {"aten::multinomial.out",
       {f32({3}, {2, 1, 1}), 2, false, none(), out(DType::Int64, {2})},
       {{{0, 1}, 1. / 4},
        {{0, 2}, 1. / 4},
        {{1, 0}, 1. / 6},
        {{1, 2}, 1. / 12},
        {{2, 0}, 1. / 6},
        {{2, 1}, 1. / 12}}},
  };
  for (const auto& c : cases) {
    std::map<Numbers, double> counts;
    Conditions conditions;
    for (; conditions.seed < kTrials; ++conditions.seed) ++counts[draw(c.name, c.args, conditions)];
    double chi_squared = 0;
    for (const auto& [order, chance] : c.chances)
      chi_squared += std::pow(counts[order] - chance * kTrials, 2) / (chance * kTrials);
    EXPECT_EQ(counts.size(), c.chances.size()) << c.name;
    EXPECT_LT(chi_squared, 30.9) << c.name;  // Once in 100,000, with five degrees of freedom.
  }
}

}  // namespace
}  // namespace wick::test
