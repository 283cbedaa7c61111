#pragma once

#include "kernels/linear/convolution_loops.h"

namespace wick::simd {

/// The part of best_matmul() that is compiled apart.
const linear::ConvolutionLoops* best_convolution();

}  // namespace wick::simd
