// Loads any bytes as a bundle, and tries its cases. They run on a sound program: damaged ones are the
// pte fuzzer's job.
#include <wick/bundle.h>

#include "test/fuzz/support/finding.h"
#include "test/fuzz/support/fixture_program.h"
#include "test/fuzz/support/mutate.h"
#include "test/fuzz/support/sandbox.h"

using namespace wick;
using namespace wick::fuzz;

namespace {

Method& sound_method() {
  static const FixtureProgram fixture("mlp_portable.pte");
  static Sandbox sandbox;
  if (!sandbox.method().is_loaded())
    require(sandbox.load(fixture.program(), fixture.program().method(0)) == Status::Ok, "the fixtures load");
  return sandbox.method();
}

// The same shape and dtype in C order and with other bytes, so that the two are compared element by element.
ValueView unlike(const ValueView& value, Blocks& blocks) {
  if (value.kind() != Kind::Tensor) return 1;
  return TensorView(value.tensor().dtype(), blocks.zeros(value.tensor().nbytes()).data(),
                    value.tensor().shape());
}

void try_case(const TestCase& test_case, Diagnostic& diag) {
  for (size_t i = 0; i < test_case.input_count(); ++i) require_readable(test_case.input(i));
  Blocks blocks;
  std::vector<ValueView> expected;
  std::vector<ValueView> others;
  for (size_t i = 0; i < test_case.output_count(); ++i) {
    require_readable(expected.emplace_back(test_case.expected_output(i)));
    others.push_back(unlike(expected.back(), blocks));
  }
  const Status status = test_case.check_outputs(expected, {}, diag);
  require(expected.empty() || status == Status::Ok, "the expected outputs match themselves", diag.message());
  (void)test_case.check_outputs(others, {}, diag);
  (void)test_case.run(sound_method(), {}, diag);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): libFuzzer calls them.
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t capacity, unsigned seed) {
  Dice dice(seed);
  return mutate_words(data, size, capacity, dice);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  char message[512];
  Diagnostic diag(message);
  Bundle bundle;
  const Status status = explained(bundle.load({data, size}, diag), diag);
  if (status != Status::Ok) return 0;

  const Bytes program = bundle.program();
  require(program.begin() >= data && program.end() <= data + size, "the program lies in the bundle");
  for (size_t i = 0; i < bundle.suite_count(); ++i) {
    const TestSuite suite = bundle.suite(i);
    require_readable(suite.method_name());
    for (size_t j = 0; j < suite.case_count(); ++j) try_case(suite.test_case(j), diag);
  }
  return 0;
}
// NOLINTEND(readability-identifier-naming)
