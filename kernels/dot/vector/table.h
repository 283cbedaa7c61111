#pragma once

#include "kernels/dot/kernel.h"

namespace wick::dot {

/// For FastLoops::kernels.
Span<const Kernel* const> runnable_kernels();

}  // namespace wick::dot
