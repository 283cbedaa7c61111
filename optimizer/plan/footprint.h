#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "optimizer/ir/graph.h"

namespace wick::opt {

/// What a method takes to run with its tensors at their bounds, without its weights.
struct Footprint {
  struct LargeTensor {
    uint64_t bytes = 0;
    std::string description;
  };

  std::string method;
  size_t instructions = 0;
  size_t delegates = 0;
  /// Views and arithmetic on sizes count in neither.
  size_t kernel_operators = 0;
  size_t delegated_operators = 0;
  size_t fused_operators = 0;
  /// What bands cost: the bytes that a run copies between them, and all that its other calls write.
  uint64_t joined_bytes = 0, computed_bytes = 0;  ///< Among the kernels.
  uint64_t arena_bytes = 0;
  /// An estimate of what XNNPACK needs for the tensors inside the largest delegate.
  uint64_t workspace_bytes = 0;
  /// A few, the largest first.
  std::vector<LargeTensor> largest;
};

/// Reads and checks the payload of a delegate that came from the file.
Status read_subgraph(const Node& node, NamedData& named_data, xnn::Graph& subgraph, Diagnostic& diag);

/// The graph need not be lifted. A delegate whose payload cannot be read counts as one operator.
Footprint footprint_of(const Graph& graph, NamedData& named_data);

/// Like "1536 bytes (1.5 KiB)".
std::string describe_size(uint64_t bytes);
/// Like "1.5 KiB".
std::string rounded_size(uint64_t bytes);

/// Adds a line to the message.
void append_largest_tensors(const Footprint& footprint, Diagnostic& diag);

/// Fails, with the size and the largest tensors, if the arenas and the workspace pass `limit`.
Status check_limit(const Footprint& footprint, uint64_t limit, Diagnostic& diag);

}  // namespace wick::opt
