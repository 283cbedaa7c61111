// The steps for operators that only move 8-bit elements.
#pragma once

#include "optimizer/lower/micro/step_list.h"

namespace wick::opt {

inline constexpr uint64_t kMostElements = 1 << 24;

/// Whether the steps can hold a tensor of this shape.
inline bool fits_steps(const TensorType& type) {
  return !type.dynamic && type.rank() <= 4 && type.numel() > 0 && type.numel() <= kMostElements;
}

/// A view, a copy or a permutation, which needs no step of its own.
bool rearranges(const Graph& graph, const Node& node);

/// For such a node, a slice, a `cat` or a padding. False for any other, and then it has added nothing.
bool add_movement(const Graph& graph, const Node& node, StepList& steps);

}  // namespace wick::opt
