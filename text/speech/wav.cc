// WAV files, read by miniaudio's copy of dr_wav. It is static here, so an app may have a miniaudio of its
// own.
#define MA_API static
#define MA_NO_DEVICE_IO
#define MA_NO_ENCODING
#define MA_NO_ENGINE
#define MA_NO_FLAC
#define MA_NO_GENERATION
#define MA_NO_MP3
#define MA_NO_NODE_GRAPH
#define MA_NO_RESOURCE_MANAGER
#define MA_NO_RUNTIME_LINKING
#define MA_NO_THREADING
#define MINIAUDIO_IMPLEMENTATION
#include <miniaudio.h>
#include <unistd.h>

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "text/speech/sound.h"
#include "text/support/failure.h"
#include "text/support/file.h"
#include "text/support/utf8.h"

namespace wick::text {
namespace {

constexpr char kConvert[] = ".\nConvert it, as with `ffmpeg -i INPUT -c:a pcm_s16le talk.wav`.";

class Wav : public Sound {
 public:
  explicit Wav(const std::string& path) : name_(shown(path)), file_(path), size_(file_->size) { open(); }
  explicit Wav(Bytes wav) : name_("the recording"), memory_(wav.begin(), wav.end()), size_(wav.size()) {
    open();
  }

  void read(size_t count, float* samples) override {
    if (ma_dr_wav_read_pcm_frames_f32(&wav_, count, samples) == count) return;
    fail(Status::IoError, "cannot read ", name_, ".\nCheck that nothing else is writing it.");
  }

 private:
  static size_t read_bytes(void* self, void* bytes, size_t count) {
    Wav& wav = *static_cast<Wav*>(self);
    count = static_cast<size_t>(std::min<uint64_t>(count, wav.size_ - wav.at_));
    if (wav.file_) {
      const ssize_t got = pread(fileno(wav.file_->stream.get()), bytes, count, static_cast<off_t>(wav.at_));
      count = got < 0 ? 0 : static_cast<size_t>(got);
    } else {
      std::copy_n(wav.memory_.data() + wav.at_, count, static_cast<uint8_t*>(bytes));
    }
    wav.at_ += count;
    return count;
  }

  // Refusing to go past the end stops the library early in a chunk that claims to be huge.
  static ma_bool32 seek(void* self, int offset, ma_dr_wav_seek_origin origin) {
    Wav& wav = *static_cast<Wav*>(self);
    const uint64_t target =
        (origin == ma_dr_wav_seek_origin_start ? 0 : wav.at_) + static_cast<uint64_t>(offset);
    if (target > wav.size_) return MA_FALSE;
    wav.at_ = target;
    return MA_TRUE;
  }

  // Without metadata the library allocates nothing, so there is nothing to close.
  void open_header() {
    at_ = 0;
    if (ma_dr_wav_init(&wav_, read_bytes, seek, this, nullptr) == MA_FALSE) {
      fail(Status::InvalidProgram, name_, " is not a WAV file, or its header is damaged", kConvert);
    }
  }

  void check_encoding() const {
    const int format = wav_.translatedFormatTag;
    const int bits = wav_.bitsPerSample;
    const bool is_known =
        (format == MA_DR_WAVE_FORMAT_PCM && bits % 8 == 0 && bits <= 32) ||
        (format == MA_DR_WAVE_FORMAT_IEEE_FLOAT && (bits == 32 || bits == 64)) ||
        ((format == MA_DR_WAVE_FORMAT_ALAW || format == MA_DR_WAVE_FORMAT_MULAW) && bits == 8);
    if (!is_known) {
      fail(Status::Unsupported, name_, " has WAV encoding ", format, " with ", bits,
           " bits, and wick reads PCM, float, A-law and mu-law", kConvert);
    }
    // Recorders disagree on which end of such a slot is the padding.
    if (wav_.fmt.blockAlign > wav_.channels * bits / 8) {
      fail(Status::Unsupported, name_, " has frames of ", wav_.fmt.blockAlign,
           " bytes, but their samples take ", wav_.channels * bits / 8,
           ", so its header does not say where those lie", kConvert);
    }
  }

  // Whether a chunk or a tag starts here, and not more sound.
  bool has_metadata_at(uint64_t offset) {
    uint8_t head[8] = {};
    const uint64_t before = std::exchange(at_, offset);
    read_bytes(this, head, sizeof(head));
    at_ = before;
    const std::string_view name(reinterpret_cast<const char*>(head), 4);
    return starts_with(name, "ID3") || starts_with(name, "TAG") ||
           (std::all_of(name.begin(), name.end(),
                        [](char letter) { return letter >= ' ' && letter <= '~'; }) &&
            ma_dr_wav_bytes_to_u32(head + 4) <= size_ - offset);
  }

  void count_frames() {
    // A recorder that writes to a pipe cannot go back to its header, and leaves a size near 2 or 4 GiB there.
    const uint64_t declared = wav_.dataChunkDataSize;
    const bool is_placeholder = (declared | 0x800f'ffff) == 0xffff'ffff || declared == 0x8000'0000;
    const uint64_t present = size_ - wav_.dataChunkDataPos;
    if (declared > present && !is_placeholder) {
      fail(Status::InvalidProgram, name_, " is cut short: it has ", present, " of its ", declared,
           " bytes of samples.\nCopy it again, or save what is left with `ffmpeg -i INPUT talk.wav`.");
    }
    // A recorder that was stopped may have counted only the first samples. Less than this is padding.
    constexpr uint64_t kMostPadding = 4096;
    const uint64_t end = wav_.dataChunkDataPos + declared;
    const bool goes_on = present > declared && present - declared > kMostPadding && !has_metadata_at(end) &&
                         !has_metadata_at(end + declared % 2);
    if (goes_on || (declared == 0 && present > 0)) {
      fail(Status::InvalidProgram, name_, " was not finished: its header counts ", declared,
           " bytes of samples, but ", present,
           " follow.\nSave it again, as with `ffmpeg -ignore_length 1 -i INPUT talk.wav`.");
    }
    frames = std::min(declared, present) / (uint64_t{channels} * (wav_.bitsPerSample / 8U));
  }

  void open() {
    open_header();
    check_encoding();
    rate = wav_.sampleRate;
    channels = wav_.channels;
    check_format(rate, channels, name_);
    count_frames();
    if (wav_.translatedFormatTag != MA_DR_WAVE_FORMAT_IEEE_FLOAT) return;

    constexpr uint64_t kBlock = 4096;
    std::vector<float> samples(kBlock * channels);
    for (uint64_t done = 0; done < frames; done += kBlock) {
      const auto count = static_cast<size_t>(std::min(kBlock, frames - done));
      read(count, samples.data());
      check_samples({samples.data(), count * channels}, done * channels, name_);
    }
    open_header();
  }

  std::string name_;
  std::optional<File> file_;
  std::vector<uint8_t> memory_;
  uint64_t size_;
  uint64_t at_ = 0;
  ma_dr_wav wav_ = {};
};

}  // namespace

std::unique_ptr<Sound> sound_of_file(const std::string& path) { return std::make_unique<Wav>(path); }
std::unique_ptr<Sound> sound_of_wav(Bytes wav) { return std::make_unique<Wav>(wav); }

}  // namespace wick::text
