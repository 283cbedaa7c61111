#pragma once

#include <memory>

#include <wick/method.h>

#include "api/model/model_files.h"
#include "api/reserved_memory.h"
#include "optimizer/import/shared_state.h"

namespace wick {

/// A session's one arena for all the methods of a model that was exported with share_mutable_buffers. For any
/// other model, it does nothing. It borrows the files and the layout.
class SharedState {
 public:
  SharedState(const ModelFiles& files, const opt::SharedLayout& layout)
      : files_(files),
        layout_(layout),
        memory_(layout.buffers.empty() ? nullptr : std::make_shared<ReservedMemory>()) {}

  /// Uses the arena of `other` from now on.
  Status join(const SharedState& other, Diagnostic& diag);

  /// Makes the arena, unless that has been done.
  Status start(Diagnostic& diag);
  /// Empty until then.
  Span<uint8_t> memory() const;
  void reset();

  /// Gives a method the arena, which is made when the first one needs it.
  Status lend(MethodInfo method, MethodConfig& config, Diagnostic& diag);
  /// What the file stores for the buffer at `offset` in the arena, in any method.
  Bytes first_value_at(uint64_t offset) const;

 private:
  void write_first_values();

  const ModelFiles& files_;
  const opt::SharedLayout& layout_;
  std::shared_ptr<ReservedMemory> memory_;  // Null if nothing is shared.
  Span<uint8_t> arenas_[kSharedStateArena + 1];
};

}  // namespace wick
