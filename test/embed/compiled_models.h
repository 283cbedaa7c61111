// The fixtures that `wick embed` compiles. It needs no heap, so firmware runs them too.
#pragma once

#include <wick/embedded.h>

namespace wick::test {

struct CompiledModel {
  const char* name;
  const CompiledSpec* spec;
  size_t arena_bytes;
};

Span<const CompiledModel> compiled_models();

}  // namespace wick::test
