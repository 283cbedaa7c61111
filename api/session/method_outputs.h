#pragma once

#include <vector>

#include <wick/method.h>

#include "api/reserved_memory.h"
#include "api/session/movable.h"

namespace wick {

/// Gives a Method's outputs their memory, the caller's if they are bound, and brings them into C order.
class MethodOutputs {
 public:
  /// Borrows the method, which is loaded.
  Status start(Method& method, Diagnostic& diag);
  void set_movables(std::vector<Movable> movables);

  /// As Session::bind_output(). Its message goes on from the output's number.
  Status bind(size_t index, Span<uint8_t> buffer, Diagnostic& diag);
  /// Whether a run can write there, other than in the arenas.
  bool may_overwrite(Bytes memory) const;

  /// Before a run, after a failed one, and after a successful one.
  Status place(Diagnostic& diag);
  void explain_failure(Diagnostic& diag) const;
  Status collect(Diagnostic& diag);

  Span<const ValueView> values() const { return values_; }
  void release_memory();

 private:
  struct Output {
    Span<uint8_t> bound;
    Movable movable;
    ReservedMemory unplanned;
    ReservedMemory reordered;
  };

  Method* method_ = nullptr;
  std::vector<Output> outputs_;
  std::vector<ValueView> values_;
  bool is_placed_ = true;  // Whether the method knows of the bindings.
};

}  // namespace wick
