#pragma once

#include "runtime/execute/method_state.h"

namespace wick {

/// The contents of a slot that is not a tensor. Strings and lists borrow from the program.
Value literal_of(const fb::Value& value);

/// Refuses the kinds of tensor that the format has and wick does not.
Status check_supported(const fb::Tensor& tensor, Diagnostic& diag);

/// Builds the slots and the tensors, and fills the arenas with the initial state.
Status load_values(MethodState& state, const Program& program, NamedData& named_data, Diagnostic& diag);

/// Gives each slot that can be assigned its first value again. A run that stops inside a loop leaves
/// the loop's counter behind.
void restore_slots(MethodState& state);

}  // namespace wick
