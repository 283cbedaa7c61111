#include "text/chat/sampler.h"

#include <cmath>
#include <numeric>

#include "test/text/helpers.h"
#include "text/chat/guesser.h"
#include "text/support/failure.h"

namespace wick::text {
namespace {

// By the definitions: sort, cut, and scale what is left.
std::vector<double> probabilities(const std::vector<float>& logits, const Sampling& sampling) {
  std::vector<size_t> order(logits.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](size_t a, size_t b) { return logits[a] > logits[b]; });
  if (sampling.top_k > 0) order.resize(std::min(order.size(), sampling.top_k));
  const auto weight = [&](size_t i) {
    return std::exp((double{logits[i]} - logits[order[0]]) / sampling.temperature);
  };
  double total = 0;
  for (const size_t i : order) total += weight(i);
  std::vector<double> result(logits.size());
  double kept = 0;
  for (const size_t i : order) {
    if (kept < sampling.top_p * total) kept += result[i] = weight(i);
  }
  for (double& share : result) share /= kept;
  return result;
}

TEST(Sampler, DrawsEachTokenAsOftenAsTheDefinitionSays) {
  constexpr int kDraws = 10'000;
  std::mt19937 random(1);
  for (int trial = 0; trial < 24; ++trial) {
    std::vector<float> logits(17 + random() % 120);
    for (float& logit : logits) logit = static_cast<float>(random() % 100'000) / 10'000 - 5;
    logits[random() % logits.size()] = -INFINITY;
    Sampling sampling;
    sampling.temperature = trial % 2 == 0 ? 0.4F : 1.5F;
    sampling.top_k = std::vector<size_t>{0, 1, 12, 99}[trial / 2 % 4];
    sampling.top_p = std::vector<float>{1, 0.6F, 0.995F}[trial / 8];
    sampling.seed = trial;

    Sampler sampler(sampling);
    std::vector<int> counts(logits.size());
    for (int i = 0; i < kDraws; ++i) ++counts.at(sampler.pick(logits, {}));
    const std::vector<double> expected = probabilities(logits, sampling);
    for (size_t i = 0; i < logits.size(); ++i) {
      const double mean = expected[i] * kDraws;  // Within five standard deviations, and never if it is 0.
      EXPECT_NEAR(counts[i], mean, mean > 0 ? 5 * std::sqrt(mean) + 2 : 0)
          << "trial " << trial << ", token " << i;
    }
  }
}

TEST(Sampler, CopesWithExtremes) {
  Sampling sampling;
  sampling.top_p = 0.5;
  for (const float temperature : {0.0F, 1e-44F, 1.0F}) {
    sampling.temperature = temperature;
    EXPECT_EQ(Sampler(sampling).pick(std::vector<float>{NAN, -3e38F, 3e38F, 0, 1}, {}), 2);
    expect_error(catching([&] {
                   Sampler(sampling).pick(std::vector<float>{NAN, NAN}, {});
                 }),
                 Status::InvalidProgram, "not finite");
  }
  EXPECT_EQ(likeliest(std::vector<float>{1, 7, 7}), 1);
}

TEST(Sampler, PenalizesEachSeenTokenOnce) {
  Sampling sampling;
  sampling.repetition_penalty = 2;
  const std::vector<Token> seen = {0, 0, 0};
  EXPECT_EQ(Sampler(sampling).pick(std::vector<float>{4, 1.9F}, seen), 0);
  EXPECT_EQ(Sampler(sampling).pick(std::vector<float>{4, 2.1F}, seen), 1);
  EXPECT_EQ(Sampler(sampling).pick(std::vector<float>{-1, -1.9F}, seen), 1);
}

TEST(Guesser, GuessesLittleWhenItIsAlwaysWrong) {
  const std::vector<Token> repeating = {1, 2, 3, 4, 5, 6, 7, 8, 1, 2, 3, 4, 5, 6, 7, 8};
  Guesser guesser;
  size_t guesses = 0;
  for (int run = 0; run < 1000; ++run) {
    guesses += guesser.guess(repeating, 99).size();
    guesser.settle(0);
  }
  EXPECT_GT(guesses, 0U);
  EXPECT_LE(guesses, 72U);
}

}  // namespace
}  // namespace wick::text
