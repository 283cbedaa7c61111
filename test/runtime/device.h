// Runs a program as firmware would: in fixed buffers, with a short table of operators.
#pragma once

#include <string>
#include <vector>

#include <wick/method.h>

#include "test/support/program_builder.h"

namespace wick::test {

using Floats = std::vector<float>;

/// Its operators are those of wick, and these, which take float32 tensors only in C order:
///   test::add.out(a, b, out)     pointwise; fails in its run step if `a` has a negative element
///   test::reverse.out(a, out)    the elements backwards, which goes wrong if the two overlap
///   test::rotate_(self)          in place, each element one place earlier
///   test::positive.out(a, out)   the positive elements, as [2, n / 2]
/// Its backend "Scale" multiplies by the float in its payload, or in the named data that a longer one names.
class Device {
 public:
  Device();

  // These return the message, which is empty after a success.
  std::string load(const ProgramBuilder& builder);
  std::string set_input(size_t index, const ValueView& value);
  std::string execute();
  std::string outcome(Status result);

  /// Sets the inputs, runs, and gives output 0 in memory order. It throws if that fails.
  Floats run(const std::vector<ValueView>& inputs = {});
  Floats output(size_t index = 0) const;

  Buffer file;
  Buffer tables = Buffer(16384);
  Buffer arena = Buffer(1024, 0xff);
  Buffer scratch = Buffer(1024);
  MethodConfig config;
  Program program;
  Method method;               // After the memory that it borrows, so that it is destroyed first.
  Status status = Status::Ok;  ///< Of the last call.
  char message[512];
  Diagnostic diag{message};

  static inline int prepare_count = 0;  ///< Of test::add.out.
  static inline int open_sessions = 0;  ///< Of the backend.

 private:
  std::vector<const Op*> operators_;
  BufferAllocator allocator_{{}};
  BufferScratch scratch_{{}};
  Span<uint8_t> arena_;
};

/// `numbers` must outlive the view.
inline TensorView view_of(const Floats& numbers) {
  return {numbers.data(), {static_cast<int64_t>(numbers.size())}};
}

}  // namespace wick::test
