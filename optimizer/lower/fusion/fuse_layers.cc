#include <algorithm>
#include <map>
#include <tuple>
#include <unordered_map>

#include "kernels/core/half.h"
#include "kernels/core/strided_copy.h"
#include "optimizer/lower/fusion/layer.h"
#include "optimizer/passes/passes.h"
#include "optimizer/passes/views.h"

namespace wick::opt {
namespace {

// Gives layers their constants as the fused operators take them, each made once.
class Constants {
 public:
  Constants(Graph& graph, Workshop& workshop) : graph_(graph), workshop_(workshop) {}

  Status provide(Layer& layer) {
    Stage& stage = layer.last;
    if (!layer.gains.empty()) WICK_TRY(scale(stage.weights, layer.is_by_columns ? 1 : 0, layer.gains));
    if (!layer.shifts.empty())
      stage.bias = graph_.add_constant(TensorType::in_c_order(DType::Float32, {stage.channels}),
                                       Data::copy(layer.shifts));
    if (layer.is_by_columns) stage.weights = transposed(stage.weights);
    if (layer.is_depthwise) stage.weights = in_floats(stage.weights, graph_.type(stage.weights).sizes);
    if (stage.bias != kNoVar) stage.bias = in_floats(stage.bias, {stage.channels});
    if (layer.slopes != kNoVar) layer.slopes = in_floats(layer.slopes, {stage.channels});
    if (layer.slope) layer.slopes = repeated(*layer.slope, stage.channels);
    return Status::Ok;
  }

 private:
  Status scale(VarId& weights, size_t dim, const std::vector<float>& gains) {
    const TensorType type = graph_.type(weights);
    Data scaled;
    WICK_TRY(workshop_.allocate(type, scaled));
    const auto run =
        std::max<size_t>(static_cast<size_t>(dense_strides(type.shape(), type.dim_order.data())[dim]), 1);
    const float* from = graph_.vars[weights].elements<float>().data();
    auto* to = static_cast<float*>(Workshop::writable(scaled));
    for (size_t first = 0; first < type.numel(); first += run) {
      const float gain = gains[first / run % gains.size()];
      std::transform(from + first, from + first + run, to + first,
                     [gain](float weight) { return weight * gain; });
    }
    workshop_.done_reading(graph_.vars[weights], false);
    weights = graph_.add_constant(type, std::move(scaled));
    return Status::Ok;
  }

  VarId same_bytes_as(VarId id, TensorType type) {
    const Data data = graph_.vars[id].data;
    return graph_.add_constant(std::move(type), {data.blob, {}, data.owner});
  }

  VarId transposed(VarId matrix) {
    const TensorType type = graph_.type(matrix);
    VarId& made = transposes_.try_emplace(matrix, kNoVar).first->second;
    if (made == kNoVar)
      made = same_bytes_as(
          matrix, {type.dtype, {type.sizes[1], type.sizes[0]}, {type.dim_order[1], type.dim_order[0]}});
    return made;
  }

  VarId in_floats(VarId id, std::vector<int32_t> sizes) {
    const bool is_float = graph_.type(id).dtype == DType::Float32;
    if (is_float && graph_.type(id).sizes == sizes) return id;
    VarId& made = floats_.try_emplace({id, sizes}, kNoVar).first->second;
    if (made != kNoVar) return made;
    TensorType type = TensorType::in_c_order(DType::Float32, std::move(sizes));
    return made = is_float ? same_bytes_as(id, std::move(type))
                           : graph_.add_constant(std::move(type), Data::copy(floats_of(graph_.vars[id])));
  }

  VarId repeated(float number, int32_t count) {
    VarId& made = repeats_.try_emplace({bit_cast<uint32_t>(number), count}, kNoVar).first->second;
    if (made == kNoVar)
      made = graph_.add_constant(TensorType::in_c_order(DType::Float32, {count}),
                                 Data::copy(std::vector(static_cast<size_t>(count), number)));
    return made;
  }

  Graph& graph_;
  Workshop& workshop_;
  std::unordered_map<VarId, VarId> transposes_;
  std::map<std::pair<VarId, std::vector<int32_t>>, VarId> floats_;
  std::map<std::pair<uint32_t, int32_t>, VarId> repeats_;
};

class LayerFuser {
 public:
  LayerFuser(Graph& graph, const Matcher& matcher, const std::vector<Layer>& layers)
      : graph_(graph), m_(matcher), layers_(layers), is_done_(layers_.size()) {
    for (size_t i = 0; i < layers_.size(); ++i) {
      making_[layers_[i].out] = i;
      starting_at_[layers_[i].first] = i;
    }
  }

  Replacements run() && {
    for (const Layer& layer : layers_) {
      if (layer.is_depthwise) fuse_separable(layer);
    }
    for (size_t i = 0; i < layers_.size(); ++i) {
      const Layer& layer = layers_[i];
      if (layer.is_depthwise || is_done_[i]) continue;
      layer.is_linear() ? fuse_linear(layer) : place_of(layer).push_back(call_of(layer));
    }
    return std::move(replacements_);
  }

