#include "kernels/simd/families.h"

namespace wick::simd {

const FastCopies* best_copies() { return nullptr; }

}  // namespace wick::simd
