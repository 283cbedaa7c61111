#pragma once

#include <cstddef>

namespace wick::xnn::test {

struct Allocations {
  size_t count = 0;
  size_t bytes = 0;
};

/// All that this thread has asked of the heap so far.
Allocations allocations();

}  // namespace wick::xnn::test
