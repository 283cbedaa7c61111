#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include <wick/span.h>

#include "text/speech/sound.h"

namespace wick::text {

inline constexpr uint32_t kWhisperRate = 16'000;

/// A sound as Whisper hears it: in one channel at 16 kHz, a window at a time.
class Recording {
 public:
  explicit Recording(std::unique_ptr<Sound> sound);

  /// In samples at 16 kHz, as is position().
  uint64_t length() const { return length_; }
  /// Where the next window starts.
  uint64_t position() const { return position_; }

  /// Up to `most` samples, valid until the next call. Unless the recording ends there, the window ends at the
  /// quietest moment of its last third, so as not to cut a word.
  Span<const float> next_window(size_t most);

 private:
  void read_more();

  std::unique_ptr<Sound> sound_;
  std::shared_ptr<void> resampler_;  // Null if the rate is right already.
  uint64_t length_;
  uint64_t position_ = 0;
  uint64_t frames_read_ = 0;
  size_t given_ = 0;  // The samples at the start of `samples_` that made the last window.
  std::vector<float> samples_;
};

}  // namespace wick::text
