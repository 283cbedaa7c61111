// Loads any bytes as a program, and runs its methods as they are: at their bounds, and then below them.
#include "test/fuzz/support/finding.h"
#include "test/fuzz/support/mutate.h"
#include "test/fuzz/support/sandbox.h"

using namespace wick;
using namespace wick::fuzz;

// NOLINTBEGIN(readability-identifier-naming): libFuzzer calls them.
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t capacity, unsigned seed) {
  Dice dice(seed);
  return mutate_program(data, size, capacity, dice);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  char message[512];
  Diagnostic diag(message);
  Program program;
  if (explained(program.load({data, size}, diag), diag) != Status::Ok) return 0;

  Dice dice({data, size});
  for (size_t i = 0; i < program.method_count(); ++i) {
    Sandbox sandbox;
    if (sandbox.load(program, program.method(i)) != Status::Ok) continue;
    // A method must stay usable, whatever the first run has left in it.
    (void)sandbox.run();
    (void)sandbox.run(&dice);
  }
  return 0;
}
// NOLINTEND(readability-identifier-naming)
