#pragma once

#include "optimizer/lower/micro/schedule.h"

namespace wick::opt {

/// Moves each sum into the convolution or linear layer just before it, if that makes one of its operands for
/// it alone. That operand then never exists whole, and the result can be written over the other. The bits
/// stay the same.
void fuse_residuals(Schedule& schedule);

}  // namespace wick::opt
