// Packs buffers with known lifetimes into one arena. It knows nothing of tensors.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace wick::planner {

constexpr uint64_t align_up(uint64_t offset, uint64_t alignment) {
  return (offset + alignment - 1) & ~(alignment - 1);
}

struct Buffer {
  uint64_t size = 0;
  uint32_t alignment = 1;  ///< A power of two.
  /// The first and the last step at which it is live. Buffers that share a step share no byte.
  uint32_t first = 0;
  uint32_t last = 0;
};

struct Plan {
  std::vector<uint64_t> offsets;  ///< One for each buffer.
  uint64_t arena_size = 0;
  /// The most bytes that are live at one step. No plan is smaller, and not always is one this small.
  uint64_t lower_bound = 0;
};

/// The problem is NP-hard, so this tries several strategies and keeps the smallest arena. The same
/// buffers always get the same plan, in about n log n time.
///
/// Empty if the sizes add up to more than 2^62, an alignment is not a power of two, or a buffer ends
/// before it starts.
std::optional<Plan> plan(const std::vector<Buffer>& buffers);

}  // namespace wick::planner
