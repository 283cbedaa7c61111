// Reads and writes the calls that quantize and dequantize. No other file knows their names or the order of
// their arguments.
#pragma once

#include <optional>

#include "optimizer/ir/graph.h"

namespace wick::opt {

enum class Direction : uint8_t { Quantize, Dequantize };

/// What has a scale of its own.
enum class Scales : uint8_t {
  Literal,  ///< The whole tensor, and the scale is a number in the program.
  Tensor,   ///< The whole tensor, and the scale is a tensor.
  Channel,
  Row,
};

/// A call that quantizes or dequantizes. It borrows from the node.
struct Conversion {
  Direction direction;
  Scales scales;
  VarId reals;
  VarId integers;
  const Argument* scale;
  const Argument* zero_point;
  const Argument* axis;  ///< Null unless the scales are by channel.
  /// The limits of the integers, unless they are computed.
  std::optional<int64_t> low, high;
};

std::optional<Conversion> conversion_of(const Node& node);

/// Whether it converts with a literal scale for the whole tensor.
bool converts(const Node& node, Direction direction);
inline bool converts(const Node& node) {
  return converts(node, Direction::Quantize) || converts(node, Direction::Dequantize);
}

/// A call that chooses scales and zero points for int8 from the elements of a tensor.
struct ScaleChoice {
  Scales scales;
  VarId reals;
  VarId scale;
  VarId zero_point;
  double least_scale;  ///< 0 if it is computed.
};

std::optional<ScaleChoice> scale_choice_of(const Node& node);

/// The same conversion between other tensors, whose channels, if it has any, are along `axis`.
Node reapplied(Node conversion, VarId from, VarId to, size_t axis = 0);

Node quantize_call(const Graph& graph, VarId reals, const Encoding& encoding, VarId integers);
Node dequantize_call(const Graph& graph, VarId integers, const Encoding& encoding, VarId reals);
/// For int8 weights that have a float32 scale for each index along `axis`, and no zero point.
Node dequantize_call(VarId integers, VarId scales, size_t axis, VarId reals);

/// The tensors of a rounding to int8 steps that are chosen at run time.
struct RoundingTensors {
  VarId reals, scales, zero_points, integers, rounded;
};

/// The calls that make all the others from `reals`, with scales by tensor or by row.
std::vector<Node> rounding_calls(const RoundingTensors& tensors, Scales by);

}  // namespace wick::opt
