// Counts the cycles of each layer, for firmware. See docs/firmware.md.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include <wick/span.h>
#include <wick/tracer.h>

namespace wick {

#if defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE == 'M' && __ARM_ARCH_ISA_THUMB == 2
/// The debug unit's cycle counter, which this starts. The M0+ and the M23 have none.
inline uint32_t cortex_m_cycles() {
  const auto word = [](uintptr_t address) -> volatile uint32_t& {
    return *reinterpret_cast<volatile uint32_t*>(address);
  };
  word(0xe000edfc) = word(0xe000edfc) | 1U << 24;  // DEMCR.TRCENA
  word(0xe0001000) = word(0xe0001000) | 1U;        // DWT_CTRL.CYCCNTENA
  return word(0xe0001004);
}
#endif

/// Keeps the counts of the first kCapacity layers of the last run. Give it as MethodConfig::tracer.
template <size_t kCapacity>
class LayerCounts final : public Tracer {
 public:
  struct Layer {
    std::string_view name;
    uint32_t count = 0;
  };

  /// `counter` counts up, and may wrap around, but not twice within one layer.
  explicit LayerCounts(uint32_t (*counter)()) : counter_(counter) {}

  Span<const Layer> layers() const { return {layers_, kept_}; }
  /// Of the whole run, with any layers that there was no room for.
  uint64_t total() const { return total_; }

  uint64_t now() override { return now_ += static_cast<uint32_t>(counter_() - static_cast<uint32_t>(now_)); }
  void record(const TraceEvent& event) override {
    const uint64_t count = event.end_ns - event.start_ns;
    if (event.type == TraceEvent::Type::Kernel && next_ < kCapacity)
      layers_[next_++] = {event.name, static_cast<uint32_t>(count)};
    if (event.type != TraceEvent::Type::Run) return;
    total_ = count;
    kept_ = next_;
    next_ = 0;
  }

 private:
  uint32_t (*counter_)();
  uint64_t now_ = 0;
  uint64_t total_ = 0;
  size_t next_ = 0;
  size_t kept_ = 0;
  Layer layers_[kCapacity];
};

}  // namespace wick
