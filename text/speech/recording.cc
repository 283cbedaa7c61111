#include "text/speech/recording.h"

#include <speex_resampler.h>

#include <algorithm>
#include <new>
#include <numeric>

namespace wick::text {
namespace {

// The middle of the 0.2 seconds with the least energy in the last third. Of equals, the last.
size_t quietest_cut(Span<const float> samples) {
  const size_t width = std::min<size_t>(kWhisperRate / 5, samples.size() / 6);
  const auto square = [&](size_t i) { return double{samples[i]} * samples[i]; };
  const size_t first = samples.size() - samples.size() / 3;
  double energy = 0;  // Relative to that of the first place.
  double least = 0;
  size_t best = first;
  for (size_t start = first + 1; start + width <= samples.size(); ++start) {
    energy += square(start + width - 1) - square(start - 1);
    if (energy > least) continue;
    least = energy;
    best = start;
  }
  return best + width / 2;
}

}  // namespace

Recording::Recording(std::unique_ptr<Sound> sound)
    : sound_(std::move(sound)), length_((sound_->frames * kWhisperRate + sound_->rate - 1) / sound_->rate) {
  if (sound_->rate == kWhisperRate) return;
  constexpr int kQuality = 7;  // Of 10.
  SpeexResamplerState* state = speex_resampler_init(1, sound_->rate, kWhisperRate, kQuality, nullptr);
  if (state == nullptr) throw std::bad_alloc();
  resampler_ = std::shared_ptr<SpeexResamplerState>(state, speex_resampler_destroy);
  speex_resampler_skip_zeros(state);
}

// Past the end it reads zeros, which push the last samples out of the resampler.
void Recording::read_more() {
  constexpr size_t kBlock = 4096;
  const size_t channels = sound_->channels;
  const auto count = static_cast<size_t>(std::min<uint64_t>(kBlock, sound_->frames - frames_read_));
  std::vector<float> frames(count * channels);
  if (count > 0) sound_->read(count, frames.data());
  frames_read_ += count;
  std::vector<float> mono(kBlock);
  for (size_t i = 0; i < count; ++i) {
    const float* frame = frames.data() + i * channels;
    mono[i] = std::accumulate(frame, frame + channels, 0.0F) / static_cast<float>(channels);
  }
  if (!resampler_) {
    samples_.insert(samples_.end(), mono.begin(), mono.end());
    return;
  }
  for (uint32_t done = 0; done < kBlock;) {
    float resampled[kBlock / 4];
    uint32_t taken = kBlock - done;
    uint32_t made = kBlock / 4;
    speex_resampler_process_float(static_cast<SpeexResamplerState*>(resampler_.get()), 0, mono.data() + done,
                                  &taken, resampled, &made);
    samples_.insert(samples_.end(), resampled, resampled + made);
    done += taken;
  }
}

Span<const float> Recording::next_window(size_t most) {
  samples_.erase(samples_.begin(), samples_.begin() + static_cast<ptrdiff_t>(given_));
  const uint64_t left = length_ - position_;
  given_ = static_cast<size_t>(std::min<uint64_t>(most, left));
  while (samples_.size() < given_) read_more();
  if (left > most) given_ = quietest_cut({samples_.data(), most});
  position_ += given_;
  return {samples_.data(), given_};
}

}  // namespace wick::text
