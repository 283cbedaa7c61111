// Inputs and outputs that can lie in the caller's memory, although the plan has a place for them.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <wick/method.h>

#include "optimizer/ir/graph.h"
#include "runtime/tensor.h"

namespace wick {

/// A smaller input is copied, which takes less time than telling its readers of a new address.
inline constexpr uint64_t kSmallestInputInPlace = 16384;

/// All names of one tensor's elements in a loaded method: the tensor and its views.
class Movable {
 public:
  /// The tensors are numbered in the order of the method's values. With none, it cannot be moved.
  Movable() = default;
  Movable(const Method& method, const std::vector<uint32_t>& tensors);

  bool exists() const { return !homes_.empty(); }
  Status move_to(const Storage& storage, Diagnostic& diag);
  Status move_home(Diagnostic& diag);

 private:
  struct Home {
    Tensor* tensor;
    Storage storage;
  };

  void place(Tensor& tensor, const Storage& storage);
  Status prepare_calls(Diagnostic& diag);

  const Method* method_ = nullptr;
  std::vector<Home> homes_;
  std::vector<uint32_t> calls_;  // Those that would not notice a move by themselves.
  bool is_settled_ = true;       // Whether they know of the last move.
};

/// One for each input and output.
struct Movables {
  std::vector<Movable> inputs, outputs;
};
/// `graph` is the method's own, lifted. Without it, none can be moved.
Movables find_movables(const std::optional<opt::Graph>& graph, const Method& method);

}  // namespace wick
