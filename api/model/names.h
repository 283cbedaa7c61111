// The names of inputs and outputs, from the specs of Python's pytrees that the exporter stores.
#pragma once

#include <wick/model.h>

#include "runtime/message.h"

namespace wick {

/// All are empty if the file has no spec, or one that does not fit the method.
Names input_names_of(MethodInfo method);
Names output_names_of(MethodInfo method);

/// For each position, which of the given values belongs there. `given[i].name` may be empty. There are as
/// many positions as names.
Status arrange(const Names& names, Span<const NamedInput> given, Span<size_t> sources, Diagnostic& diag);

}  // namespace wick
