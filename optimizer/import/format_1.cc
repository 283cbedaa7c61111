#include "optimizer/import/format_1.h"

#include <algorithm>
#include <map>

#include "kernels/dot/product.h"
#include "optimizer/ir/fused_layers.h"
#include "runtime/file/flatbuffer.h"

namespace wick::opt {
namespace {

using LayerKind = FusedLayer::Kind;

std::optional<LayerKind> kind_of(const fb::Operator& op) {
  constexpr std::pair<std::string_view, LayerKind> kNames[] = {
      {"wick::fused_linear", LayerKind::Dot},
      {"wick::fused_conv2d", LayerKind::Conv},
      {"wick::fused_separable", LayerKind::Separable}};
  for (const auto& [name, kind] : kNames) {
    if (text_of(op.name()) == name && text_of(op.overload()) == "out") return kind;
  }
  return std::nullopt;
}

// (kernel, stride, [top, left, bottom, right])
Window read_window(ArgumentReader& args) {
  const std::vector<int64_t> taps = args.integers(2);
  const std::vector<int64_t> stride = args.integers(2);
  const std::vector<int64_t> pads = args.integers(4);
  return {{taps[0], stride[0], 1, pads[0], pads[2]}, {taps[1], stride[1], 1, pads[1], pads[3]}};
}

// (input, [expansion, activation, filters, channels, window, activation,] panels, channels, [window,]
// residual, activation, out)
FusedLayer read_layer(LayerKind kind, ArgumentReader& args) {
  FusedLayer layer{kind, args.tensor()};
  if (kind == LayerKind::Separable) {
    layer.expansion = {args.optional_tensor(), 0, kNoVar, args.activation()};
    layer.depthwise = {args.tensor(), args.integer()};
    layer.expansion.channels = layer.depthwise.channels;
    layer.window = read_window(args);
    layer.depthwise.activation = args.activation();
  }
  layer.last = {kind == LayerKind::Separable ? args.optional_tensor() : args.tensor(), args.integer()};
  if (kind == LayerKind::Conv) layer.window = read_window(args);
  layer.residual = args.optional_tensor();
  layer.last.activation = args.activation();
  layer.out = args.tensor();
  return layer;
}

class Migration {
 public:
  Migration(Graph& graph, Diagnostic& diag) : graph_(graph), diag_(diag) {}

  Status migrate(LayerKind kind, Node& node) {
    ArgumentReader args(node);
    FusedLayer layer = read_layer(kind, args);
    const VarId returned = args.tensor();
    WICK_CHECK(diag_, !args.has_failed(), InvalidProgram, "its arguments are not those of format 1");
    for (Stage* stage : {&layer.expansion, &layer.depthwise, &layer.last}) {
      if (stage->weights != kNoVar) WICK_TRY(split_off_bias(*stage));
    }
    node = call_of(layer);
    node.args.back().access = Access::Read;  // As in any graph that has not been lifted.
    node.args.push_back(Argument::tensor(returned));
    return Status::Ok;
  }

 private:
  struct Split {
    const uint8_t* start;
    std::vector<int32_t> sizes;
    VarId panels;
    Data biases;
  };

  Status split_off_bias(Stage& stage) {
    const Var old = graph_.vars[stage.weights];
    const std::vector<int32_t>& sizes = old.type.sizes;
    const bool are_panels = old.is_known() && old.type.dtype == DType::Float32 && !old.type.dynamic &&
                            sizes.size() == 3 && old.type.is_contiguous() && sizes[1] > 1 &&
                            sizes[2] == dot::kPanel && stage.channels > 0 &&
                            (stage.channels - 1) / sizes[2] + 1 == sizes[0];
    WICK_CHECK(diag_, are_panels, InvalidProgram, "a {} is not the constant panels for {} channels",
               old.type.describe(), stage.channels);
    // Panels that overlap could make the copies far larger than the file.
    const Bytes bytes = old.data.blob.bytes;
    auto split = splits_by_end_.upper_bound(bytes.begin());
    if (split == splits_by_end_.end() || split->second.start >= bytes.end())
      split = splits_by_end_.emplace(bytes.end(), copy_apart(old)).first;
    WICK_CHECK(diag_, split->second.start == bytes.begin() && split->second.sizes == sizes, InvalidProgram,
               "its panels overlap those of another layer");
    Data bias = split->second.biases;
    bias.blob.bytes = bias.blob.bytes.subspan(0, static_cast<size_t>(stage.channels) * sizeof(float));
    stage.weights = split->second.panels;
    stage.bias =
        graph_.add_constant(TensorType::in_c_order(DType::Float32, {stage.channels}), std::move(bias));
    return Status::Ok;
  }

  Split copy_apart(const Var& old) {
    constexpr size_t kRow = dot::kPanel * sizeof(float);
    const Bytes bytes = old.data.blob.bytes;
    const size_t panel = static_cast<size_t>(old.type.sizes[1]) * kRow;
    std::vector<uint8_t> biases;
    std::vector<uint8_t> weights;
    weights.reserve(bytes.size() + kOverreadBytes);
    for (const uint8_t* at = bytes.begin(); at < bytes.end(); at += panel) {
      biases.insert(biases.end(), at, at + kRow);
      weights.insert(weights.end(), at + kRow, at + panel);
    }
    TensorType type = old.type;
    --type.sizes[1];
    return {bytes.begin(), old.type.sizes,
            graph_.add_constant(std::move(type), Data::own(std::move(weights))),
            Data::own(std::move(biases))};
  }

  Graph& graph_;
  Diagnostic& diag_;
  std::map<const uint8_t*, Split> splits_by_end_;
};

}  // namespace

bool has_format_1_layers(const fb::Method& method) {
  const Tables<fb::Operator> operators = tables_of(method.operators());
  for (size_t i = 0; i < operators.size(); ++i) {
    if (kind_of(operators[i])) return true;
  }
  return false;
}

Status migrate_format_1(Graph& graph, Diagnostic& diag) {
  Migration migration(graph, diag);
  for (Node& node : graph.nodes) {
    const std::optional<LayerKind> kind =
        node.exported_operator != nullptr ? kind_of(*node.exported_operator) : std::nullopt;
    if (kind) WICK_TRY_AT(diag, migration.migrate(*kind, node), "{} in '{}': ", node.name(), graph.name());
  }
  return Status::Ok;
}

}  // namespace wick::opt
