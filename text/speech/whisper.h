#pragma once

#include <atomic>
#include <cstddef>
#include <string>
#include <vector>

#include <wick/model.h>
#include <wick/text/transcriber.h>

#include "text/chat/decoder.h"
#include "text/speech/log_mel.h"

namespace wick::text {

/// Whisper, with the methods "encoder" and "text_decoder". It decodes greedily and without timestamps, as
/// transformers does by default.
class Whisper {
 public:
  Whisper(const Model& model, const Tokenizer& tokenizer, const TranscriberOptions& options);

  /// The most samples that it hears at a time.
  size_t window() const { return frames_ * kHop; }
  /// Forgets the language that it has detected, and any cancel().
  void begin_recording();
  std::string transcribe(Span<const float> samples);
  void cancel();

 private:
  void read_encoder(const Model& model);
  void read_settings(const std::string& language);
  void check_not_cancelled() const;
  std::vector<float> logits_after(Span<const Token> sequence);
  std::vector<Token> prompt();

  Tokenizer tokenizer_;
  Session session_;
  Decoder decoder_;
  size_t bands_ = 0;
  size_t frames_ = 0;

  Token start_ = 0;
  Token task_ = 0;
  Token no_timestamps_ = 0;
  std::vector<Token> ends_;
  std::vector<Token> languages_;  // Those to choose from. An English-only model has none.
  std::vector<Token> never_;
  std::vector<Token> never_first_;

  std::vector<Token> prompt_;  // Of this recording.
  std::atomic<bool> is_cancelled_{false};
};

}  // namespace wick::text
