// The steps for sums and products of two 8-bit activations, which have their places.
#pragma once

#include "optimizer/ir/encodings.h"
#include "optimizer/lower/micro/step_list.h"

namespace wick::opt {

/// These are false for shapes or scales that the steps cannot take. `node` is a wick::integer_add.
bool add_sum(const Graph& graph, const Node& node, StepList& steps);
bool add_product(const Graph& graph, const Quantized& first, const Quantized& second, const Quantized& result,
                 StepList& steps);

}  // namespace wick::opt
