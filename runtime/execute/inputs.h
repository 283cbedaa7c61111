#pragma once

#include <wick/view.h>

#include "runtime/value.h"

namespace wick {

/// Checks a caller's value against an input slot, and puts it there. A message reads as the rest of
/// a sentence that starts with the input's name. `buffer` is for an unplanned tensor, and may be empty.
Status bind_input(const ValueView& given, const ValueInfo& info, Span<uint8_t> buffer, Value& slot,
                  Diagnostic& diag);

/// The checks of bind_input() that need only what the method declares.
Status check_input(const ValueView& given, const ValueInfo& info, Diagnostic& diag);
/// The same for an input that is declared as a tensor, as all those of a compiled method are.
Status check_tensor_input(const ValueView& given, const ValueInfo& info, Diagnostic& diag);

}  // namespace wick
