// Classifies handwritten digits on a Cortex-M4, from flash, and checks the results against PyTorch's.
#include <algorithm>

#include <wick/bundle.h>

#include "examples/firmware/board.h"
#include "wick_cases.h"
#include "wick_digits.h"

namespace {

namespace forward = wick_digits::method_forward;
using board::print_line;
using wick::Status;

forward::Memory memory;

Status classify(wick::Method& method, const wick::ValueView& image, size_t& digit, wick::Diagnostic& diag) {
  if (const Status status = method.set_input(0, image, diag); status != Status::Ok) return status;
  if (const Status status = method.execute(diag); status != Status::Ok) return status;
  const wick::Span<const float> scores = method.output(0).tensor().elements<float>();
  digit = static_cast<size_t>(std::max_element(scores.begin(), scores.end()) - scores.begin());
  return Status::Ok;
}

bool self_test(wick::Method& method, wick::Diagnostic& diag) {
  wick::Bundle bundle;
  if (bundle.load(wick_cases::kFile, diag) != Status::Ok) return false;
  const wick::TestSuite suite = bundle.suite(0);
  for (size_t i = 0; i < suite.case_count(); ++i) {
    const wick::TestCase test = suite.test_case(i);
    size_t digit = 0;
    if (classify(method, test.input(0), digit, diag) != Status::Ok) return false;
    const wick::ValueView outputs[] = {method.output(0)};
    if (test.check_outputs(outputs, {0, TOLERANCE}, diag) != Status::Ok) return false;
    print_line("image ", i, " is a ", digit, ", with PyTorch's probabilities");
  }
  return true;
}

// A mistake gets a message, and the method stays usable.
bool show_an_error(wick::Method& method, wick::Diagnostic& diag) {
  static constexpr float kPixels[9 * 8] = {};
  if (method.set_input(0, wick::TensorView(kPixels, {1, 1, 9, 8}), diag) == Status::Ok) return false;
  print_line("a wrong input is refused: ", diag.message());
  return true;
}

}  // namespace

bool board::run() {
  char message[256];
  wick::Diagnostic diag(message);
  wick::EmbeddedMethod method;
  if (forward::load(method, memory, diag) != Status::Ok || !show_an_error(method, diag) ||
      !self_test(method, diag)) {
    print_line("error: ", diag.message());
    return false;
  }
  print_line("bytes: model ", wick_digits::kProgram.size(), ", test cases ", sizeof(wick_cases::kFile),
             ", arena ", forward::kArena0Bytes, ", tables ", forward::kTableBytes, ", scratch ",
             forward::kScratchBytes, ", stack ", stack_used());
  return true;
}
