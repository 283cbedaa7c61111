// How a call can make some rows of its result from some rows of its operands.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "optimizer/ir/joins.h"

namespace wick::opt {

struct Split {
  struct Read {
    VarId var;
    size_t dim;
    /// The rows that some of the result's need. Without it, they are the same ones.
    std::function<Rows(Rows)> reach = {};
    /// What a row outside the operand holds. Only padding lies there.
    double fill = 0;
  };

  VarId result;
  size_t dim;
  /// Any other operand is read whole.
  std::vector<Read> reads;
  /// The call for `rows`, given a piece for each of `reads` and one for the result. Any further result is
  /// still the whole call's.
  std::function<Node(Rows rows, const std::vector<VarId>& pieces, VarId out)> call;
  /// Whether it multiplies by weights, which too few rows do not repay reading.
  bool has_weights = false;
};

/// The tensor that a call is for, if that and all that it reads is static. Else kNoVar.
VarId main_result_of(const Graph& graph, const Node& node);

/// Along `dim` of the main result. Empty if rows there depend on one another. It borrows the node.
std::optional<Split> split_of(const Graph& graph, const Node& node, size_t dim);

/// For the two files of split_of(): the call with the tensors of some arguments exchanged. `read` says which,
/// and what is read of each.
class ArgumentSplit {
 public:
  ArgumentSplit(const Graph& graph, const Node& node, size_t dim);

  const Graph& graph() const { return graph_; }
  const Node& node() const { return node_; }
  const TensorType& result() const { return graph_.type(split_.result); }
  size_t dim() const { return split_.dim; }

  /// An operand that has the result's rows, or else one that stands for them all, as broadcasting lines them
  /// up.
  void read_broadcast(size_t argument);
  void read(size_t argument, Split::Read read, size_t member = 0);
  /// `adapt` changes the other arguments for a piece.
  Split finish(std::function<void(Rows rows, Node& call)> adapt = {}, bool has_weights = false);

 private:
  const Graph& graph_;
  const Node& node_;
  Split split_;
  std::vector<std::pair<size_t, size_t>> places_;
};

/// Convolutions, linear layers, pools and resizes.
std::optional<Split> layer_split_of(const Graph& graph, const Node& node, size_t dim);

}  // namespace wick::opt
