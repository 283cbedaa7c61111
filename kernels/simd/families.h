// Each family's file compiles its loops for every target, and picks the table for the CPU at hand.
#pragma once

#include "kernels/core/fast_loops.h"

namespace wick::simd {

const FastMaps* best_maps();
const FastCopies* best_copies();
const FastRows* best_rows();
const FastMatmul* best_matmul();
const FastWindows* best_windows();

}  // namespace wick::simd
