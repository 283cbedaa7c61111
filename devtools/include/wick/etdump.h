#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

#include <wick/export.h>
#include <wick/span.h>
#include <wick/status.h>
#include <wick/tracer.h>

namespace wick {

/// A clock for a host. Firmware brings its own.
inline uint64_t steady_clock_ns() {
  const std::chrono::nanoseconds time = std::chrono::steady_clock::now().time_since_epoch();
  return static_cast<uint64_t>(time.count());
}

namespace detail {
struct FlatBufferState {
  Span<uint8_t> memory;
  uint32_t written = 0;  // Bytes, at the end of the memory.
  uint32_t stacked = 0;  // References, at its start.
  uint32_t vtables[24] = {};
};
}  // namespace detail

/// Records loads and runs as an ETDump, which ExecuTorch's Inspector reads. It uses no heap.
///
///     wick::EtDump dump(memory, wick::steady_clock_ns);
///     options.tracer = &dump;
///     options.optimize = false;  // An ETRecord knows only the instructions that were exported.
///     ...
///     save("model.etdp", dump.file());
///     if (dump.check_complete(diag) != wick::Status::Ok) report(diag.message());
///
/// Ownership: borrows its buffers.
/// Threads: it takes one load or run at a time, so Modules that run in parallel need one each.
class WICK_API EtDump final : public Tracer {
 public:
  enum class Values : uint8_t {
    None,
    Outputs,  ///< Of each run.
    All,      ///< Also each kernel's results, and each delegate's inputs and outputs.
  };

  /// A kernel's call takes about 160 bytes of `buffer`. `clock` is as Tracer::now().
  EtDump(Span<uint8_t> buffer, uint64_t (*clock)());
  EtDump(const EtDump&) = delete;
  EtDump& operator=(const EtDump&) = delete;

  /// Call it before the first run. The elements of tensors go to `tensor_buffer`, in C order.
  void keep_values(Values values, Span<uint8_t> tensor_buffer);
  /// Marks the runs that follow as that case of a bundled program, or with -1 as none.
  void set_bundled_case(int32_t index);

  /// The .etdp file so far, valid until the next load or run. If the buffer has filled up, it is a sound
  /// file of the events until then; or empty, if the buffer is too small for any.
  Bytes file();
  /// The Inspector's "debug buffer".
  Bytes tensor_file() const { return {tensor_buffer_.data(), tensor_bytes_}; }
  /// Fails with OutOfMemory if something was left out because a buffer was full.
  Status check_complete(Diagnostic& diag) const;

  uint64_t now() override { return clock_(); }
  void record(const TraceEvent& event) override;
  void record_value(const TraceEvent& event, Role role, const ValueView& value) override;

 private:
  class Writer;
  void close_block();

  detail::FlatBufferState state_;
  uint64_t (*clock_)();
  uint32_t block_count_ = 0;           // They lie at the bottom of the stack, under the open block's events.
  const char* ended_block_ = nullptr;  // The open block's name, once nothing but values can follow.
  int32_t bundled_case_ = -1;
  uint64_t lost_events_ = 0;

  Values values_ = Values::None;
  Span<uint8_t> tensor_buffer_;
  size_t tensor_bytes_ = 0;
  uint64_t tensor_bytes_needed_ = 0;
};

}  // namespace wick
