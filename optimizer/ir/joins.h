// Calls of wick::join, with named fields.
#pragma once

#include <optional>
#include <vector>

#include "optimizer/ir/graph.h"

namespace wick::opt {

/// Positions along one dimension, from `begin` to before `end`.
struct Rows {
  int64_t begin = 0, end = 0;

  int64_t count() const { return end - begin; }
  friend bool operator==(Rows a, Rows b) { return a.begin == b.begin && a.end == b.end; }
};

/// Some rows of each part, one after the other, between rows of `fill`.
struct Join {
  struct Part {
    VarId var;
    Rows rows;
  };

  /// Where a dynamic tensor, whose rows the parts are, ends in a run.
  struct End {
    Argument size;
    /// The row of it that the parts start with.
    int64_t first = 0;
    /// The rows of `fill` that follow it. A negative number cuts rows off.
    int64_t padding = 0;
    /// Whether a size of 1 makes the result the first row of the first part.
    bool stretches = false;
  };

  /// The first gives the other sizes, and may give no rows.
  std::vector<Part> parts;
  size_t dim = 0;
  VarId out = kNoVar;
  int64_t before = 0, after = 0;
  double fill = 0;
  std::optional<End> end = {};
};

/// Whether it has dynamic tensors in bands. A jump may then pass over the write of a tensor that a later
/// node names.
bool has_dynamic_bands(const Graph& graph);

Node call_of(const Join& join);
/// Empty for another node, and for one whose rows are computed or out of range.
std::optional<Join> join_of(const Graph& graph, const Node& node);

/// The tensor of the result's own type whose rows all stay where they are, if there is one. Else kNoVar.
VarId begun_part_of(const Graph& graph, const Join& join);

/// A part that is taken whole, and whose bytes are one run of the result's.
struct Inlay {
  VarId var;
  uint64_t offset;
};
std::vector<Inlay> inlays_of(const Graph& graph, const Join& join);
/// Those that the plan has put in their places, so that they are not copied.
std::vector<Inlay> placed_inlays_of(const Graph& graph, const Join& join);

}  // namespace wick::opt
