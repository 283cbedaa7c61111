#pragma once

#include <vector>

#include "kernels/primitive/bands.h"
#include "optimizer/ir/graph.h"

namespace wick::opt {

/// Works with sizes, each a literal or a number that a run computes. Literals give a literal, and anything
/// else appends the node that computes the result.
class Arithmetic {
 public:
  Arithmetic(Graph& graph, std::vector<Node>& nodes) : graph_(graph), nodes_(nodes) {}

  Argument size_of(VarId tensor, size_t dim);
  Argument scaled(const Argument& size, const Scaling& rule);
  Argument difference(const Argument& a, const Argument& b);
  /// The size that all of them have, or broadcast to. A run fails if there is none, or if it is over `most`.
  Argument common(std::vector<Argument> sizes, bool broadcasts, int64_t most);
  /// A condition for a jump.
  Argument exceeds(const Argument& size, int64_t number);

 private:
  Argument compute(std::string_view name, std::vector<Argument> args);

  Graph& graph_;
  std::vector<Node>& nodes_;
};

Node scaling_call(const Argument& size, const Scaling& rule, VarId result);

}  // namespace wick::opt
