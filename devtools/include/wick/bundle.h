#pragma once

#include <cstddef>
#include <string_view>

#include <wick/export.h>
#include <wick/method.h>
#include <wick/span.h>
#include <wick/status.h>
#include <wick/view.h>

namespace wick {

namespace fb {
struct Bundle;
struct Case;
struct Suite;
}  // namespace fb

/// A floating-point element passes if |actual - expected| <= atol + rtol * |expected|, or if both are
/// NaN or the same infinity. Any other must be equal. The defaults suit delegated float32 models.
struct Tolerance {
  double rtol = 1e-3;
  double atol = 1e-4;
};

/// The inputs of one run, and the outputs that it should give. It borrows from the bundle's bytes.
/// An index must be below its count.
class WICK_API TestCase {
 public:
  size_t input_count() const;
  ValueView input(size_t index) const;
  size_t output_count() const;
  ValueView expected_output(size_t index) const;

  /// Sets the inputs, executes the method, and checks its outputs as check_outputs() does.
  Status run(Method& method, const Tolerance& tolerance, Diagnostic& diag) const;

  /// A mismatch is Mismatch, and its message gives the output, the index, both values and the
  /// largest error. A case without expected outputs is Unsupported. Dim orders may differ.
  Status check_outputs(Span<const ValueView> outputs, const Tolerance& tolerance, Diagnostic& diag) const;

 private:
  friend class TestSuite;
  explicit TestCase(const fb::Case* root) : root_(root) {}

  const fb::Case* root_;
};

/// The cases of one method. Run them in order on one loaded method, as state may carry over.
class WICK_API TestSuite {
 public:
  std::string_view method_name() const;
  size_t case_count() const;
  TestCase test_case(size_t index) const;

 private:
  friend class Bundle;
  explicit TestSuite(const fb::Suite* root) : root_(root) {}

  const fb::Suite* root_;
};

/// A verified bundled program (.bpte): a program, with test cases for its methods.
///
/// Ownership: borrows the bytes as a Program does. Nothing here uses the heap.
/// Threads: never changes after load(), so any number of threads may share it.
class WICK_API Bundle {
 public:
  /// `file` must be aligned to kAlignment. A failure leaves the Bundle as it was.
  Status load(Bytes file, Diagnostic& diag);

  /// The .pte file, for Program::load().
  Bytes program() const;
  size_t suite_count() const;
  TestSuite suite(size_t index) const;

 private:
  const fb::Bundle* root_ = nullptr;
};

}  // namespace wick
