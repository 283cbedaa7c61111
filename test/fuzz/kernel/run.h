#pragma once

#include "test/fuzz/kernel/trial.h"

namespace wick::fuzz {

/// Makes the call as a method would. Returns whether it got past the prepare step.
bool run(Trial trial);

}  // namespace wick::fuzz
