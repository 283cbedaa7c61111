#pragma once

#include <cstddef>

namespace wick::xnn::test {

struct Allocations {
  size_t count = 0;
  size_t bytes = 0;
};

/// All that this thread has asked of the heap so far.
Allocations allocations();

/// While it lasts, this thread cannot have an aligned block of more than `bytes`.
struct AlignedLimit {
  explicit AlignedLimit(size_t bytes);
  ~AlignedLimit();
};

}  // namespace wick::xnn::test
