#pragma once

#include <vector>

#include "backends/xnnpack/graph.h"

namespace wick::opt {

/// Whether wick::fused_linear_4bit takes these weights of a checked payload as they are.
bool are_usable_nibbles(const xnn::Value& weights);

/// The sum of the numbers that each row stands for, which an input's zero point is multiplied by.
std::vector<float> row_sums(const xnn::Value& weights);

}  // namespace wick::opt
