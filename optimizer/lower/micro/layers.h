// The steps for wick's integer operators, whose operands have their places.
#pragma once

#include "optimizer/lower/micro/step_list.h"

namespace wick::opt {

micro::Scale scale_of(double real);
inline micro::Levels levels_of(const Encoding& encoding) {
  return {encoding.zero_point, encoding.low, encoding.high};
}

/// Dimension 1 is the innermost.
DimOrder channels_last_of(size_t rank);

/// Padding with one level, which has not been made.
struct Padding {
  VarId source;
  int32_t top, left;
};

/// These are Unsupported for a layer that the steps cannot do. With `padding`, that takes the input's place.
Status add_convolution(const Graph& graph, const Node& node, const Padding* padding, StepList& steps,
                       Diagnostic& diag);
Status add_linear(const Graph& graph, const Node& node, StepList& steps, Diagnostic& diag);
Status add_pool(const Graph& graph, const Node& node, StepList& steps, Diagnostic& diag);
Status add_mean(const Graph& graph, const Node& node, StepList& steps, Diagnostic& diag);

}  // namespace wick::opt
