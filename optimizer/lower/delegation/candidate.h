#pragma once

#include <optional>
#include <string>
#include <vector>

#include "optimizer/ir/encodings.h"
#include "optimizer/ir/graph.h"
#include "optimizer/ir/uses.h"

namespace wick::opt {

/// The order in memory that an XNNPACK node needs of its tensors.
enum class Layout : uint8_t { Any, ChannelsLast, C };

/// What one node of the graph would be in XNNPACK.
struct Candidate {
  /// Without values. Its axis, paddings and sizes go by logical dimension.
  xnn::Node node;
  Layout layout = Layout::Any;
  std::vector<VarId> inputs;
  VarId output = kNoVar;
  std::optional<Weights> filter;
  VarId bias = kNoVar;
  /// Set if XNNPACK is to quantize the input at run time.
  std::optional<Scales> dynamic_scales;
  /// Whether it is so much faster there that it is worth a delegate. If not, it only joins the
  /// delegate that makes its input, to save a boundary.
  bool pays = false;
  /// Whether it needs a delegate of its own, as an xnn::Watch sees only a delegate's arguments.
  bool stands_alone = false;
};

/// What the partitioner knows about a node.
struct Choice {
  std::optional<Candidate> candidate;
  /// Another node's candidate does its work, or nothing needs it any more.
  bool is_absorbed = false;
};

/// The candidate for a kernel node, or else the reason why there is none. It may add constants to the graph.
std::optional<Candidate> find_candidate(Graph& graph, const Uses& uses, const Node& node,
                                        std::string& reason);

}  // namespace wick::opt
