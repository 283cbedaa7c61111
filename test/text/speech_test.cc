#include <cmath>
#include <cstring>

#include "test/support/fixtures.h"
#include "test/text/helpers.h"
#include "text/speech/log_mel.h"
#include "text/speech/recording.h"

namespace wick::text {
namespace {

std::string expected(const char* key) {
  return std::string(read_json(fixture("whisper.json")).root()[key].string());
}

Transcriber start_whisper(const std::string& model = "whisper.pte", const std::string& language = "") {
  TranscriberOptions options;
  options.language = language;
  options.threads = 1;
  return ok(
      Transcriber::start(ok(Model::load(fixture(model))), ok(Tokenizer::load(fixture("whisper"))), options));
}

// The sound of tones.wav, which lasts 1.9 seconds.
double tones_at(double time) {
  const double hertz[] = {300, 2000, 2000};
  const auto tone = static_cast<int>(std::floor((time - 0.1) / 0.6));
  const double since = time - 0.1 - tone * 0.6;
  if (tone < 0 || tone > 2 || since > 0.4) return 0;
  return 0.5 * std::sin(2 * M_PI * hertz[tone] * since) * std::sin(M_PI * since / 0.4);
}

struct WavFormat {
  uint32_t rate = 16'000;
  uint32_t channels = 1;
  uint32_t bits = 16;
  bool is_float = false;
  bool is_extensible = false;
};

// The first channel also has a tone of 11 kHz, if the rate allows, which resampling must take out.
test::Buffer wav_of(const WavFormat& format, size_t* data_start = nullptr) {
  test::Buffer bytes;
  const auto put = [&](uint64_t value, uint32_t size) {
    for (uint32_t i = 0; i < size; ++i) bytes.push_back(static_cast<uint8_t>(value >> (8 * i)));
  };
  const auto tag = [&](std::string_view name, uint32_t size) {
    bytes.insert(bytes.end(), name.begin(), name.end());
    put(size, 4);
  };
  const uint32_t frames = format.rate * 19 / 10;
  const uint32_t block = format.channels * format.bits / 8;
  const uint32_t encoding = format.is_float ? 3 : 1;
  tag("RIFF", frames * block + (format.is_extensible ? 72 : 48));
  tag("WAVEJUNK", 3);
  put(0, 4);
  tag("fmt ", format.is_extensible ? 40 : 16);
  put((format.is_extensible ? 0xfffe : encoding) | format.channels << 16, 4);
  put(format.rate | uint64_t{format.rate} * block << 32, 8);
  put(block | format.bits << 16, 4);
  if (format.is_extensible) {
    put(22 | format.bits << 16, 8);
    put(0x0010'0000'0000'0000U | encoding, 8);
    put(0x719b'3800'aa00'0080, 8);
  }
  tag("data", frames * block);
  if (data_start != nullptr) *data_start = bytes.size();
  for (uint32_t i = 0; i < frames * format.channels; ++i) {
    const uint32_t frame = i / format.channels;
    const double time = static_cast<double>(frame) / format.rate;
    const bool whistles = format.rate > 22'000 && i % format.channels == 0;
    const auto sample = static_cast<float>(
        tones_at(time) +
        (whistles ? 0.3 * std::sin(2 * M_PI * 11'000 * time) * std::sin(M_PI * time / 1.9) : 0));
    uint32_t word = 0;
    std::memcpy(&word, &sample, sizeof(word));
    put(format.is_float ? word : std::llround(std::ldexp(sample, static_cast<int>(format.bits) - 1)),
        format.bits / 8);
  }
  return bytes;
}

std::string rest_of(Transcriber& whisper) {
  std::string text;
  while (const std::optional<Segment> segment = ok(whisper.next())) text += segment->text;
  return text;
}

TEST(Speech, FeaturesAreThoseOfTransformers) {
  const OwnedTensor noise = test::load_npy(fixture("cases/noise.npy"));
  for (const char* name : {"cases/noise_mel_80.npy", "cases/noise_mel_128.npy"}) {
    const OwnedTensor wanted = test::load_npy(fixture(name));
    const Shape shape = wanted.view().shape();
    const Span<const float> values = wanted.view().elements<float>();
    EXPECT_THAT(
        log_mel(noise.view().elements<float>(), shape[0], shape[1]),
        ::testing::Pointwise(::testing::FloatNear(1e-4F), std::vector<float>(values.begin(), values.end())));
  }
}

TEST(Speech, BothExportsGiveTransformersTranscript) {
  for (const char* model : {"whisper.pte", "whisper_optimum.pte"}) {
    EXPECT_EQ(ok(start_whisper(model).transcribe(fixture("tones.wav"))), expected("detected")) << model;
    EXPECT_EQ(ok(start_whisper(model, "de").transcribe(fixture("tones.wav"))), expected("de")) << model;
  }
}

TEST(Speech, EveryFormatGivesTheSameSound) {
  for (const WavFormat& format : {WavFormat{},
                                  {8000, 1, 16},
                                  {44'100, 2, 16},
                                  {48'000, 2, 32, true},
                                  {22'051, 1, 24},
                                  {96'000, 3, 32, false, true},
                                  {16'000, 2, 32, true, true}}) {
    Recording recording(sound_of_wav(wav_of(format)));
    const Span<const float> samples = recording.next_window(32'000);
    ASSERT_NEAR(samples.size(), 30'400, 1) << format.rate;
    double worst = 0;
    for (size_t i = 0; i < samples.size(); ++i) {
      worst = std::max(worst, std::abs(samples[i] - tones_at(static_cast<double>(i) / 16'000)));
    }
    EXPECT_LT(worst, 1e-3) << format.rate;
  }
}

TEST(Speech, ALongRecordingIsCutInItsPauses) {
  std::vector<float> samples;
  std::string wanted;
  for (int round = 0; round < 5; ++round) {
    for (int i = 0; i < 30'400; ++i) samples.push_back(static_cast<float>(tones_at(i / 16'000.0)));
    wanted += (round > 0 ? " " : "") + expected("detected");
  }
  samples.resize(samples.size() + 80'000);
  Transcriber whisper = start_whisper();
  ok(whisper.open_samples(samples, 16'000));
  std::string text;
  double end = 0;
  while (const std::optional<Segment> segment = ok(whisper.next())) {
    EXPECT_EQ(segment->start, end);
    EXPECT_EQ(segment->duration, 14.5);
    end = segment->end;
    EXPECT_EQ(samples[std::min(samples.size() - 1, static_cast<size_t>(end * 16'000))], 0) << end;
    text += segment->text;
  }
  EXPECT_EQ(end, 14.5);
  EXPECT_EQ(text, wanted);
}

TEST(Speech, ReadsWhatARecorderWroteToAPipe) {
  Transcriber whisper = start_whisper();
  for (const uint32_t size : {0xffff'ffffU, 0x7fff'f000U, 0x8000'0000U}) {
    size_t start = 0;
    test::Buffer wav = wav_of({}, &start);
    std::memcpy(&wav[start - 4], &size, sizeof(size));
    ok(whisper.open_wav(wav));
    EXPECT_EQ(rest_of(whisper), expected("detected"));
  }
}

TEST(Speech, IgnoresALargeChunkAfterTheSound) {
  test::Buffer wav = wav_of({});
  wav.insert(wav.end(), {'L', 'I', 'S', 'T', 0, 0x20, 0, 0});
  wav.resize(wav.size() + 0x2000, 0x55);
  Transcriber whisper = start_whisper();
  ok(whisper.open_wav(wav));
  EXPECT_EQ(rest_of(whisper), expected("detected"));
}

TEST(Speech, RefusesDamagedRecordings) {
  Transcriber whisper = start_whisper();
  size_t start = 0;
  const test::Buffer wav = wav_of({16'000, 1, 32, true}, &start);
  const auto with = [&](size_t at, uint32_t value) {
    test::Buffer changed = wav;
    std::memcpy(&changed[at], &value, sizeof(value));
    return whisper.open_wav(changed);
  };
  for (size_t size = 0; size < start; ++size) {
    expect_error(whisper.open_wav({wav.data(), size}), Status::InvalidProgram, "not a WAV file");
  }
  expect_error(whisper.open_wav({wav.data(), start + 400}), Status::InvalidProgram,
               "has 400 of its 121600 bytes");
  expect_error(with(start - 4, 0), Status::InvalidProgram, "not finished");
  expect_error(with(start - 4, 40'000), Status::InvalidProgram, "counts 40000 bytes of samples, but 121600");
  expect_error(with(start - 12, 8 | 32 << 16), Status::Unsupported, "frames of 8 bytes");
  expect_error(with(start + 8, 0x7fc0'0000), Status::InvalidArgument, "sample 2 of the recording is nan");
  expect_error(with(start - 20, 7), Status::InvalidArgument, "a rate of 7 Hz");
  expect_error(with(start - 24, 0x1'0055), Status::Unsupported, "encoding 85");
  expect_error(whisper.open("test"), Status::IoError, "not a regular file");
  expect_error(whisper.open_samples(std::vector<float>{32767}, 16'000), Status::InvalidArgument,
               "between -1 and 1");
  expect_error(whisper.open_samples(std::vector<float>(3), 16'000, 2), Status::InvalidArgument,
               "do not divide");
  EXPECT_EQ(rest_of(whisper), "");
}

TEST(Speech, CancelEndsOnlyThisRecording) {
  Transcriber whisper = start_whisper();
  ok(whisper.open(fixture("tones.wav")));
  whisper.cancel();
  expect_error(whisper.next(), Status::Cancelled, "cancelled");
  EXPECT_EQ(ok(whisper.transcribe(fixture("tones.wav"))), expected("detected"));
}

TEST(Speech, RefusesWhatIsNotWhisper) {
  const Model model = ok(Model::load(fixture("whisper.pte")));
  const Tokenizer tokenizer = ok(Tokenizer::load(fixture("whisper")));
  TranscriberOptions options;
  options.language = "xx";
  expect_error(Transcriber::start(model, tokenizer, options), Status::InvalidArgument, "the language 'xx'");
  expect_error(Transcriber::start(ok(Model::load(fixture("chat.pte"))), tokenizer), Status::Unsupported,
               "'encoder'");
  expect_error(Transcriber::start(model, ok(Tokenizer::load(fixture("chat")))), Status::NotFound,
               "generation_config.json");
}

}  // namespace
}  // namespace wick::text
