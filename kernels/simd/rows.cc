#include "kernels/simd/families.h"

namespace wick::simd {

const FastRows* best_rows() { return nullptr; }

}  // namespace wick::simd
