#pragma once

#include "kernels/fused/loops.h"

namespace wick::simd {

using PanelLoop = void (*)(const fused::PanelProduct&);

PanelLoop best_panel_product();
const fused::WinogradLoops* best_winograd();
const fused::NibbleLoops* best_nibbles();
const fused::NibbleLoops* best_nibble_tiles();
const fused::FusedLoops* best_fused();

}  // namespace wick::simd