 private:
  std::vector<Node>& place_of(const Layer& layer) { return replacements_[m_.index_of(*layer.end)]; }

  // With its true row length, so that the layer still refuses one that does not fit.
  VarId input_shaped_like(const Node& view, const Layer& layer) {
    const TensorType input = graph_.type(layer.input);
    TensorType type = graph_.type(view.sole_result());
    type.sizes.back() = input.sizes.back();
    Argument sizes = view.args[1];
    sizes.members.back() =
        append_size(graph_, place_of(layer), layer.input, static_cast<int>(input.rank()) - 1);
    const VarId shaped = graph_.add_temporary(std::move(type));
    place_of(layer).push_back(Node::view(layer.input, std::move(sizes), shaped));
    return shaped;
  }

  void fuse_linear(const Layer& layer) {
    std::vector<Node>& nodes = place_of(layer);
    FusedLayer fused = layer;  // NOLINT(cppcoreguidelines-slicing)
    const Node* early = layer.view_at_sum;
    if (early != nullptr) fused.input = input_shaped_like(*early, layer);
    const TensorType type = graph_.type((early != nullptr ? early : layer.product)->sole_result());
    if (layer.residual != kNoVar && graph_.type(layer.residual).sizes != type.sizes) {
      fused.residual = graph_.add_temporary(type);
      nodes.push_back(Node::view(layer.residual, Argument::of_ints(type.sizes), fused.residual));
    }
    const bool ends_in_view = layer.view != early;
    if (ends_in_view) fused.out = graph_.add_temporary(type);
    nodes.push_back(call_of(fused));
    if (ends_in_view) nodes.push_back(Node::view(fused.out, layer.view->args[1], layer.out));
  }

  // Takes a pointwise layer if `to` alone reads what `from` makes. One of the two is that layer.
  template <class Key>
  const Layer* take_pointwise(const std::unordered_map<Key, size_t>& layers, Key key,
                              const Layer& depthwise) {
    const auto found = layers.find(key);
    if (found == layers.end() || is_done_[found->second] || !layers_[found->second].is_pointwise())
      return nullptr;
    const Layer& pointwise = layers_[found->second];
    const bool expands = pointwise.product < depthwise.product;
    const Layer& from = expands ? pointwise : depthwise;
    const Layer& to = expands ? depthwise : pointwise;
    // Between 16-bit layers, PyTorch rounds.
    if (to.input != from.out || m_.sole_reader(to.input, *from.product) != to.first ||
        from.residual != kNoVar || graph_.type(to.input).dtype != DType::Float32)
      return nullptr;
    is_done_[found->second] = true;
    return &pointwise;
  }

  void fuse_separable(const Layer& depthwise) {
    const Layer* expansion = take_pointwise(making_, depthwise.input, depthwise);
    const Layer* projection =
        take_pointwise(starting_at_, m_.sole_reader(depthwise.out, *depthwise.product), depthwise);
    const Layer& last = projection != nullptr ? *projection : depthwise;
    FusedLayer block{FusedLayer::Kind::Separable, (expansion != nullptr ? *expansion : depthwise).input,
                     last.out};
    block.window = depthwise.window;
    block.expansion = expansion != nullptr ? expansion->last : Stage();
    block.depthwise = depthwise.last;
    block.last = projection != nullptr ? projection->last : Stage{kNoVar, depthwise.last.channels};
    block.residual = last.residual;
    place_of(last).push_back(call_of(block));
  }

  Graph& graph_;
  const Matcher& m_;
  const std::vector<Layer>& layers_;
  std::vector<bool> is_done_;
  std::unordered_map<VarId, size_t> making_;
  std::unordered_map<const Node*, size_t> starting_at_;
  Replacements replacements_;
};

// What packing adds. Weights that the optimizer made are freed as they are packed.
uint64_t bytes_to_pack(const Graph& graph, const std::vector<Layer>& layers) {
  std::vector<bool> is_counted(graph.vars.size());
  uint64_t total = 0;
  for (const Layer& layer : layers) {
    const Var& weights = graph.vars[layer.last.weights];
    if (!is_counted[layer.last.weights] && weights.data.owner == nullptr)
      total = saturating_add(total, weights.type.nbytes());
    is_counted[layer.last.weights] = true;
  }
  return total;
}

}  // namespace

Status fuse_layers(Graph& graph, Workshop& workshop) {
  const Matcher matcher(graph);
  std::vector<Layer> layers = find_layers(matcher);
  WICK_TRY(workshop.check_room(bytes_to_pack(graph, layers)));
  Constants constants(graph, workshop);
  for (Layer& layer : layers) WICK_TRY(constants.provide(layer));
  replace_nodes(graph, LayerFuser(graph, matcher, layers).run());
  return drop_dead_code(graph, workshop);
}

}  // namespace wick::opt
