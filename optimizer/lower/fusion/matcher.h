// What the fusing passes ask of a graph. They put a fused node in the place of a pattern's last one, and
// leave the others to drop_dead_code.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "optimizer/ir/graph.h"
#include "optimizer/ir/uses.h"

namespace wick::opt {

class Matcher {
 public:
  /// It proves the graph's sizes.
  explicit Matcher(Graph& graph);

  const Graph& graph() const { return graph_; }
  const Uses& uses() const { return uses_; }
  const TensorType& type(VarId id) const { return graph_.type(id); }
  NodeId index_of(const Node& node) const { return static_cast<NodeId>(&node - graph_.nodes.data()); }

  /// These find only pure kernels with no jump, label or write to something mutable between them and
  /// `anchor`. So whatever such a node reads is the same at any node that is found from it.
  const Node* producer(VarId id, const Node& anchor) const { return near(uses_.producer(id), anchor); }
  const Node* sole_reader(VarId id, const Node& anchor) const { return near(uses_.sole_reader(id), anchor); }
  const Node* near(NodeId index, const Node& anchor) const;

  /// A literal, or a constant with one element.
  std::optional<double> number_in(const Argument& argument) const;

  /// Whether both are float32 tensors with the same bounds.
  bool are_alike(VarId a, VarId b) const;

  struct WithNumber {
    VarId tensor;
    double number;
  };
  /// Of a node that multiplies or divides a float32 tensor by a number: the factor.
  std::optional<WithNumber> scaling_of(const Node& node) const;
  /// Of a node that adds a number to one.
  std::optional<WithNumber> shift_of(const Node& node) const;

 private:
  std::optional<WithNumber> with_number(const Node& node, bool commutes) const;

  const Graph& graph_;
  Uses uses_;
  std::vector<uint32_t> stretch_;  // By node. It grows at each that is not pure.
};

/// Of two tensors, with an alpha of 1.
bool is_plain_sum(const Node& node);

/// For each of some nodes, those that take its place.
using Replacements = std::map<NodeId, std::vector<Node>>;
void replace_nodes(Graph& graph, Replacements replacements);

}  // namespace wick::opt
