#include "optimizer/plan/parts.h"

#include <algorithm>
#include <utility>

#include "kernels/layers/images.h"
#include "optimizer/ir/fused_layers.h"
#include "optimizer/ir/joins.h"
#include "optimizer/ir/patterns.h"
#include "optimizer/ir/uses.h"

namespace wick::opt {
namespace {

constexpr size_t kChannels = 1;

bool is_channels_last_image(const TensorType& type) {
  constexpr uint8_t kOrder[] = {0, 2, 3, 1};
  return type.rank() == 4 && type.numel() > 0 && same_layout(type.shape(), type.dim_order.data(), kOrder);
}

bool names_channels(const Argument& dim) { return dims_in(dim, 4) == std::vector<int>{kChannels}; }

// (self, dim, start, end, step, out)
std::optional<Source> slice_of(const Graph& graph, const Node& node) {
  const std::vector<Argument>& args = node.args;
  if (!node.is("aten::slice_copy.Tensor_out") || !names_channels(args[1]) || args[4].as_int() != 1)
    return std::nullopt;
  const TensorType& from = graph.type(args[0].var);
  const std::optional<int64_t> start = args[2].is_none() ? 0 : args[2].as_int();
  const std::optional<int64_t> end = args[3].is_none() ? INT64_MAX : args[3].as_int();
  // The channels of a dynamic image are only a bound.
  if (!start || !end || (from.dynamic && std::min(*start, *end) < 0)) return std::nullopt;
  const int64_t channels = from.sizes[kChannels];
  const auto place = [&](int64_t index) {
    return std::clamp<int64_t>(index < 0 ? index + channels : index, 0, channels);
  };
  if (place(*end) - place(*start) != graph.type(args[5].var).sizes[kChannels]) return std::nullopt;
  return Source{place(*start)};
}

// (self, output_size, scales_h, scales_w, out), or with one list of factors.
std::optional<Source> enlargement_of(const Graph& graph, const Node& node) {
  if (!is_one_of(node, {"aten::upsample_nearest2d.out", "aten::upsample_nearest2d.vec_out"}))
    return std::nullopt;
  const std::vector<Argument>& args = node.args;
  const TensorType& from = graph.type(args[0].var);
  const TensorType& to = graph.type(args.back().var);
  const bool has_list = args[2].kind == Kind::DoubleList;
  if (has_list ? args[2].literal.items<double>().size() != 2 || !args[1].is_none()
               : from.dynamic || to.dynamic)
    return std::nullopt;
  Source source;
  for (const size_t axis : {0U, 1U}) {
    const int64_t factor = to.sizes[2 + axis] / from.sizes[2 + axis];
    const auto real = static_cast<double>(factor);
    const bool is_named_so =
        has_list ? args[2].literal.items<double>()[axis] == real
                 : args.size() == 4 || args[2 + axis].is_none() || args[2 + axis].as_double() == real;
    if (!is_named_so || !layers::is_enlargement(factor) ||
        factor * from.sizes[2 + axis] != to.sizes[2 + axis])
      return std::nullopt;
    (axis == 0 ? source.y_factor : source.x_factor) = factor;
  }
  return source;
}

// A float32 convolution as one that can take a source and a slot.
std::optional<FusedLayer> as_part(const Graph& graph, std::optional<FusedLayer> layer) {
  if (!layer || graph.type(layer->out).dtype != DType::Float32) return std::nullopt;
  if (layer->kind == FusedLayer::Kind::ConvPart)
    return layer->slot.total == layer->last.channels ? layer : std::nullopt;
  if (layer->kind != FusedLayer::Kind::Conv || layer->residual != kNoVar) return std::nullopt;
  layer->kind = FusedLayer::Kind::ConvPart;
  layer->slot.total = layer->last.channels;
  return layer;
}

// The call of a convolution that fills a slot of `out` in place of making its own result.
std::optional<Node> filling(const Graph& graph, const Node& node, const Slot& slot, VarId out) {
  std::optional<FusedLayer> layer = as_part(graph, fused_layer_of(graph, node));
  if (!layer) return integer_convolution_into(graph, node, slot, out);
  layer->slot = slot;
  layer->out = out;
  return call_of(*layer);
}

class Surroundings {
 public:
  explicit Surroundings(const Graph& graph) : graph_(graph), uses_(graph), run_of_(graph.nodes.size()) {
    for (size_t i = 1; i < run_of_.size(); ++i)
      run_of_[i] = run_of_[i - 1] + (graph.nodes[i].is_control() ? 1 : 0);
  }

  const Uses& uses() const { return uses_; }

  /// The call that makes an image for `reader` alone, with no jump or label between the two. Else kNoNode.
  NodeId private_maker(VarId id, NodeId reader) const {
    const NodeId maker = uses_.producer(id);
    const bool is_private = maker != kNoNode && uses_.sole_reader(id) == reader &&
                            run_of_[maker] == run_of_[reader] && graph_.type(id).rank() == 4;
    return is_private ? maker : kNoNode;
  }

  /// Whether every run gives an image the channels of its bound.
  bool has_fixed_channels(VarId id) const {
    if (!graph_.type(id).dynamic) return true;
    const NodeId maker = uses_.producer(id);
    if (maker == kNoNode) return false;
    const int32_t bound = graph_.type(id).sizes[kChannels];
    const Node& node = graph_.nodes[maker];
    const std::optional<FusedLayer> layer = fused_layer_of(graph_, node);
    if (layer) return !layer->window.empty() && layer->last.channels == bound;
    return integer_channels_of(graph_, node) == bound;
  }

