// The rows that are written with Highway. Each is defined for every target that is compiled.
#pragma once

#include <hwy/detect_targets.h>

#include "kernels/dot/kernel.h"

namespace wick::simd {

namespace N_AVX3 {  // NOLINT(readability-identifier-naming): Highway's name.
extern const dot::Kernel kFloat32, kFloat16, kBFloat16, kInt8, kInt4, kInt8Vnni, kInt4Vnni;
}  // namespace N_AVX3

namespace N_AVX2 {  // NOLINT(readability-identifier-naming)
extern const dot::Kernel kFloat32, kFloat16, kBFloat16, kInt8, kInt4, kInt8Vnni, kInt4Vnni;
}  // namespace N_AVX2

namespace N_NEON_WITHOUT_AES {  // NOLINT(readability-identifier-naming)
extern const dot::Kernel kFloat32, kFloat16, kBFloat16, kInt8, kInt4;
extern const dot::Kernel kInt8DotProduct, kInt4DotProduct, kInt8I8mm, kInt4I8mm;
}  // namespace N_NEON_WITHOUT_AES

}  // namespace wick::simd
