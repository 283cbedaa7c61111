#include "text/chat/sampler.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstring>

#include "text/support/failure.h"

namespace wick::text {
namespace {

// A small model gives a token every few milliseconds, so the passes over its vocabulary work on vectors.
constexpr size_t kLanes = 4;
using Floats = float __attribute__((vector_size(kLanes * sizeof(float))));
using Ints = int32_t __attribute__((vector_size(kLanes * sizeof(float))));

// Past the end it gives `filler`.
Floats load(Span<const float> values, size_t start, float filler) {
  Floats result = Floats{} + filler;
  if (start + kLanes <= values.size()) {
    std::memcpy(&result, &values[start], sizeof(result));
  } else {
    for (size_t i = start; i < values.size(); ++i) result[i - start] = values[i];
  }
  return result;
}

// 2^x for x <= 0, to about six digits. It is 0 for NaN and below 2^-100.
Floats power_of_two(Floats x) {
  const Ints is_large = x > -100.0F;
  x = is_large ? x : Floats{};
  const Ints whole = __builtin_convertvector(x - 0.5F, Ints);
  const Floats y = (x - __builtin_convertvector(whole, Floats)) * 0.69314718F;
  const Floats series =
      1.0F +
      y * (1.0F + y * (1.0F / 2 + y * (1.0F / 6 + y * (1.0F / 24 + y * (1.0F / 120 + y * (1.0F / 720))))));
  return series * reinterpret_cast<Floats>(((whole + 127) << 23) & is_large);
}

float sum_of_lanes(const float* lanes) { return (lanes[0] + lanes[1]) + (lanes[2] + lanes[3]); }

// Of the values that are numbers.
float highest_of(Span<const float> logits) {
  constexpr size_t kChains = 4;
  Floats most[kChains];
  for (Floats& chain : most) chain = Floats{} - INFINITY;
  for (size_t start = 0; start < logits.size(); start += kChains * kLanes) {
#pragma GCC unroll 4
    for (size_t chain = 0; chain < kChains; ++chain) {
      const Floats next = load(logits, start + chain * kLanes, -INFINITY);
      most[chain] = next > most[chain] ? next : most[chain];
    }
  }
  float highest = -INFINITY;
  for (size_t i = 0; i < kChains * kLanes; ++i)
    highest = std::max<float>(highest, most[i / kLanes][i % kLanes]);
  if (!std::isfinite(highest)) {
    fail(Status::InvalidProgram,
         "the model's logits are not finite.\nCheck it with `wick verify`, or export it ", "in float32.");
  }
  return highest;
}

void check_range(const char* name, float value, bool is_valid, const char* range) {
  if (!is_valid || !std::isfinite(value)) {
    fail(Status::InvalidArgument, name, " is ", std::round(value * 1e6) / 1e6, ".\nGive a number ", range,
         ".");
  }
}

uint64_t any_seed() {
  std::random_device device;
  return uint64_t{device()} << 32 | device();
}

}  // namespace

Token likeliest(Span<const float> logits) {
  return static_cast<Token>(std::find(logits.begin(), logits.end(), highest_of(logits)) - logits.begin());
}

Sampler::Sampler(const Sampling& sampling)
    : temperature_(sampling.temperature),
      top_k_(sampling.top_k),
      top_p_(sampling.top_p),
      penalty_(sampling.repetition_penalty),
      random_(sampling.seed || !(temperature_ > 0) ? sampling.seed.value_or(0) : any_seed()) {
  check_range("the temperature", temperature_, temperature_ >= 0, "of 0 or more");
  check_range("top_p", top_p_, top_p_ > 0 && top_p_ <= 1, "above 0 and at most 1");
  check_range("the repetition penalty", penalty_, penalty_ > 0, "above 0, such as 1.1");
}

void Sampler::forget() {
  noted_ = 0;
  is_seen_.clear();
  seen_.clear();
}

Span<const float> Sampler::penalized(Span<const float> logits, Span<const Token> sequence) {
  is_seen_.resize(logits.size());
  for (; noted_ < sequence.size(); ++noted_) {
    const auto index = static_cast<size_t>(sequence[noted_]);
    if (!is_seen_[index]) seen_.push_back(sequence[noted_]);
    is_seen_[index] = true;
  }
  penalized_.assign(logits.begin(), logits.end());
  for (const Token token : seen_) {
    float& logit = penalized_[static_cast<size_t>(token)];
    logit = std::min(logit < 0 ? logit * penalty_ : logit / penalty_, FLT_MAX);
  }
  return penalized_;
}

bool Sampler::is_likelier(const Candidate& a, const Candidate& b) {
  return a.weight != b.weight ? a.weight > b.weight : a.token < b.token;
}

// Sorting the whole vocabulary would take longer than the model's run, so this and the next take only the
// tokens above a floor. Here it rises, whenever there are twice as many as are wanted.
void Sampler::gather_top_k() {
  const size_t wanted = std::min(top_k_, weights_.size());
  float floor = 0;
  const auto cut = [&] {
    const auto end = candidates_.begin() + static_cast<ptrdiff_t>(std::min(wanted, candidates_.size()));
    std::nth_element(candidates_.begin(), end - 1, candidates_.end(), is_likelier);
    candidates_.erase(end, candidates_.end());
    floor = candidates_.back().weight;
  };
  const Span<const float> weights = weights_;
  for (size_t i = 0; i < weights.size(); ++i) {
    if (weights[i] <= floor) continue;
    candidates_.push_back({weights[i], static_cast<Token>(i)});
    if (candidates_.size() == 2 * wanted) cut();
  }
  cut();
}

// Here it sinks, until they weigh enough.
void Sampler::gather_weight(double wanted) {
  const Span<const float> weights = weights_;
  double gathered = 0;
  for (float ceiling = 2; ceiling > 0 && gathered < wanted;) {
    const float floor = ceiling > 0x1p-40F ? ceiling / 128 : 0;
    for (size_t i = 0; i < weights.size(); ++i) {
      if (weights[i] <= floor || weights[i] > ceiling) continue;
      candidates_.push_back({weights[i], static_cast<Token>(i)});
      gathered += weights[i];
    }
    ceiling = floor;
  }
}

// Leaves the tokens that top-k and top-p keep in `candidates_`, and gives their weight.
double Sampler::gather_likeliest(double total) {
  candidates_.clear();
  if (top_k_ > 0) {
    gather_top_k();
    total = 0;
    for (const Candidate& candidate : candidates_) total += candidate.weight;
  } else {
    gather_weight(top_p_ * total);
  }
  std::sort(candidates_.begin(), candidates_.end(), is_likelier);
  double kept = 0;
  size_t count = 0;
  while (count < candidates_.size() && kept < top_p_ * total) kept += candidates_[count++].weight;
  candidates_.resize(count);
  return kept;
}

// Fills `weights_` with the probabilities, times what makes the highest 1. Gives their sum.
double Sampler::weigh(Span<const float> logits) {
  const float highest = highest_of(logits);
  const float scale = std::min(1.44269504F / temperature_, FLT_MAX);
  weights_.resize((logits.size() + kLanes - 1) / kLanes * kLanes);
  double total = 0;
  for (size_t start = 0; start < logits.size(); start += kLanes) {
    const Floats weights = power_of_two((load(logits, start, -INFINITY) - highest) * scale);
    std::memcpy(&weights_[start], &weights, sizeof(weights));
    total += sum_of_lanes(&weights_[start]);
  }
  return total;
}

// Leaves the few tokens about the point `left` of all weights in `candidates_`, and gives the point among
// those.
double Sampler::gather_at(double left) {
  size_t found = 0;
  for (size_t start = 0; start < weights_.size(); start += kLanes) {
    const float sum = sum_of_lanes(&weights_[start]);
    if (sum > 0) found = start;
    if (left < sum) break;
    left -= sum;
  }
  candidates_.clear();
  for (size_t i = found; i < found + kLanes; ++i) {
    if (weights_[i] > 0) candidates_.push_back({weights_[i], static_cast<Token>(i)});
  }
  return left;
}

Token Sampler::pick(Span<const float> logits, Span<const Token> sequence) {
  if (penalty_ != 1) logits = penalized(logits, sequence);
  if (temperature_ == 0) return likeliest(logits);

  const double total = weigh(logits);
  // Not std::uniform_real_distribution, whose numbers differ between C++ libraries.
  const double fraction = static_cast<double>(random_() >> 11) * 0x1p-53;
  double left = top_k_ > 0 || top_p_ < 1 ? fraction * gather_likeliest(total) : gather_at(fraction * total);
  for (const Candidate& candidate : candidates_) {
    left -= candidate.weight;
    if (left < 0) return candidate.token;
  }
  return candidates_.back().token;
}

}  // namespace wick::text
