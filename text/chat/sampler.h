#pragma once

#include <cstddef>
#include <random>
#include <vector>

#include <wick/span.h>
#include <wick/text/sampling.h>
#include <wick/text/tokenizer.h>

namespace wick::text {

/// The token with the highest logit, and of equals the first.
Token likeliest(Span<const float> logits);

/// Chooses tokens as transformers does: the penalty, the temperature, top-k and then top-p.
class Sampler {
 public:
  /// Fails for a setting that is out of range.
  explicit Sampler(const Sampling& sampling);

  /// `sequence` is all tokens so far. It may only grow from call to call, unless forget() comes between.
  Token pick(Span<const float> logits, Span<const Token> sequence);
  void forget();

 private:
  struct Candidate {
    float weight;
    Token token;
  };

  Span<const float> penalized(Span<const float> logits, Span<const Token> sequence);
  double weigh(Span<const float> logits);
  static bool is_likelier(const Candidate& a, const Candidate& b);
  void gather_block(size_t block, float floor, float ceiling);
  void gather_top_k();
  void gather_weight(double wanted);
  double gather_likeliest(double total);
  double gather_at(double left);

  float temperature_;
  size_t top_k_;
  float top_p_;
  float penalty_;
  std::mt19937_64 random_;

  size_t noted_ = 0;  // So many tokens of the sequence are in the next two.
  std::vector<bool> is_seen_;
  std::vector<Token> seen_;
  std::vector<float> penalized_;
  std::vector<float> weights_;
  std::vector<float> block_sums_;
  std::vector<Candidate> candidates_;
};

}  // namespace wick::text
