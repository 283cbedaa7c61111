#pragma once

#include "kernels/linear/loops.h"

namespace wick::linear {

/// Without fast loops, a host takes a microcontroller's blocks too. A call then needs the same scratch on
/// every target, which is how `wick embed` can size it. Whatever sets a size of scratch must ask here.
inline bool has_small_blocks(const Context& ctx) { return kSmallBlocks || ctx.fast_loops() == nullptr; }

}  // namespace wick::linear
