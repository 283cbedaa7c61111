// The one place that recognises quantization: of activations with fixed scales, of activations whose scales
// are chosen at run time, and of weights. Every target lowers from these answers.
#pragma once

#include <optional>
#include <vector>

#include "optimizer/ir/conversions.h"
#include "optimizer/ir/uses.h"

namespace wick::opt {

/// An 8-bit tensor, and what its integers stand for.
struct Quantized : Encoding {
  VarId var = kNoVar;
};

/// The 8-bit side of a node that converts with a usable literal scale.
std::optional<Quantized> quantized_side(const Graph& graph, const Node& node);

/// Gives each 8-bit activation its encoding, if it has the whole range of its dtype and its conversions all
/// agree.
void find_encodings(Graph& graph);

/// A float32 activation that is rounded to int8 steps, which are chosen from its own elements.
struct Rounded {
  VarId source;
  Scales scales;  ///< By tensor or by row.
  double least_scale;
};

std::optional<Rounded> find_rounded(const Graph& graph, const Uses& uses, VarId operand);

/// A float operand that is a stored constant, perhaps dequantized and then transposed.
struct Weights {
  VarId stored = kNoVar;
  /// Of a matrix.
  bool is_transposed = false;
  /// Empty for float weights. Int8 weights have one, or one for each index along `axis`, and no zero point.
  std::vector<float> scales;
  size_t axis = 0;

  bool is_quantized() const { return !scales.empty(); }
};

std::optional<Weights> find_weights(const Graph& graph, const Uses& uses, VarId operand);

}  // namespace wick::opt
