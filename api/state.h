// A method's mutable buffers, and the arena in which methods share them.
#pragma once

#include <map>
#include <vector>

#include <wick/module.h>

#include "api/model_files.h"
#include "api/reserved_memory.h"
#include "optimizer/graph.h"

namespace wick {

/// The mutable buffers of one loaded method. It borrows the arenas and the model's files.
class State {
 public:
  State(std::vector<opt::Var> buffers, Span<const Span<uint8_t>> arenas)
      : buffers_(std::move(buffers)), arenas_(arenas) {}

  std::vector<StateBuffer> list() const;
  Status write(size_t index, const TensorView& value, Diagnostic& diag);
  void reset();

 private:
  Span<uint8_t> memory_of(const opt::Var& buffer) const;

  std::vector<opt::Var> buffers_;
  Span<const Span<uint8_t>> arenas_;
};

/// The mutable buffers of a method that runs as it is in the file.
Status find_state(const ModelFiles& files, MethodInfo method, std::vector<opt::Var>& buffers,
                  Diagnostic& diag);

/// The one arena for all the methods of a model that was exported with share_mutable_buffers.
class SharedState {
 public:
  /// Fails unless all the methods agree on what lies in the arena, and that is only state. Call it once.
  Status create(const ModelFiles& files, Diagnostic& diag);

  /// For MethodConfig::arenas. Those that are not shared are empty.
  Span<const Span<uint8_t>> arenas() const { return arenas_; }

  /// Calls `Status load()`, and takes back its writing of first contents over what runs have left there.
  template <class Load>
  Status keep_during(Load load) {
    const std::vector<uint8_t> kept = save();
    const Status status = load();
    restore(kept);
    return status;
  }

 private:
  Status add_method(const ModelFiles& files, MethodInfo method, Diagnostic& diag);
  Status add_buffer(const opt::Var& buffer, Diagnostic& diag);
  std::vector<uint8_t> save() const;
  void restore(Bytes kept);

  std::vector<opt::Var> buffers_;
  std::map<uint64_t, size_t> index_by_end_;  // No two buffers overlap, and none is empty.
  ReservedMemory memory_;
  Span<uint8_t> arenas_[2];
};

}  // namespace wick
