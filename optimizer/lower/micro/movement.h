// The steps for operators that only move 8-bit elements.
#pragma once

#include "optimizer/lower/micro/step_list.h"

namespace wick::opt {

/// A view, a copy or a permutation, which needs no step of its own.
bool rearranges(const Graph& graph, const Node& node);

/// For such a node, a slice, a `cat` or a padding. False for any other, and then it has added nothing.
bool add_movement(const Graph& graph, const Node& node, StepList& steps);

}  // namespace wick::opt
