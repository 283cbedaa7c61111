#pragma once

#include "kernels/layers/loops.h"

namespace wick::simd {

dot::CurveLoop best_curves();
const layers::WinogradLoops* best_winograd();
const layers::LayerLoops* best_layer_loops();

}  // namespace wick::simd
