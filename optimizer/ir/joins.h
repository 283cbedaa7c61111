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

  std::vector<Part> parts;
  size_t dim = 0;
  VarId out = kNoVar;
  int64_t before = 0, after = 0;
  double fill = 0;
};

Node call_of(const Join& join);
/// Empty for another node, and for one that is not static.
std::optional<Join> join_of(const Graph& graph, const Node& node);

/// A part that is taken whole, and whose bytes are one run of the result's.
struct Inlay {
  VarId var;
  uint64_t offset;
};
std::vector<Inlay> inlays_of(const Graph& graph, const Join& join);
/// Those that the plan has put in their places, so that they are not copied.
std::vector<Inlay> placed_inlays_of(const Graph& graph, const Join& join);

}  // namespace wick::opt
