// A linear layer or a convolution, with what follows it that a fused operator can do on the way.
#pragma once

#include <vector>

#include "optimizer/ir/fused_layers.h"
#include "optimizer/lower/fusion/activations.h"

namespace wick::opt {

/// Its weights, bias and slopes are still the graph's constants, in any float type and shape that fits.
struct Layer : FusedLayer {
  /// Whether the weights are [inputs, outputs].
  bool is_by_columns = false;
  bool is_depthwise = false;
  /// The slope of a leaky ReLU.
  std::optional<float> slope;
  /// For each channel, if constants that follow the layer are to be folded in: a factor for the weights, and
  /// the bias in place of the layer's.
  std::vector<float> gains, shifts;

  const Node* first = nullptr;  ///< The node that reads the input.
  const Node* product = nullptr;
  const Node* end = nullptr;
  /// The last view of a linear layer's result on the way to `end`, or null.
  const Node* view = nullptr;
  /// The last before a dynamic residual, which broadcasts with that view's shape. Or null.
  const Node* view_at_sum = nullptr;

  bool is_linear() const { return window.empty(); }
  bool has_slopes() const { return slope || slopes != kNoVar; }
  bool is_pointwise() const;
};

/// In the order of their products. No node belongs to two.
std::vector<Layer> find_layers(const Matcher& matcher);

}  // namespace wick::opt
