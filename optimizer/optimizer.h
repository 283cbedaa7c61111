// Turns a method into one that gives the same results sooner and in less memory. See docs/optimizer.md.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <wick/program.h>

#include "optimizer/ir/graph.h"
#include "optimizer/passes/passes.h"
#include "optimizer/plan/schedule.h"
#include "optimizer/workshop.h"

namespace wick::opt {

struct Pass {
  const char* name;
  PassFunction* run;
};

/// Those of the one list of passes that the target calls for.
std::vector<Pass> passes_for(const Target& target);

struct OptimizedMethod {
  /// Planned, and ready to be written.
  Graph graph;
  /// If not empty, the graph is the method as it was exported, for this reason.
  std::string left_because;
  /// Whether that is because no pass would improve it.
  bool has_nothing_to_gain = false;
  ArenaSizes arenas;
};

/// Fails with LimitExceeded only if the memory limit or Limits::optimizer_bytes is in the way.
Status optimize(const Program& program, MethodInfo method, Span<const Pass> passes, Workshop& workshop,
                OptimizedMethod& result);
/// With the passes that the target calls for. If a limit is in the way of fusing, it does without.
Status optimize(const Program& program, MethodInfo method, Workshop& workshop, OptimizedMethod& result);

/// For a method that is not optimized: the exporter's instructions and plan, with operators in the place of
/// CpuBackend delegates and of XNNPACK's inexact nodes. Unsupported if it has none of those.
Status inline_delegates(const Program& program, MethodInfo method, Workshop& workshop, Graph& graph);

}  // namespace wick::opt
