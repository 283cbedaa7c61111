// Loads any bytes as a data file, and gives it to the fixtures whose weights are external.
#include "test/fuzz/support/finding.h"
#include "test/fuzz/support/fixture_program.h"
#include "test/fuzz/support/mutate.h"
#include "test/fuzz/support/sandbox.h"

using namespace wick;
using namespace wick::fuzz;

// NOLINTBEGIN(readability-identifier-naming): libFuzzer calls them.
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t capacity, unsigned seed) {
  Dice dice(seed);
  return mutate_words(data, size, capacity, dice);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const FixtureProgram fixtures[] = {FixtureProgram("external_weights_portable.pte"),
                                            FixtureProgram("external_weights_xnnpack.pte")};
  char message[512];
  Diagnostic diag(message);
  DataFile file;
  const Status status = explained(file.load({data, size}, diag), diag);
  if (status != Status::Ok) return 0;

  for (const FixtureProgram& fixture : fixtures) {
    Sandbox sandbox;
    if (sandbox.load(fixture.program(), fixture.program().method(0), {&file, 1}) != Status::Ok) continue;
    const Status ran = sandbox.run();
    require(ran == Status::Ok, "weights that are accepted run", sandbox.message());
  }
  return 0;
}
// NOLINTEND(readability-identifier-naming)
