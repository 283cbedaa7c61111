#pragma once

#include <cstdlib>
#include <cstring>
#include <memory>

#include <executorch/runtime/core/event_tracer.h>
#include <executorch/runtime/core/result.h>
#include <executorch/runtime/core/span.h>
#include <wick/etdump.h>

namespace executorch::etdump {

struct ETDumpResult {
  void* buf;
  size_t size;
};

/// A wick::EtDump. Without a buffer, it reserves 256 MiB, of which it touches only what it writes.
class ETDumpGen : public runtime::EventTracer {
 public:
  explicit ETDumpGen(runtime::Span<uint8_t> buffer = {})
      : owned_(buffer.empty() ? static_cast<uint8_t*>(std::malloc(kBytes)) : nullptr, std::free),
        dump_(owned_ != nullptr ? runtime::Span<uint8_t>(owned_.get(), kBytes) : buffer,
              wick::steady_clock_ns) {}

  /// The caller frees `buf`, unless it lies in the buffer that the constructor was given.
  ETDumpResult get_etdump_data() {
    char message[256];
    wick::Diagnostic diag(message);
    if (dump_.check_complete(diag) != wick::Status::Ok) ET_LOG(Error, "%s", message);
    const wick::Bytes file = dump_.file();
    if (file.empty()) return {nullptr, 0};
    if (owned_ == nullptr) return {const_cast<uint8_t*>(file.data()), file.size()};
    void* copy = std::malloc(file.size());
    if (copy == nullptr) return {nullptr, 0};
    return {std::memcpy(copy, file.data(), file.size()), file.size()};
  }

  runtime::Result<bool> set_debug_buffer(runtime::Span<uint8_t> buffer) {
    tensors_ = buffer;
    dump_.keep_values(values_, tensors_);
    return true;
  }
  void set_event_tracer_debug_level(runtime::EventTracerDebugLogLevel level) override {
    values_ = static_cast<wick::EtDump::Values>(level);
    dump_.keep_values(values_, tensors_);
  }
  wick::Tracer& wick_tracer() override { return dump_; }

 private:
  static constexpr size_t kBytes = size_t{256} << 20;

  std::unique_ptr<uint8_t, void (*)(void*)> owned_;
  wick::EtDump dump_;
  wick::EtDump::Values values_ = wick::EtDump::Values::None;
  runtime::Span<uint8_t> tensors_;
};

}  // namespace executorch::etdump
