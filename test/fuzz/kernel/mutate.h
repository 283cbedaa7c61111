#pragma once

#include <cstdint>

#include "test/fuzz/kernel/trial.h"

namespace wick::fuzz {

/// Changes one setting or argument, or one size or dtype wherever it occurs, so that the arguments
/// mostly still fit one another.
void mutate(Trial& trial, uint32_t seed);

}  // namespace wick::fuzz
