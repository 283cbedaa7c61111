// Values between C and C++. Each borrows from the other.
#pragma once

#include <wick/view.h>
#include <wick/wick.h>

#include "runtime/message.h"

namespace wick::c {

/// Their messages go on from what the value is, as in "input 1 ".
Status read_tensor(const wick_tensor& tensor, TensorView& view, Diagnostic& diag);
Status read_value(const wick_value& value, ValueView& view, Diagnostic& diag);

/// `view` must stay where it is, as the sizes lie in it. A string must end with a zero, as those of a file
/// do.
wick_value value_of(const ValueView& view, const char* name);

}  // namespace wick::c
