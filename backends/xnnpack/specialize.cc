#include <algorithm>
#include <cmath>
#include <utility>

#include "backends/xnnpack/kinds.h"
#include "backends/xnnpack/rewrite.h"

namespace wick::xnn {
namespace {

bool is_trivial_argmax(const Node& node) {
  return node.kind == NodeKind::ArgMaxPool && is_one_pixel(node.window);
}

// Pads one element and slices it away again, which leaves the encoding of `filling` to XNNPACK.
void fill(Graph& graph, std::vector<Shape>& shapes, Id result, float filling) {
  const Shape shape = shapes[result];
  Value seed = graph.values[result];
  seed.role = Role::Constant;
  seed.shape = {};
  for (int dim = 0; dim < shape.rank(); ++dim) seed.shape.push_back(1);
  seed.data = Data::own(std::vector<uint8_t>(static_cast<size_t>(bits_of(seed.type)) / 8));
  Value padded = seed;
  padded.role = Role::Internal;
  padded.data = {};

  std::vector<uint32_t> sizes(shape.begin(), shape.end());
  std::vector<uint32_t> after = sizes;
  for (size_t dim = 1; dim < after.size(); ++dim) --after[dim];
  padded.shape = shape;
  ++padded.shape[0];
  shapes.push_back(seed.shape);
  shapes.push_back(padded.shape);
  const Id from = graph.add(std::move(seed));
  const Id to = graph.add(std::move(padded));

  Node& pad = graph.add(NodeKind::Pad, {from}, to);
  pad.before.resize(sizes.size());
  pad.after = std::move(after);
  pad.scalar = filling;
  Node& slice = graph.add(NodeKind::Slice, {to}, result);
  slice.before.resize(sizes.size());
  slice.before[0] = 1;
  slice.sizes = std::move(sizes);
}

}  // namespace

bool needs_specializing(const Graph& graph, const std::vector<Shape>& shapes) {
  const auto is_empty = [&](Id id) { return shapes[id].numel() == 0; };
  return std::any_of(graph.nodes.begin(), graph.nodes.end(), [&](const Node& node) {
    return is_trivial_argmax(node) || std::any_of(node.inputs.begin(), node.inputs.end(), is_empty);
  });
}

void specialize(Graph& graph, std::vector<Shape>& shapes) {
  const auto is_empty = [&](Id id) { return shapes[id].numel() == 0; };
  for (Node& node : std::exchange(graph.nodes, {})) {
    if (is_empty(node.output)) continue;
    if (is_trivial_argmax(node)) {
      fill(graph, shapes, std::exchange(node.indices, kNoId), 0);
      node.kind = NodeKind::Copy;
    }
    if (node.kind == NodeKind::Concatenate) {
      node.inputs.erase(std::remove_if(node.inputs.begin(), node.inputs.end(), is_empty), node.inputs.end());
      if (node.inputs.size() == 1) node.kind = NodeKind::Copy;
    }
    // Only padding, a sum of no products and a mean of nothing make something from an empty value.
    if (is_empty(node.inputs[0])) {
      const float sum_or_mean = node.kind == NodeKind::BatchMatMul ? 0 : NAN;
      fill(graph, shapes, node.output, node.kind == NodeKind::Pad ? node.scalar : sum_or_mean);
    } else {
      graph.nodes.push_back(std::move(node));
    }
  }
  drop_dead_nodes(graph);
}

}  // namespace wick::xnn
