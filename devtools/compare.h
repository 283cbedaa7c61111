#pragma once

#include <wick/bundle.h>

namespace wick {

/// Its message reads as the rest of a sentence that starts with the value's name.
Status compare_values(const ValueView& actual, const ValueView& expected, const Tolerance& tolerance,
                      Diagnostic& diag);

}  // namespace wick
