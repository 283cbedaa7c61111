#include <wick/text/transcriber.h>

#include "text/speech/recording.h"
#include "text/speech/whisper.h"
#include "text/support/failure.h"

namespace wick::text {
namespace {

constexpr char kWhat[] = "transcriber";

double seconds(uint64_t samples) { return static_cast<double>(samples) / kWhisperRate; }

}  // namespace

class Transcriber::Impl {
 public:
  Impl(const Model& model, const Tokenizer& tokenizer, const TranscriberOptions& options)
      : whisper(model, tokenizer, options) {}

  template <class Open>
  void begin(Open open) {
    recording_.reset();
    whisper.begin_recording();
    has_text_ = false;
    recording_ = std::make_unique<Recording>(open());
  }

  std::optional<Segment> next() {
    std::unique_ptr<Recording> recording = std::move(recording_);  // A failure closes it.
    if (!recording || recording->position() == recording->length()) return std::nullopt;
    Segment segment;
    segment.start = seconds(recording->position());
    segment.text = whisper.transcribe(recording->next_window(whisper.window()));
    segment.end = seconds(recording->position());
    segment.duration = seconds(recording->length());
    if (!has_text_) segment.text.erase(0, segment.text.find_first_not_of(' '));
    has_text_ = has_text_ || !segment.text.empty();
    recording_ = std::move(recording);
    return segment;
  }

  Whisper whisper;
  std::atomic<bool> busy{false};

 private:
  std::unique_ptr<Recording> recording_;
  bool has_text_ = false;
};

Transcriber::Transcriber(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Transcriber::Transcriber(Transcriber&& other) noexcept = default;
Transcriber& Transcriber::operator=(Transcriber&& other) noexcept = default;
Transcriber::~Transcriber() = default;

Result<Transcriber> Transcriber::start(const Model& model, const Tokenizer& tokenizer,
                                       const TranscriberOptions& options) {
  return catching([&] { return Transcriber(std::make_unique<Impl>(model, tokenizer, options)); });
}

Result<void> Transcriber::open(const std::string& wav_path) {
  return alone(impl_.get(), kWhat, [&](Impl& impl) { impl.begin([&] { return sound_of_file(wav_path); }); });
}

Result<void> Transcriber::open_wav(Bytes wav) {
  return alone(impl_.get(), kWhat, [&](Impl& impl) { impl.begin([&] { return sound_of_wav(wav); }); });
}

Result<void> Transcriber::open_samples(Span<const float> samples, uint32_t sample_rate, uint32_t channels) {
  const auto sound = [&] { return sound_of_samples(samples, sample_rate, channels); };
  return alone(impl_.get(), kWhat, [&](Impl& impl) { impl.begin(sound); });
}

Result<std::optional<Segment>> Transcriber::next() {
  return alone(impl_.get(), kWhat, [](Impl& impl) { return impl.next(); });
}

Result<std::string> Transcriber::transcribe(const std::string& wav_path,
                                            const std::function<void(const Segment&)>& on_segment) {
  return catching([&] {
    must(open(wav_path));
    std::string whole;
    while (const std::optional<Segment> segment = must(next())) {
      whole += segment->text;
      if (on_segment) on_segment(*segment);
    }
    return whole;
  });
}

void Transcriber::cancel() {
  if (impl_) impl_->whisper.cancel();
}

}  // namespace wick::text
