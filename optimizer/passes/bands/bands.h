// Runs large tensors a band at a time: some items of a batch, lines of an image or signal, or rows of a
// matrix.
//
// A layer makes rows when a later one needs them, and each row is made once. Only the rows that are still
// needed wait, so that even a U-Net's skip connections hold only a few lines.
// The result is a plain list of calls, with wick::join between them.
//
// A dynamic tensor is cut as if it had its bound. In a run, the band in which it ends is shorter, and jumps
// pass over those after it.
#pragma once

#include <cstdint>

#include "optimizer/ir/graph.h"

namespace wick::opt {

/// A tensor of twice `band_bytes` or more is made in pieces of about that size, if no call needs it whole.
/// Returns false, and leaves a graph of no use, if there is none or if that takes over `most_nodes`.
bool run_in_bands(Graph& graph, uint64_t band_bytes, size_t most_nodes);

/// Turns a large `cat` into a join if its operands can then be made in their places. Bands come first, as
/// they can split a `cat` and not a join.
void join_in_place(Graph& graph);

}  // namespace wick::opt
