#pragma once

#include <unordered_map>
#include <utility>
#include <vector>

#include "optimizer/lower/delegation/candidate.h"
#include "optimizer/lower/delegation/constants.h"

namespace wick::opt {

inline DimOrder channels_last() { return {0, 2, 3, 1}; }

/// Builds one delegate from candidates. A tensor stays in the order in which it was made until a node
/// needs another, so a chain of convolutions is transposed at most at its two ends.
class SubgraphBuilder {
 public:
  SubgraphBuilder(const Graph& graph, ConstantMaker& constants) : graph_(graph), constants_(constants) {}

  /// `handle` is the number by which the backend's messages name the node.
  Status add(const Candidate& candidate, uint32_t handle);
  /// Makes a result of an added candidate an output of the delegate.
  void add_output(VarId id);

  const xnn::Graph& subgraph() const { return subgraph_; }
  Node finish() &&;

 private:
  struct Form {
    DimOrder order;
    xnn::Id value;
  };

  xnn::Value value_like(VarId id, const DimOrder& order) const;
  const std::vector<Form>& forms_of(VarId id);
  xnn::Id in_order(VarId id, const DimOrder& order);
  DimOrder choose_order(const Candidate& candidate);
  Status add_weights(const Candidate& candidate, xnn::Node& node);
  xnn::Id reshaped(xnn::Id value, const Shape& shape, int free_dim);
  void add_dynamically_quantized(xnn::Node node, Scales scales, VarId output);

  const Graph& graph_;
  ConstantMaker& constants_;
  xnn::Graph subgraph_;
  std::unordered_map<VarId, std::vector<Form>> forms_;  // The first is the one that was made or passed in.
  std::vector<std::pair<VarId, xnn::Id>> inputs_;
  std::vector<std::pair<VarId, xnn::Id>> outputs_;
  uint32_t handle_ = 0;
};

}  // namespace wick::opt
