#pragma once

#include "optimizer/lower/micro/schedule.h"

namespace wick::opt {

/// Fuses residuals and runs chains of layers in bands, if that makes the arena smaller by enough to repay the
/// flash for the further steps. The results keep their bits.
void save_memory(Schedule& schedule);

}  // namespace wick::opt
