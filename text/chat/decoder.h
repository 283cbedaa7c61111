#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <wick/model.h>
#include <wick/text/tokenizer.h>

namespace wick::text {

/// How a method takes tokens and gives logits. Exports differ in all of this.
struct Signature {
  static Signature of(const Model& model, const std::string& method);

  std::string method;
  size_t input_count = 0;
  size_t tokens = 0;                ///< This and the next two are positions among the inputs.
  std::optional<size_t> positions;  ///< A model without them has no cache, and reads all tokens each time.
  std::optional<size_t> speech;     ///< What Whisper's encoder gives.
  DType token_type = DType::Int64;
  DType position_type = DType::Int64;
  bool takes_each_position = false;  ///< Else only that of the first token.
  bool gives_each_logits = false;    ///< Else only those of the last token.
  size_t most_tokens = 1;            ///< In one run.
  size_t vocabulary = 0;
};

/// Runs a model on a sequence of tokens, of which it reads only those that its cache lacks.
class Decoder {
 public:
  /// `session` must outlive it. Every sequence is shorter than `context`.
  Decoder(Session& session, Signature signature, size_t context);
  /// For a clone of the other's session.
  Decoder(Session& session, const Decoder& other);

  const Signature& signature() const { return signature_; }
  size_t context() const { return context_; }
  Span<const Token> cached() const { return rewinds_ || !is_stale_ ? cached_ : Span<const Token>(); }

  /// Whether tokens can be taken back by writing others at their positions. A sliding window or a recurrent
  /// layer cannot do that, so such a model reads the sequence again. It is false until the first run.
  bool rewinds() const { return rewinds_; }
  /// The most rows that read() may be asked for.
  size_t most_rows() const;
  /// How many tokens at the start of `sequence` a read() of one row would not read.
  size_t reusable(Span<const Token> sequence) const { return kept(sequence, 1); }

  /// Gives the logits after each of the last `rows` tokens, valid until the next call. `before_run` may
  /// throw.
  Span<const float> read(Span<const Token> sequence, size_t rows, const std::function<void()>& before_run);

  /// It must stay valid while read() is called.
  void set_speech(const TensorView& speech) { speech_ = speech; }
  /// Empties all of the session's state.
  void clear();
  /// Call it after Session::restore(), with what cached() gave when the session was saved.
  void restored(std::vector<Token> cached);

 private:
  size_t kept(Span<const Token> sequence, size_t rows) const;
  TensorView run(Span<const Token> tokens, size_t position);
  Span<const float> last_rows(const TensorView& logits, size_t rows);
  bool has_plain_cache();

  Session* session_;
  Signature signature_;
  size_t context_;
  TensorView speech_;
  std::vector<Token> cached_;
  bool rewinds_ = false;
  bool is_stale_ = false;  // The state has more than `cached_` says, from a run that failed.

  std::vector<int64_t> wide_tokens_;
  std::vector<int64_t> wide_positions_;
  std::vector<int32_t> positions_;
  std::vector<float> logits_;
};

}  // namespace wick::text
