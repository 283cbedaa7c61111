#pragma once

#include <vector>

#include <wick/method.h>

#include "api/reserved_memory.h"
#include "api/session/method_outputs.h"
#include "api/session/movable.h"

namespace wick {

/// Hands a Method the caller's inputs: where they lie if they are large and nothing writes there, and else as
/// copies.
class MethodInputs {
 public:
  /// Borrows the method, which is loaded in `arenas`.
  void start(Method& method, Span<const Span<uint8_t>> arenas);
  void set_movables(std::vector<Movable> movables);

  /// Values that are refused leave the outputs as they were.
  Status set(Span<const ValueView> values, const MethodOutputs& outputs, Diagnostic& diag);
  void release_memory();

 private:
  struct Input {
    ValueInfo info;
    ValueView value;
    Movable movable;
    ReservedMemory unplanned;
  };

  Status accept(Span<const ValueView> values, Diagnostic& diag);
  void list_overwritten_memory();
  bool may_overwrite(const void* address) const;
  Status set_one(size_t index, const MethodOutputs& outputs, Diagnostic& diag);

  Method* method_ = nullptr;
  Span<const Span<uint8_t>> arenas_;
  std::vector<Input> inputs_;
  std::vector<Bytes> overwritten_;  // The arenas and the unplanned inputs, by address.
  ReservedMemory rescued_;
};

}  // namespace wick
