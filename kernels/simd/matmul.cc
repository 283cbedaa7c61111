#include "kernels/simd/families.h"

namespace wick::simd {

const FastMatmul* best_matmul() { return nullptr; }

}  // namespace wick::simd
