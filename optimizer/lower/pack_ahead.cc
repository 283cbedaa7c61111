// The pack step of float layers, done once for a file that is saved. Their panels suit every CPU.
#include <map>
#include <tuple>

#include "kernels/layers/filter.h"
#include "kernels/simd/fast_loops.h"
#include "optimizer/ir/fused_layers.h"
#include "optimizer/ir/uses.h"
#include "optimizer/passes/passes.h"

namespace wick::opt {
namespace {

class Packer {
 public:
  Packer(Graph& graph, Workshop& workshop) : graph_(graph), workshop_(workshop), uses_(graph) {}

  Status pack(Stage& stage, const layers::FilterShape& shape) {
    if (stage.weights == kNoVar) return Status::Ok;
    Var& source = graph_.vars[stage.weights];
    if (!source.is_known() || source.type.shape().rank() != shape.rank) return Status::Ok;
    const auto [entry, is_new] =
        panels_.try_emplace({stage.weights, shape.groups, shape.y_phases, shape.x_phases}, kNoVar);
    if (is_new) {
      Tensor tensor(source.type.dtype, source.type.sizes, source.type.dim_order.data(), nullptr);
      tensor.set_storage({Workshop::writable(source.data), source.data.blob.bytes.size(), true, false});
      const dot::Weights weights = layers::weights_of(tensor, shape);
      const TensorType type = TensorType::in_c_order(
          source.type.dtype, {static_cast<int32_t>(weights.groups * divide_up(weights.columns, dot::kPanel)),
                              static_cast<int32_t>(weights.terms()), dot::kPanel});
      Data data;
      WICK_TRY(workshop_.allocate(type, data));
      dot::write_float_panels(Context(diagnostic_of(workshop_), nullptr, nullptr, fast_loops()), weights,
                              static_cast<uint8_t*>(Workshop::writable(data)));
      workshop_.done_reading(source, uses_.read_count(stage.weights) == 1);
      entry->second = graph_.add_constant(type, std::move(data));
    }
    stage.weights = entry->second;
    return Status::Ok;
  }

 private:
  Graph& graph_;
  Workshop& workshop_;
  Uses uses_;
  std::map<std::tuple<VarId, int64_t, int64_t, int64_t>, VarId> panels_;
};

}  // namespace

Status pack_ahead(Graph& graph, Workshop& workshop) {
  Packer packer(graph, workshop);
  for (Node& node : graph.nodes) {
    // A call that came from the file may never have been checked.
    std::optional<FusedLayer> layer =
        node.exported_operator == nullptr ? fused_layer_of(graph, node) : std::nullopt;
    if (!layer || layer->kind == FusedLayer::Kind::DynamicDot) continue;
    const auto windowed = [&](const Stage& stage) {
      return layers::filter_shape(stage.channels,
                                  {dot::Axis::of(layer->window[0]), dot::Axis::of(layer->window[1])},
                                  layer->groups, layer->is_transposed);
    };
    if (layer->kind == FusedLayer::Kind::Separable) {
      WICK_TRY(packer.pack(layer->expansion, {layer->expansion.channels, 4}));
      WICK_TRY(packer.pack(layer->depthwise, windowed(layer->depthwise)));
      WICK_TRY(packer.pack(layer->last, {layer->last.channels, 4}));
    } else {
      WICK_TRY(packer.pack(layer->last, layer->window.empty() ? layers::FilterShape{layer->last.channels}
                                                              : windowed(layer->last)));
    }
    node = call_of(*layer);
  }
  return Status::Ok;
}

}  // namespace wick::opt
