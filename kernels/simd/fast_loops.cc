#include "kernels/simd/fast_loops.h"

#include <hwy/targets.h>

#include "kernels/dot/vector/table.h"
#include "kernels/simd/families.h"

namespace wick {

const FastLoops* fast_loops() {
  static const bool has_vectors = (hwy::SupportedTargets() & HWY_TARGETS & ~(HWY_EMU128 | HWY_SCALAR)) != 0;
  static const FastLoops loops{simd::best_maps(),   simd::best_copies(),  simd::best_rows(),
                               simd::best_matmul(), simd::best_windows(), dot::runnable_kernels()};
  return has_vectors ? &loops : nullptr;
}

}  // namespace wick