 private:
  const Graph& graph_;
  Uses uses_;
  std::vector<uint32_t> run_of_;
};

// The cat's operands, if they fill it in every run.
std::optional<Join> channel_cat_of(const Graph& graph, const Surroundings& around, const Node& node) {
  if (!node.is("aten::cat.out") || !names_channels(node.args[1])) return std::nullopt;
  Join join{{}, kChannels, node.args[2].var};
  const TensorType& whole = graph.type(join.out);
  if (!is_channels_last_image(whole) || !graph.vars[join.out].is_planned() ||
      around.uses().is_mutable(join.out))
    return std::nullopt;
  int64_t total = 0;
  for (const Argument& operand : node.args[0].members) {
    TensorType type = graph.type(operand.var);
    if (type.rank() != 4 || type.numel() == 0 || !around.has_fixed_channels(operand.var)) return std::nullopt;
    const int32_t channels = std::exchange(type.sizes[kChannels], whole.sizes[kChannels]);
    if (type.sizes != whole.sizes || type.dtype != whole.dtype || type.dynamic != whole.dynamic)
      return std::nullopt;
    join.parts.push_back({operand.var, {0, channels}});
    total += channels;
  }
  return total == whole.sizes[kChannels] ? std::optional(std::move(join)) : std::nullopt;
}

struct Writer {
  NodeId node;
  size_t part;
  int64_t first;
};

// In the order in which they run.
std::vector<Writer> writers_of(const Graph& graph, const Surroundings& around, const Join& join, NodeId cat) {
  std::vector<Writer> writers;
  int64_t first = 0;
  for (size_t i = 0; i < join.parts.size(); first += join.parts[i++].rows.count()) {
    const NodeId maker = around.private_maker(join.parts[i].var, cat);
    if (maker == kNoNode || !filling(graph, graph.nodes[maker], {}, join.out)) continue;
    // A file can declare a result as dynamic that cannot vary. The passes make no such tensor.
    if (graph.type(graph.nodes[maker].args[0].var).dynamic == graph.type(join.out).dynamic)
      writers.push_back({maker, i, first});
  }
  std::sort(writers.begin(), writers.end(), [](const Writer& a, const Writer& b) { return a.node < b.node; });
  return writers;
}

}  // namespace

std::optional<Graph> read_through_sources(const Graph& graph, uint64_t least_bytes) {
  const Surroundings around(graph);
  std::optional<Graph> changed;
  std::vector<bool> is_spared(graph.nodes.size());
  for (NodeId reader = 0; reader < graph.nodes.size(); ++reader) {
    std::optional<FusedLayer> layer = fused_layer_of(graph, graph.nodes[reader]);
    // A part has its source already.
    if (!layer || layer->kind != FusedLayer::Kind::Conv) continue;
    layer = as_part(graph, std::move(layer));
    if (!layer || graph.type(layer->input).nbytes() < least_bytes) continue;
    const NodeId maker = around.private_maker(layer->input, reader);
    if (maker == kNoNode || graph.nodes[maker].args[0].kind != Kind::Tensor) continue;
    const Node& move = graph.nodes[maker];
    const VarId input = move.args[0].var;
    if (around.uses().is_mutable(input) || !is_channels_last_image(graph.type(input)) ||
        graph.type(input).dtype != DType::Float32)
      continue;
    const std::optional<Source> slice = slice_of(graph, move);
    const std::optional<Source> source = slice ? slice : enlargement_of(graph, move);
    if (!source) continue;
    layer->input = input;
    layer->source = *source;
    if (!changed) changed = graph;
    changed->nodes[reader] = call_of(*layer);
    is_spared[maker] = true;
  }
  if (changed) changed->remove_nodes(is_spared);
  return changed;
}

// Each layer hands the unfinished image to the next, and the plan lays them all on top of one another. A join
// then adds the operands that no such layer makes.
std::optional<Graph> write_into_cats(const Graph& graph, uint64_t least_bytes) {
  const Surroundings around(graph);
  std::optional<Graph> changed;
  std::vector<bool> is_spared(graph.nodes.size());
  for (NodeId cat = 0; cat < graph.nodes.size(); ++cat) {
    std::optional<Join> join = channel_cat_of(graph, around, graph.nodes[cat]);
    if (!join || graph.type(join->out).nbytes() < least_bytes) continue;
    // A band that a join takes is made in its place there.
    const NodeId reader = around.uses().sole_reader(join->out);
    if (reader != kNoNode && join_of(graph, graph.nodes[reader])) continue;
    const std::vector<Writer> writers = writers_of(graph, around, *join, cat);
    if (writers.empty()) continue;
    if (!changed) changed = graph;
    const TensorType& whole = graph.type(join->out);
    is_spared[cat] = writers.size() == join->parts.size();
    VarId begun = kNoVar;
    for (const Writer& writer : writers) {
      const bool ends = is_spared[cat] && &writer == &writers.back();
      const VarId out = ends ? join->out : changed->add_temporary(whole);
      const Slot slot{std::exchange(begun, out), writer.first, whole.sizes[kChannels]};
      changed->nodes[writer.node] = *filling(graph, graph.nodes[writer.node], slot, out);
    }
    for (const Writer& writer : writers) {
      Join::Part& part = join->parts[writer.part];
      part = {begun, {writer.first, writer.first + part.rows.count()}};
    }
    changed->nodes[cat] = call_of(*join);
  }
  if (changed) changed->remove_nodes(is_spared);
  return changed;
}

}  // namespace wick::opt
