#include "kernels/simd/families.h"

namespace wick::simd {

const FastWindows* best_windows() { return nullptr; }

}  // namespace wick::simd
