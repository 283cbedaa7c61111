#pragma once

#include <map>
#include <optional>
#include <utility>

#include "optimizer/passes/bands/arithmetic.h"

namespace wick::opt {

/// Puts jumps around the nodes that make rows which a run may not have.
class Guards {
 public:
  /// It appends to `nodes`, which are to replace the graph's.
  Guards(Graph& graph, std::vector<Node>& nodes);

  /// What follows runs only if a tensor of this size has the row. A first band always runs, so that a layer
  /// can refuse an input that is too small.
  void require(const Argument& size, int64_t row);
  /// What follows always runs.
  void close();

 private:
  using Row = std::pair<VarId, int64_t>;

  Node& add(NodeKind kind);

  Arithmetic numbers_;
  std::vector<Node>& nodes_;
  uint32_t label_ = 0;
  std::optional<Row> open_;
  std::map<Row, Argument> conditions_;
};

}  // namespace wick::opt
