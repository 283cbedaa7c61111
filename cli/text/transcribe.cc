#include <ostream>

#include <wick/text/transcriber.h>

#include "cli/optimize/progress.h"
#include "cli/text/text_model.h"

namespace wick::cli {
namespace {

std::string minutes_and_seconds(double time) {
  const auto seconds = static_cast<int64_t>(time);
  return format("{}:{}{}", seconds / 60, seconds % 60 / 10, seconds % 10);
}

std::string bar_of(const text::Segment& segment) {
  constexpr size_t kWidth = 30;
  const auto filled = static_cast<size_t>(kWidth * segment.end / segment.duration);
  return format("[{}{}] {} of {}", std::string(filled, '#'), std::string(kWidth - filled, '.'),
                minutes_and_seconds(segment.end), minutes_and_seconds(segment.duration));
}

}  // namespace

// Each segment is a line, which is printed as soon as it is known.
Status transcribe(const TranscribeOptions& options, const Console& console, Diagnostic& diag) {
  Progress progress(console);
  progress.show("Loading the model");
  const Result<TextModel> loaded = load_text_model(options.files);
  WICK_TRY(status_of(loaded, diag));
  text::TranscriberOptions settings;
  settings.language = options.language;
  settings.threads = static_cast<size_t>(options.files.threads);
  Result<text::Transcriber> whisper = text::Transcriber::start(loaded->model, loaded->tokenizer, settings);
  WICK_TRY(status_of(whisper, diag));

  progress.show("Transcribing");
  const Result<std::string> transcript =
      whisper->transcribe(options.recording, [&](const text::Segment& segment) {
        progress.clear();
        const size_t start = segment.text.find_first_not_of(' ');
        if (start != std::string::npos)
          console.out << harmless(segment.text.substr(start)) << '\n' << std::flush;
        if (!console.out) whisper->cancel();
        progress.show(bar_of(segment));
      });
  progress.clear();
  if (!console.out) return Status::Ok;  // The caller reports it.
  if (transcript && transcript->empty()) console.note("no speech was heard");
  return status_of(transcript, diag);
}

}  // namespace wick::cli
