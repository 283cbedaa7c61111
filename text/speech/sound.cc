#include "text/speech/sound.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "text/support/failure.h"

namespace wick::text {
namespace {

class SamplesInMemory : public Sound {
 public:
  explicit SamplesInMemory(Span<const float> samples) : samples_(samples.begin(), samples.end()) {}

  void read(size_t count, float* samples) override {
    std::copy_n(samples_.data() + next_, count * channels, samples);
    next_ += count * channels;
  }

 private:
  std::vector<float> samples_;
  size_t next_ = 0;
};

}  // namespace

void check_samples(Span<const float> samples, uint64_t first, const std::string& name) {
  constexpr float kLoudest = 64;  // A float recording may go past 1, but not as far as whole numbers do.
  for (size_t i = 0; i < samples.size(); ++i) {
    if (std::abs(samples[i]) <= kLoudest) continue;
    fail(Status::InvalidArgument, "sample ", first + i, " of ", name, " is ", samples[i],
         ".\nScale the samples to lie between -1 and 1.");
  }
}

void check_format(uint32_t rate, uint32_t channels, const std::string& name) {
  if (rate < 1000 || rate > 384'000) {
    fail(Status::InvalidArgument, name, " has a rate of ", rate, " Hz.\nUse one from 1000 to 384000 Hz.");
  }
  if (channels < 1 || channels > 256) {
    fail(Status::InvalidArgument, name, " has ", channels, " channels.\nUse from 1 to 256.");
  }
}

std::unique_ptr<Sound> sound_of_samples(Span<const float> samples, uint32_t rate, uint32_t channels) {
  const std::string name = "the recording";
  check_format(rate, channels, name);
  if (samples.size() % channels != 0) {
    fail(Status::InvalidArgument, samples.size(), " samples do not divide among ", channels,
         " channels.\nGive as many for each channel.");
  }
  check_samples(samples, 0, name);
  auto sound = std::make_unique<SamplesInMemory>(samples);
  sound->rate = rate;
  sound->channels = channels;
  sound->frames = samples.size() / channels;
  return sound;
}

}  // namespace wick::text
