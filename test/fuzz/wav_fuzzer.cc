// Reads any bytes as a WAV file. What is accepted must give finite samples for all of its length.
#include <cmath>

#include "test/fuzz/support/text_seeds.h"
#include "text/speech/recording.h"

using namespace wick;  // NOLINT(google-build-using-namespace)

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer calls it.
extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  std::string wav = fuzz::text_fixture("tones.wav").substr(0, 44 + 256);
  fuzz::offer_seed(wav.replace(40, 4, "\0\1\0\0", 4));  // The size of the samples.
  fuzz::offer_seed(
      wav.replace(20, 16, "\3\0\2\0\x40\x1f\0\0\0\xfa\0\0\x08\0\x20\0", 16));  // Stereo floats at 8 kHz.
  return 0;
}

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer calls it.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  fuzz::succeeded(text::catching([&] {
    text::Recording recording(text::sound_of_wav({data, size}));
    fuzz::require(recording.length() <= 16 * size, "the samples come from the file");
    while (recording.position() < recording.length()) {
      for (const float sample : recording.next_window(320))
        fuzz::require(std::isfinite(sample), "samples are finite");
    }
  }));
  return 0;
}
