// Checks embedded sizes against what loading and running really take. It needs no heap, so firmware runs it
// too.
#pragma once

#include <wick/embedded.h>

namespace wick::test {

struct EmbeddedFixture {
  const char* name;
  MethodSpec spec;
  size_t arena_bytes;
  Bytes data_file;
};

Span<const EmbeddedFixture> embedded_fixtures();

/// Fails unless the sizes are enough for a run at the largest shapes, and every byte of them is needed.
Status check_exact_sizes(const EmbeddedFixture& fixture, Diagnostic& diag);

}  // namespace wick::test
