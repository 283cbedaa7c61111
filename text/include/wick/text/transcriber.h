#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include <wick/export.h>
#include <wick/model.h>
#include <wick/result.h>
#include <wick/span.h>
#include <wick/text/tokenizer.h>

namespace wick::text {

/// Set its members by name, as more may be added.
struct TranscriberOptions {
  /// Whisper's code for the language that is spoken, such as "en". Empty lets the model tell.
  std::string language;
  /// As in SessionOptions.
  size_t threads = 0;
};

/// What is said in up to 30 seconds of a recording. Times are in seconds.
struct Segment {
  /// It may be empty. The texts of all segments, joined as they are, make the transcript.
  std::string text;
  double start = 0;
  double end = 0;
  /// Of the whole recording, so `end / duration` is the progress.
  double duration = 0;
};

/// Turns speech into text with Whisper.
///
///     auto whisper = wick::text::Transcriber::start(*model, *tokenizer);
///     auto transcript = whisper->transcribe("talk.wav");
///
/// Ownership: it has a session of its own, and keeps the model and the tokenizer alive.
/// Threads: one call at a time; one that overlaps another fails. cancel() is safe at any time.
/// Failures: the recording is closed, and another may be opened.
class WICK_API Transcriber {
 public:
  static Result<Transcriber> start(const Model& model, const Tokenizer& tokenizer,
                                   const TranscriberOptions& options = {});

  Transcriber(Transcriber&& other) noexcept;
  Transcriber& operator=(Transcriber&& other) noexcept;
  ~Transcriber();

  /// Each of these three begins a recording for next(), in place of the one before.
  /// A WAV file of any rate and length, which is read as it is needed.
  Result<void> open(const std::string& wav_path);
  /// The contents of such a file, which are copied.
  Result<void> open_wav(Bytes wav);
  /// Samples from -1 to 1, which are copied. Those of several channels take turns.
  Result<void> open_samples(Span<const float> samples, uint32_t sample_rate, uint32_t channels = 1);

  /// Transcribes the next part of the recording. After the last, it gives nothing.
  Result<std::optional<Segment>> next();
  /// open(), and then next() to the end. Gives the whole transcript.
  Result<std::string> transcribe(const std::string& wav_path,
                                 const std::function<void(const Segment&)>& on_segment = {});

  /// Makes next() fail soon with Status::Cancelled. This does not wait, and has no effect on a later
  /// recording.
  void cancel();

 private:
  class Impl;
  explicit Transcriber(std::unique_ptr<Impl> impl);

  std::unique_ptr<Impl> impl_;
};

}  // namespace wick::text
