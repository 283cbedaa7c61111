#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include <wick/span.h>

namespace wick::text {

/// Samples as they were recorded. A frame has one for each channel.
class Sound {
 public:
  Sound() = default;
  Sound(const Sound&) = delete;
  Sound& operator=(const Sound&) = delete;
  virtual ~Sound() = default;

  /// Gives the next `count` frames, of which there must be as many.
  virtual void read(size_t count, float* samples) = 0;

  uint32_t rate = 0;
  uint32_t channels = 0;
  uint64_t frames = 0;
};

/// These check the whole recording, so that a damaged one is refused before the model spends time on it.
std::unique_ptr<Sound> sound_of_file(const std::string& path);
std::unique_ptr<Sound> sound_of_wav(Bytes wav);
std::unique_ptr<Sound> sound_of_samples(Span<const float> samples, uint32_t rate, uint32_t channels);

/// `name` is like "'talk.wav'". `first` counts the samples before these.
void check_samples(Span<const float> samples, uint64_t first, const std::string& name);
void check_format(uint32_t rate, uint32_t channels, const std::string& name);

}  // namespace wick::text
