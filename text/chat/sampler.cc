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
// Most tokens weigh next to nothing, so a search goes by the sums of blocks of this many.
constexpr size_t kBlock = 8 * kLanes;

Floats load(const float* values) {
  Floats result;
  std::memcpy(&result, values, sizeof(result));
  return result;
}

// Calls `visit(block, its logits)`. The last is filled up with minus infinity.
template <class Visit>
void for_each_block(Span<const float> logits, const Visit& visit) {
  const size_t whole = logits.size() / kBlock;
  for (size_t block = 0; block < whole; ++block) visit(block, logits.data() + block * kBlock);
  if (whole * kBlock == logits.size()) return;
  float last[kBlock];
  std::fill(std::copy(logits.begin() + whole * kBlock, logits.end(), last), std::end(last), -INFINITY);
  visit(whole, last);
}

// 2^x for x <= 0, to about six digits. It is 0 for NaN and below 2^-100.
Floats power_of_two(Floats x) {
  const Ints is_large = x > -100.0F;
  x = is_large ? x : Floats{};
  const Ints whole = __builtin_convertvector(x - 0.5F, Ints);
  const Floats y = (x - __builtin_convertvector(whole, Floats)) * 0.69314718F;
  // In three short chains, as one long one would leave the CPU waiting.
  const Floats square = y * y;
  const Floats high = (1.0F / 24 + y * (1.0F / 120)) + square * (1.0F / 720);
  const Floats series = ((1.0F + y) + square * (1.0F / 2 + y * (1.0F / 6))) + square * square * high;
  return series * reinterpret_cast<Floats>(((whole + 127) << 23) & is_large);
}

// Of the values that are numbers.
float highest_of(Span<const float> logits) {
  constexpr size_t kChains = kBlock / kLanes;
  Floats most[kChains];
  for (Floats& chain : most) chain = Floats{} - INFINITY;
  for_each_block(logits, [&](size_t /*block*/, const float* values) {
#pragma GCC unroll 8
    for (size_t chain = 0; chain < kChains; ++chain) {
      const Floats next = load(values + chain * kLanes);
      most[chain] = next > most[chain] ? next : most[chain];
    }
  });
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

void Sampler::gather_block(size_t block, float floor, float ceiling) {
  for (size_t i = block * kBlock; i < (block + 1) * kBlock; ++i) {
    if (weights_[i] > floor && weights_[i] <= ceiling)
      candidates_.push_back({weights_[i], static_cast<Token>(i)});
  }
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
  for (size_t block = 0; block < block_sums_.size(); ++block) {
    if (block_sums_[block] <= floor) continue;
    gather_block(block, floor, INFINITY);
    if (candidates_.size() >= 2 * wanted) cut();
  }
  cut();
}

// Here it sinks, until they weigh enough.
void Sampler::gather_weight(double wanted) {
  double gathered = 0;
  for (float ceiling = 2; ceiling > 0 && gathered < wanted;) {
    const float floor = ceiling > 0x1p-40F ? ceiling / 128 : 0;
    const size_t earlier = candidates_.size();
    for (size_t block = 0; block < block_sums_.size(); ++block) {
      if (block_sums_[block] > floor) gather_block(block, floor, ceiling);
    }
    for (size_t i = earlier; i < candidates_.size(); ++i) gathered += candidates_[i].weight;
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
  block_sums_.resize((logits.size() + kBlock - 1) / kBlock);
  weights_.resize(block_sums_.size() * kBlock);
  double total = 0;
  for_each_block(logits, [&, highest, scale](size_t block, const float* values) {
    float* own = &weights_[block * kBlock];
    Floats sums{};
    for (size_t i = 0; i < kBlock; i += kLanes) {
      const Floats weights = power_of_two((load(values + i) - highest) * scale);
      std::memcpy(own + i, &weights, sizeof(weights));
      sums += weights;
    }
    block_sums_[block] = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    total += block_sums_[block];
  });
  return total;
}

// Leaves the few tokens about the point `left` of all weights in `candidates_`, and gives the point among
// those.
double Sampler::gather_at(double left) {
  size_t found = 0;
  for (size_t block = 0; block < block_sums_.size(); ++block) {
    const float sum = block_sums_[block];
    if (sum > 0) found = block;
    if (left < sum) break;
    left -= sum;
  }
  candidates_.clear();
  gather_block(found, 0, INFINITY);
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
