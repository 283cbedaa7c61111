#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <vector>

namespace wick::test {

/// A heap block of an exact size. Guard bytes surround it, unless AddressSanitizer watches its ends.
class GuardedBlock {
 public:
  explicit GuardedBlock(size_t size = 0) : size_(size), bytes_(size + 2 * kGuardBytes, kGuard) {}

  size_t size() const { return size_; }
  uint8_t* data() { return size_ > 0 ? bytes_.data() + kGuardBytes : nullptr; }
  void fill(uint8_t byte) {
    if (size_ > 0) std::memset(data(), byte, size_);
  }
  bool guards_are_intact() const {
    const auto is_guard = [](uint8_t byte) { return byte == kGuard; };
    return std::all_of(bytes_.begin(), bytes_.begin() + kGuardBytes, is_guard) &&
           std::all_of(bytes_.end() - kGuardBytes, bytes_.end(), is_guard);
  }

 private:
#ifdef __SANITIZE_ADDRESS__
  static constexpr size_t kGuardBytes = 0;
#else
  static constexpr size_t kGuardBytes = 128;
#endif
  static constexpr uint8_t kGuard = 0xFD;

  size_t size_;
  std::vector<uint8_t> bytes_;
};

}  // namespace wick::test
