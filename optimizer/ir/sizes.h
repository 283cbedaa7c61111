// What a graph proves about the sizes of its dynamic tensors.
#pragma once

#include "optimizer/ir/uses.h"

namespace wick::opt {

/// Fills in TensorType::proven. A size that no rule explains is one of its own.
void prove_sizes(Graph& graph);

/// Whether a dimension has size 1 only if `target` is 1, so that expanding it to that stretches nothing.
bool covers(const Graph& graph, const Uses& uses, VarId tensor, size_t dim, const Size& target);

/// For a view and its base: whether both are stacks of the same matrices.
bool hold_same_matrices(const TensorType& a, const TensorType& b);
/// For two stacks of as many matrices: whether their first dimensions are equal.
bool have_same_batch(const TensorType& a, const TensorType& b);

}  // namespace wick::opt
