// The state of a method that is to be compiled.
#pragma once

#include <vector>

#include "optimizer/ir/graph.h"

namespace wick::opt {

struct Int8State {
  /// What it holds when a run starts. Nothing writes this.
  VarId var;
  /// What it is to hold for the next run.
  VarId next;
  /// Its first contents, in C order.
  std::vector<int8_t> first;
};

/// Leaves a graph that writes no state, and has the next contents of each buffer as an extra output.
///
/// The exporter keeps a quantized model's state as floats. Where those are only moved and quantized, they are
/// quantized when they are stored instead, which gives the same results. Any other state is Unsupported.
Status separate_state(Graph& graph, std::vector<Int8State>& states, Diagnostic& diag);

}  // namespace wick::opt
