// How a call can make some rows of its result from some rows of its operands.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "optimizer/ir/joins.h"
#include "optimizer/passes/bands/arithmetic.h"

namespace wick::opt {

/// What a call for some rows is made from. A run of a dynamic tensor may have only the first of those rows.
struct Band {
  Rows rows;
  /// One for each of the split's reads, and one for the result.
  std::vector<VarId> pieces;
  VarId out;
  /// The rows of the whole of the first operand.
  Argument input_size;
  Arithmetic numbers;
};

struct Split {
  struct Read {
    VarId var;
    size_t dim;
    /// The rows that some of the result's need. Without it, they are the same ones.
    std::function<Rows(Rows)> reach = {};
    /// What a row outside the operand holds. Only padding lies there.
    double fill = 0;

    // The rest is for dynamic operands.
    /// The rows of `fill` that follow the operand. A negative number cuts rows off.
    int64_t padding = 0;
    /// Whether the result can have rows that need none of the operand's, or only those that it has not cut
    /// off.
    bool may_lie_outside = false;
    /// Whether it may have one row, which stands for all.
    bool may_stretch = false;

    Rows rows_for(Rows rows) const { return reach ? reach(rows) : rows; }
  };

  VarId result;
  size_t dim;
  /// Any other operand is read whole. Only the first can have a reach.
  std::vector<Read> reads;
  /// Any further result is still the whole call's. Without a call, the result's rows are those that are read.
  std::function<Node(Band& band)> call;
  /// Whether it multiplies by weights, which too few rows do not repay reading.
  bool has_weights = false;

  // The rest is for dynamic results.
  /// The result's size, from that of the first operand.
  Scaling size_rule = {};
  /// Whether an operand with one row is stretched to those of the others.
  bool broadcasts = false;
  /// What the call says that the size is.
  std::optional<Argument> stated_size = {};
};

/// The tensor that a call is for. kNoVar if it has none, or cannot be split for another reason.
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
  /// up. Returns false if it is neither, as a loose bound may be.
  bool read_broadcast(size_t argument);
  void read(size_t argument, Split::Read read, size_t member = 0);
  /// `adapt` changes the other arguments for a piece.
  Split finish(std::function<void(Band& band, Node& call)> adapt = {}, bool has_weights = false);

 private:
  const Graph& graph_;
  const Node& node_;
  Split split_;
  std::vector<std::pair<size_t, size_t>> places_;
};

/// Convolutions, linear layers, pools and resizes.
std::optional<Split> layer_split_of(const Graph& graph, const Node& node, size_t dim);

}  // namespace wick::opt
