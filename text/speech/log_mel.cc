#include "text/speech/log_mel.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <kissfft.hh>

#include "text/speech/recording.h"

namespace wick::text {
namespace {

constexpr size_t kWindow = 400;
constexpr size_t kBins = kWindow / 2 + 1;

// Slaney's mel scale is linear up to 1 kHz, which is 15 mel, and logarithmic above.
constexpr double kLogStep = 0.06875177742094912;  // ln(6.4) / 27
double hertz_of(double mel) { return mel < 15 ? mel * 1000 / 15 : 1000 * std::exp((mel - 15) * kLogStep); }

// A triangle of unit area over the bins from `first` on.
struct Filter {
  size_t first = 0;
  std::vector<double> weights;
};

std::vector<Filter> filters_for(size_t bands) {
  const double step = (15 + std::log(kWhisperRate / 2000.0) / kLogStep) / static_cast<double>(bands + 1);
  std::vector<Filter> filters(bands);
  for (size_t band = 0; band < bands; ++band) {
    const double low = hertz_of(step * static_cast<double>(band));
    const double peak = hertz_of(step * static_cast<double>(band + 1));
    const double high = hertz_of(step * static_cast<double>(band + 2));
    for (size_t bin = 0; bin < kBins; ++bin) {
      const double hertz = static_cast<double>(bin) * kWhisperRate / kWindow;
      if (hertz <= low) filters[band].first = bin + 1;
      if (hertz <= low || hertz >= high) continue;
      const double height = std::min((hertz - low) / (peak - low), (high - hertz) / (high - peak));
      filters[band].weights.push_back(height * 2 / (high - low));
    }
  }
  return filters;
}

}  // namespace

std::vector<float> log_mel(Span<const float> samples, size_t bands, size_t frames) {
  constexpr float kLogOfSilence = -10;
  const std::vector<Filter> filters = filters_for(bands);
  const kissfft<double> fft(kWindow, false);
  std::vector<double> hann(kWindow);
  for (size_t i = 0; i < kWindow; ++i)
    hann[i] = 0.5 - 0.5 * std::cos(2 * M_PI * static_cast<double>(i) / kWindow);
  // Windows are centred on their frames, and the signal is mirrored at both ends.
  const size_t last = frames * kHop - 1;
  const auto sample_at = [&](size_t padded) {
    size_t index = padded < kWindow / 2 ? kWindow / 2 - padded : padded - kWindow / 2;
    if (index > last) index = 2 * last - index;
    return index < samples.size() ? samples[index] : 0.0F;
  };

  std::vector<float> result(bands * frames, kLogOfSilence);
  std::vector<std::complex<double>> signal(kWindow);
  std::vector<std::complex<double>> spectrum(kWindow);
  for (size_t frame = 0; frame < frames && frame * kHop < samples.size() + kWindow; ++frame) {
    for (size_t i = 0; i < kWindow; ++i) signal[i] = hann[i] * sample_at(frame * kHop + i);
    fft.transform(signal.data(), spectrum.data());
    for (size_t band = 0; band < bands; ++band) {
      double power = 0;
      size_t bin = filters[band].first;
      for (const double weight : filters[band].weights) {
        const std::complex<double> value = spectrum[bin++];
        power += weight * (value.real() * value.real() + value.imag() * value.imag());
      }
      result[band * frames + frame] = static_cast<float>(std::log10(std::max(power, 1e-10)));
    }
  }
  const float floor = *std::max_element(result.begin(), result.end()) - 8;
  for (float& value : result) value = (std::max(value, floor) + 4) / 4;
  return result;
}

}  // namespace wick::text
