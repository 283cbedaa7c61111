// Chooses the calls that run in bands, the dimension of each, and how many rows a band has.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "optimizer/passes/bands/splits.h"

namespace wick::opt {

/// The result of a call that runs in bands.
struct Stream {
  Split split;
  /// How many rows it has in a run, and how many each operand of `split.reads` has.
  Argument size = {};
  std::vector<Argument> operand_sizes = {};
  int64_t usual_rows = 0, least_rows = 0;
  bool is_needed_whole = false;
  /// It is too small to gain by bands, but may lie between tensors that do.
  bool only_links = false;
  /// The streams before it in its longest chain, and the jumps, labels and moves before it.
  uint32_t depth = 0, block = 0;
};

struct Streams {
  /// By their results. They borrow the graph's nodes.
  std::unordered_map<VarId, Stream> all;
  /// For each node of the graph, those that have to run before it to compute the sizes of its stream. Some
  /// may be dead code.
  std::vector<std::vector<Node>> size_nodes;

  Stream* find(VarId id);
  /// Null if the read is served from a whole tensor.
  Stream* source_of(const Split::Read& read);
};

/// Adds variables to the graph, but no nodes.
Streams find_streams(Graph& graph, uint64_t band_bytes);

/// The tensor that the node asks for a size of, and which one. kNoVar for another node.
std::pair<VarId, size_t> size_asked_by(const Graph& graph, const Node& node);

}  // namespace wick::opt
