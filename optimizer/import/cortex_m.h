// The operators of ExecuTorch's Cortex-M backend, which are calls of CMSIS-NN.
#pragma once

#include "optimizer/ir/graph.h"

namespace wick::opt {

bool has_cortex_m_operators(const fb::Method& method);

/// Replaces each that wick knows, in a graph that has not been lifted, by wick's own.
Status raise_cortex_m_operators(Graph& graph, Diagnostic& diag);

}  // namespace wick::opt
