// The driver of the int8 rows' depthwise loops.
#pragma once

#include "kernels/dot/driver.h"

namespace wick::dot {

/// For a layer whose weights pack_depthwise() has packed. Its members are as a Layer's.
class IntegerDepthwise {
 public:
  explicit IntegerDepthwise(const Layer& layer);

  uint64_t scratch_bytes() const { return sum_bytes() + quad_bytes(); }
  void run(const Context& ctx, const void* input, void* result, const ThreadScratch& scratch) const;

 private:
  size_t sum_bytes() const;
  uint64_t quad_bytes() const;
  void run_band(const uint8_t* image, size_t first_line, size_t channel, uint8_t* out,
                uint8_t* scratch) const;

  const Layer& layer_;
  size_t strip_;
  size_t width_, height_;  // Of an area whose sums stay in the first-level cache.
  size_t band_;            // The lines of one task.
};

}  // namespace wick::dot
