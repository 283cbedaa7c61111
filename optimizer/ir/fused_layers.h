// A layer with its epilogue, as wick's fused operators run it. No other file of the optimizer knows their
// names or the order of their arguments.
#pragma once

#include <optional>

#include "kernels/dot/activation.h"
#include "optimizer/ir/layers.h"

namespace wick::opt {

/// One product: activation(weights * input + bias).
struct Stage {
  /// As PyTorch has them, or in panels.
  VarId weights = kNoVar;
  int32_t channels = 0;
  VarId bias = kNoVar;  ///< float32 [channels]
  dot::Activation activation = {};
};

/// Of a layer with int8 or 4-bit weights, which quantizes its input as it runs.
struct DynamicEncoding {
  VarId weight_scales = kNoVar;
  bool is_by_row = true;
  double least_scale = 0;
};

/// What a convolution reads of its input: the channels from `first` on, enlarged by the nearest pixel.
struct Source {
  int64_t first = 0, y_factor = 1, x_factor = 1;
};

/// Where a convolution puts its channels, among the `total` of its `out`. The others are those of `rest`.
struct Slot {
  VarId rest = kNoVar;
  int64_t first = 0, total = 0;
};

struct FusedLayer {
  /// A ConvPart is a Conv with a source and a slot, and with no residual.
  enum class Kind : uint8_t { Dot, DynamicDot, Conv, Separable, ConvPart };

  Kind kind = Kind::Dot;
  VarId input = kNoVar;
  VarId out = kNoVar;
  /// In a separable block this is the projection, which may have no weights.
  Stage last = {};
  /// It is added to the last product, before the activation.
  VarId residual = kNoVar;
  /// float32 [channels]: what the negative results of a Dot or a Conv are multiplied by.
  VarId slopes = kNoVar;

  /// Of a convolution. If it is transposed, the padding is cut off the result.
  Window window = {};
  int64_t groups = 1;
  bool is_transposed = false;
  /// The first stages of a separable block. The expansion may have no weights.
  Stage expansion = {}, depthwise = {};
  DynamicEncoding dynamic = {};
  Source source = {};
  Slot slot = {};
};

Node call_of(const FusedLayer& layer);
/// With another padding at the end of one axis of its window. That may be computed.
Node call_of(const FusedLayer& layer, size_t axis, const Argument& pad_after);

/// Empty for another node, and for one with an option that is computed or out of range.
std::optional<FusedLayer> fused_layer_of(const Graph& graph, const Node& node);

/// Whether a node is a convolution of wick's own, in floats or in integers, which is fastest channels-last.
bool is_own_convolution(const Graph& graph, const Node& node);

/// The output channels of a 2-d integer convolution with a static filter. Empty for another node.
std::optional<int32_t> integer_channels_of(const Graph& graph, const Node& node);
/// Its call with a slot of `out`. Empty for another node, and for a depthwise one, which would be slow.
std::optional<Node> integer_convolution_into(const Graph& graph, const Node& node, const Slot& slot,
                                             VarId out);

/// The operand that has some of a call's result already, so that the result is best laid on top of it. Else
/// kNoVar.
VarId begun_result_of(const Graph& graph, const Node& node);

/// Reads a call's arguments one after another. After one of the wrong kind, it gives defaults.
class ArgumentReader {
 public:
  explicit ArgumentReader(const Node& node) : args_(node.args) {}

  bool has_failed() const { return has_failed_; }

  VarId tensor();
  VarId optional_tensor();
  int32_t integer();
  std::vector<int64_t> integers(size_t count);
  /// Of literal integers.
  const Argument& list();
  double real();
  dot::Activation activation();

 private:
  const Argument& next();
  void expect(bool holds) { has_failed_ = has_failed_ || !holds; }

  const std::vector<Argument>& args_;
  size_t position_ = 0;
  bool has_failed_ = false;
};

}  // namespace wick::opt
