#pragma once

#include <wick/program.h>

namespace wick {

/// Checks all that FlatBuffers' verifier cannot: every index, size, offset and enum of every method.
/// The rest of the runtime then reads the program without checks. It also holds the counts to `limits`, each
/// before the work that it stands for.
Status verify_program(const Program& program, const Limits& limits, Diagnostic& diag);

Status check_index(const char* what, int64_t index, size_t count, Diagnostic& diag);

/// Checks that `address` suits an element of this dtype.
Status check_alignment(uint64_t address, DType dtype, Diagnostic& diag);

}  // namespace wick
