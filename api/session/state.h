// A method's mutable buffers.
#pragma once

#include <vector>

#include <wick/model.h>

#include "api/model/model_files.h"
#include "api/session/shared_state.h"
#include "optimizer/ir/graph.h"

namespace wick {

/// The mutable buffers of one loaded method. It borrows the arenas and the model's files.
class State {
 public:
  State(std::vector<opt::Var> buffers, Span<const Span<uint8_t>> arenas)
      : buffers_(std::move(buffers)), arenas_(arenas) {}

  std::vector<StateBuffer> list() const;
  /// That of the buffers which do not lie in the arena `shared`.
  std::vector<Span<uint8_t>> memory_outside(Bytes shared) const;
  Status write(size_t index, const TensorView& value, Diagnostic& diag);
  void reset(const SharedState& shared);

 private:
  Span<uint8_t> memory_of(const opt::Var& buffer) const;

  std::vector<opt::Var> buffers_;
  Span<const Span<uint8_t>> arenas_;
};

/// The mutable buffers of a method that runs as it is in the file.
Status find_state(const ModelFiles& files, std::string_view name, std::vector<opt::Var>& buffers,
                  Diagnostic& diag);

}  // namespace wick
