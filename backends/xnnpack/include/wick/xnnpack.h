#pragma once

#include <wick/export.h>

namespace wick {

struct Backend;

/// Runs the parts of a program that were delegated to XNNPACK. List it in MethodConfig::backends.
///
/// Ownership: its state is on the heap, and belongs to the Method that uses it.
/// Threads: methods share nothing through it, so they may run concurrently.
WICK_API const Backend& xnnpack_backend();

}  // namespace wick
