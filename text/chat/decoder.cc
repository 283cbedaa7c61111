#include "text/chat/decoder.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "text/support/failure.h"

namespace wick::text {
namespace {

// More tokens in a run are hardly faster, and the logits of each may take a megabyte.
constexpr size_t kMostTokensInRun = 128;

float from_bits(uint32_t bits) {
  float value = 0;
  std::memcpy(&value, &bits, sizeof(value));
  return value;
}

float widened(uint16_t bits, DType type) {
  if (type == DType::BFloat16) return from_bits(uint32_t{bits} << 16);
  const uint32_t sign = (bits & 0x8000U) << 16;
  const uint32_t rest = (bits & 0x7fffU) << 13;
  if (rest >= 0x7c00U << 13) return from_bits(sign | rest | 0x7f800000U);
  return from_bits(sign | rest) * 0x1p112F;  // The difference of the exponents' biases.
}

// A plain cache has a dimension with a slot for each position. The last slot is never used, and so is all
// zeros.
bool has_slot_for_each_position(const TensorView& buffer, size_t context) {
  const auto* bytes = static_cast<const uint8_t*>(buffer.data());
  size_t slot = element_size(buffer.dtype());
  for (int place = buffer.shape().rank() - 1; place >= 0; --place) {
    const int dim = buffer.dim_order().empty() ? place : buffer.dim_order()[static_cast<size_t>(place)];
    const auto count = static_cast<size_t>(buffer.shape()[dim]);
    const size_t all_slots = slot * count;
    bool is_unused = count >= context;
    for (size_t end = all_slots; is_unused && slot > 0 && end <= buffer.nbytes(); end += all_slots) {
      is_unused = std::all_of(bytes + end - slot, bytes + end, [](uint8_t byte) { return byte == 0; });
    }
    if (is_unused) return true;
    slot = all_slots;
  }
  return false;
}

}  // namespace

Decoder::Decoder(Session& session, Signature signature, size_t context)
    : session_(&session), signature_(std::move(signature)), context_(context) {}

Decoder::Decoder(Session& session, const Decoder& other) : Decoder(other) { session_ = &session; }

size_t Decoder::most_rows() const {
  return rewinds_ && signature_.gives_each_logits ? std::min(signature_.most_tokens, kMostTokensInRun) : 1;
}

size_t Decoder::kept(Span<const Token> sequence, size_t rows) const {
  const Token* last = sequence.end() - rows;
  const auto same = static_cast<size_t>(
      std::mismatch(cached_.begin(), cached_.end(), sequence.begin(), last).first - cached_.begin());
  return rewinds_ || (same == cached_.size() && !is_stale_) ? same : 0;
}

Span<const float> Decoder::read(Span<const Token> sequence, size_t rows,
                                const std::function<void()>& before_run) {
  if (!signature_.positions) {
    before_run();
    return last_rows(run(sequence, 0), rows);
  }
  const size_t keep = kept(sequence, rows);
  if (!rewinds_ && (is_stale_ || keep < cached_.size())) clear();
  cached_.resize(keep);

  while (true) {
    before_run();
    const size_t start = cached_.size();
    const size_t left = sequence.size() - start;
    const size_t most = std::min(signature_.most_tokens, kMostTokensInRun);
    const Span<const Token> part = sequence.subspan(start, left <= most ? left : std::min(most, left - rows));
    is_stale_ = true;
    const TensorView logits = run(part, start);
    is_stale_ = false;
    cached_.insert(cached_.end(), part.begin(), part.end());
    if (start == 0 && !rewinds_) rewinds_ = has_plain_cache();
    if (part.size() == left) return last_rows(logits, rows);
  }
}

TensorView Decoder::run(Span<const Token> tokens, size_t position) {
  for (const Token token : tokens) {
    if (static_cast<size_t>(token) < signature_.vocabulary) continue;
    fail(Status::InvalidArgument, "the text has token ", token, ", but the model has only ",
         signature_.vocabulary, ".\nUse the tokenizer of the model that was exported.");
  }
  const auto count = static_cast<int64_t>(tokens.size());
  const size_t position_count = signature_.takes_each_position ? tokens.size() : 1;
  positions_.resize(position_count);
  std::iota(positions_.begin(), positions_.end(), static_cast<int32_t>(position));
  wide_positions_.assign(positions_.begin(), positions_.end());
  wide_tokens_.assign(tokens.begin(), tokens.end());
  const auto in_type = [](DType type, const int32_t* narrow, const int64_t* wide, const Shape& shape) {
    return type == DType::Int32 ? TensorView(narrow, shape) : TensorView(wide, shape);
  };

  ValueView inputs[3];
  inputs[signature_.tokens] = in_type(signature_.token_type, tokens.data(), wide_tokens_.data(), {1, count});
  if (signature_.positions) {
    inputs[*signature_.positions] = in_type(signature_.position_type, positions_.data(),
                                            wide_positions_.data(), {static_cast<int64_t>(position_count)});
  }
  if (signature_.speech) inputs[*signature_.speech] = speech_;
  return must(session_->run(signature_.method, Span<const ValueView>(inputs, signature_.input_count)))[0]
      .tensor();
}

Span<const float> Decoder::last_rows(const TensorView& logits, size_t rows) {
  const size_t count = rows * signature_.vocabulary;
  if (logits.numel() < count || logits.numel() % signature_.vocabulary != 0) {
    fail(Status::InvalidProgram, "the model gives ", logits.numel(), " logits, where ", count,
         " are needed.\nExport it again.");
  }
  const size_t start = logits.numel() - count;
  if (logits.dtype() == DType::Float32) return logits.elements<float>().subspan(start, count);
  const uint16_t* halves = static_cast<const uint16_t*>(logits.data()) + start;
  logits_.resize(count);
  for (size_t i = 0; i < count; ++i) logits_[i] = widened(halves[i], logits.dtype());
  return logits_;
}

// No export says what its state is, so this looks at it once some tokens are in it.
bool Decoder::has_plain_cache() {
  const std::vector<StateBuffer> state = must(session_->state(signature_.method));
  return !state.empty() && std::all_of(state.begin(), state.end(), [this](const StateBuffer& buffer) {
    return has_slot_for_each_position(buffer.tensor, context_);
  });
}

void Decoder::clear() {
  cached_.clear();
  is_stale_ = true;
  must(session_->reset());
  is_stale_ = false;
}

void Decoder::restored(std::vector<Token> cached) {
  cached_ = std::move(cached);
  is_stale_ = cached_.empty();
  rewinds_ = false;
  rewinds_ = !cached_.empty() && has_plain_cache();
}

}  // namespace wick::text
