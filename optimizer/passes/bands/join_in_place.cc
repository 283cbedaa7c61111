#include "kernels/core/dtypes.h"
#include "optimizer/ir/joins.h"
#include "optimizer/ir/patterns.h"
#include "optimizer/passes/bands/bands.h"

namespace wick::opt {
namespace {

// Less saves no time to speak of, and would make firmware link one more operator.
constexpr uint64_t kSmallestJoin = 65536;

std::optional<Join> as_join(const Graph& graph, const Node& cat) {
  const TensorType& whole = graph.type(cat.args[2].var);
  const std::optional<std::vector<int>> dim = dims_in(cat.args[1], whole.rank());
  if (!dim || whole.dynamic || whole.nbytes() < kSmallestJoin || !is_numeric(whole.dtype))
    return std::nullopt;
  Join join{{}, static_cast<size_t>(dim->front()), cat.args[2].var};
  for (const Argument& part : cat.args[0].members) {
    const TensorType& type = graph.type(part.var);
    if (type.dynamic || type.dtype != whole.dtype || type.numel() == 0) return std::nullopt;
    join.parts.push_back({part.var, {0, type.sizes[join.dim]}});
  }
  return join;
}

}  // namespace

void join_in_place(Graph& graph) {
  for (Node& node : graph.nodes) {
    const std::optional<Join> join = node.is("aten::cat.out") ? as_join(graph, node) : std::nullopt;
    if (join && !inlays_of(graph, *join).empty()) node = call_of(*join);
  }
}

}  // namespace wick::opt
