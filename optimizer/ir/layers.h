// The layers of a graph, with named fields, so that passes need not know the order of their arguments.
//
// A node stores a layer as its ATen call. So the operator's own prepare step verifies it after every pass,
// and a target with nothing better runs it as it is.
#pragma once

#include <optional>
#include <vector>

#include "optimizer/ir/graph.h"
#include "runtime/slide.h"

namespace wick::opt {

/// A filter of this many bytes is stored once for all its layers, though that costs each a pass over its
/// result.
inline constexpr uint64_t kWorthSharing = 16384;

/// One for each spatial dimension, from the outermost.
using Window = std::vector<Slide>;

/// One field of each axis, as an operator takes it.
Argument list_of(const Window& window, int64_t Slide::*field);

/// out = input * weights + bias
struct Dot {
  VarId input, weights;
  VarId bias;  ///< May be kNoVar. It broadcasts.
  VarId out;
  /// Whether the weights are [inputs, outputs], and not [outputs, inputs].
  bool is_by_columns;
};

struct Conv {
  VarId input;
  /// [outputs, inputs / groups, ...], or if transposed [inputs, outputs / groups, ...].
  VarId weights;
  VarId bias;  ///< May be kNoVar.
  VarId out;
  Window window;  ///< Padded evenly.
  int64_t groups;
  bool is_transposed;
  std::vector<int64_t> output_padding;  ///< For each axis.
};

/// Over the last two dimensions.
struct Pool {
  enum class Kind : uint8_t { Max, Average };

  Kind kind;
  VarId input, out;
  VarId indices = kNoVar;
  /// Empty for a global pool of a dynamic image.
  Window window;
  bool is_global = false;
  bool ceil_mode = false;
  bool counts_padding = false;
};

/// A batch norm with fixed statistics.
struct Norm {
  VarId input;
  VarId gain, offset;  ///< May be kNoVar.
  VarId mean, variance;
  double epsilon;
  VarId out;
  VarId saved_mean, saved_deviation;
};

/// A convolution or a max pool on integers, which pads both ends alike.
struct IntegerWindow {
  Window window;
  size_t padding_argument;
  std::optional<int64_t> zero_point;  ///< Of a convolution's input.
  bool ceil_mode = false;
};

// These are empty for another node, and for a layer with an option that is computed, out of range, or without
// a field here.
std::optional<Dot> dot_of(const Node& node);
std::optional<Conv> conv_of(const Graph& graph, const Node& node);
std::optional<Pool> pool_of(const Graph& graph, const Node& node);
std::optional<Norm> norm_of(const Node& node);
std::optional<IntegerWindow> integer_window_of(const Graph& graph, const Node& node);

/// Whether it calls one of the operators that those read, with any options.
bool calls_layer(const Node& node);

/// For weights by rows, and a bias that has one dimension.
Node call_of(const Dot& dot);
Node call_of(const Conv& conv);

/// The call of a max pool that gives no indices.
Node without_indices(Node max_pool);

}  // namespace wick::opt
