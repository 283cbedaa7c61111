#include <wick/text/transcriber.h>

#include "text/c/arguments.h"

using namespace wick::text;  // NOLINT(google-build-using-namespace): C's names are outside of it.

namespace {

struct OpenTranscriber {
  explicit OpenTranscriber(Transcriber started) : transcriber(std::move(started)) {}

  Transcriber transcriber;
  std::atomic<bool> busy{false};  // Guards the next two.
  std::string text;
  wick_segment segment = {};
};

const wick::c::HandleType kTranscriberType{"wick_transcriber", wick::c::destroy<OpenTranscriber>};

template <class Step>
wick_status with_transcriber(const wick_transcriber* handle, Step step) {
  return c_call<OpenTranscriber>(kTranscriberType, handle,
                                 [&](OpenTranscriber& open) { step(open.transcriber); });
}

}  // namespace

wick_status wick_transcriber_start(const wick_model* model, const wick_tokenizer* tokenizer,
                                   const wick_transcriber_options* options, wick_transcriber** transcriber) {
  return make_handle(kTranscriberType, transcriber, "transcriber", [&] {
    const wick_transcriber_options given = options_of(options, "wick_transcriber_options");
    TranscriberOptions chosen;
    if (given.language != nullptr) chosen.language = given.language;
    chosen.threads = given.threads;
    const wick::Model loaded = must(wick::c::model_of(model));
    return OpenTranscriber(must(Transcriber::start(loaded, tokenizer_of(tokenizer), chosen)));
  });
}

wick_status wick_transcriber_free(wick_transcriber* transcriber) {
  return free_handle(kTranscriberType, transcriber);
}

wick_status wick_transcriber_open(wick_transcriber* transcriber, const char* wav_path) {
  return with_transcriber(transcriber,
                          [&](Transcriber& whisper) { must(whisper.open(&needed(wav_path, "wav_path"))); });
}

wick_status wick_transcriber_open_wav(wick_transcriber* transcriber, const void* wav, size_t bytes) {
  return with_transcriber(transcriber,
                          [&](Transcriber& whisper) { must(whisper.open_wav(bytes_of(wav, bytes, "wav"))); });
}

wick_status wick_transcriber_open_samples(wick_transcriber* transcriber, const float* samples, size_t count,
                                          uint32_t sample_rate, uint32_t channels) {
  return with_transcriber(transcriber, [&](Transcriber& whisper) {
    must(whisper.open_samples(span_of(samples, count, "samples"), sample_rate, channels));
  });
}

wick_status wick_transcriber_next(wick_transcriber* transcriber, const wick_segment** segment) {
  return c_call<OpenTranscriber>(kTranscriberType, transcriber, [&](OpenTranscriber& open) {
    needed(segment, "segment") = nullptr;
    const OneCall call(open.busy, "transcriber");
    std::optional<Segment> next = must(open.transcriber.next());
    if (!next) return;
    open.text = std::move(next->text);
    open.segment = {open.text.c_str(), open.text.size(), next->start, next->end, next->duration};
    *segment = &open.segment;
  });
}

wick_status wick_transcriber_cancel(wick_transcriber* transcriber) {
  return with_transcriber(transcriber, [](Transcriber& whisper) { whisper.cancel(); });
}
