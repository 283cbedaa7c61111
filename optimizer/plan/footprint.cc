#include "optimizer/plan/footprint.h"

#include <algorithm>
#include <cstdio>
#include <iterator>
#include <set>
#include <tuple>

#include <wick/xnnpack.h>

#include "backends/xnnpack/payload/kinds.h"
#include "memory_planner/planner.h"
#include "optimizer/emit/writer.h"
#include "optimizer/ir/fused_layers.h"
#include "optimizer/ir/joins.h"
#include "runtime/extend/backend.h"
#include "runtime/file/flatbuffer.h"

namespace wick::opt {
namespace {

constexpr size_t kListedTensors = 5;
constexpr size_t kTensorsInMessage = 3;

// `describe` is called only for a tensor that makes the list.
template <class Describe>
void offer(Footprint& footprint, uint64_t bytes, const Describe& describe) {
  auto& list = footprint.largest;
  const auto place =
      std::find_if(list.begin(), list.end(), [&](const auto& listed) { return listed.bytes < bytes; });
  if (bytes == 0 || static_cast<size_t>(place - list.begin()) == kListedTensors) return;
  list.insert(place, {bytes, describe()});
  if (list.size() > kListedTensors) list.pop_back();
}

uint64_t bytes_of(const xnn::Value& value) {
  return static_cast<uint64_t>(value.shape.numel()) * static_cast<uint64_t>(xnn::bits_of(value.type) / 8);
}

void add_subgraph(const xnn::Graph& subgraph, Footprint& footprint) {
  footprint.delegated_operators += subgraph.nodes.size();
  std::vector<planner::Buffer> buffers(subgraph.values.size());
  for (uint32_t step = 0; step < subgraph.nodes.size(); ++step) {
    const xnn::Node& node = subgraph.nodes[step];
    for (const xnn::Id input : node.inputs) buffers[input].last = step;
    const xnn::Value& result = subgraph.values[node.output];
    if (result.role != xnn::Role::Internal) continue;
    buffers[node.output] = {bytes_of(result), 1, step, step};
    offer(footprint, bytes_of(result), [&] {
      char text[512];
      Diagnostic line(text);
      WICK_MESSAGE(Replace, line, "{} from XNNPACK's {}", result.shape, xnn::info_of(node.kind).name);
      return std::string(text);
    });
  }
  const std::optional<planner::Plan> plan = planner::plan(buffers);
  footprint.workspace_bytes = std::max(footprint.workspace_bytes, plan ? plan->arena_size : UINT64_MAX);
}

void add_delegate(const Node& node, NamedData& named_data, Footprint& footprint) {
  ++footprint.delegates;
  if (node.subgraph != nullptr) return add_subgraph(*node.subgraph, footprint);
  xnn::Graph subgraph;
  Diagnostic ignored;
  if (read_subgraph(node, named_data, subgraph, ignored) == Status::Ok)
    return add_subgraph(subgraph, footprint);
  ++footprint.delegated_operators;
}

// A tensor is named after the first instruction that has it. Those that come to lie in its bytes are left
// out.
void add_planned_tensors(const Graph& graph, Footprint& footprint) {
  std::set<std::tuple<uint32_t, uint64_t, uint64_t>> seen;
  const auto add = [&](const Argument& argument, const Node* node) {
    for_each_var(argument, [&](VarId id, Access /*access*/) {
      const Var& var = graph.vars[id];
      if (!var.is_planned() || !seen.emplace(var.place.arena, var.place.offset, var.type.nbytes()).second)
        return;
      offer(footprint, var.type.nbytes(),
            [&] { return var.type.describe() + (node != nullptr ? " in " + node->name() : ", an input"); });
    });
  };
  for (const Argument& input : graph.inputs) add(input, nullptr);
  for (const Node& node : graph.nodes) {
    for (const Argument& argument : node.args) add(argument, &node);
  }
}

void add_traffic(const Graph& graph, const Node& node, Footprint& footprint) {
  // The layer that began the `cat` has been counted for all of it.
  if (begun_result_of(graph, node) != kNoVar) return;
  const std::optional<Join> join = join_of(graph, node);
  uint64_t& total = join ? footprint.joined_bytes : footprint.computed_bytes;
  for_each_write(node, [&](VarId id) { total = saturating_add(total, graph.type(id).nbytes()); });
  for (const Inlay& inlay : join ? placed_inlays_of(graph, *join) : std::vector<Inlay>())
    total -= graph.type(inlay.var).nbytes();
}

}  // namespace

Status read_subgraph(const Node& node, NamedData& named_data, xnn::Graph& subgraph, Diagnostic& diag) {
  const std::string_view backend = text_of(node.exported_delegate->backend());
  WICK_CHECK(diag, backend == xnnpack_backend().id, Unsupported, "it is for the backend '{}'", backend);
  WICK_TRY(xnn::read_payload(node.exported_payload, named_data, subgraph, diag));
  return xnn::check_graph(subgraph, diag);
}

Footprint footprint_of(const Graph& graph, NamedData& named_data) {
  Footprint footprint;
  footprint.method = graph.name();
  footprint.arena_bytes = graph.arena_bytes();
  const std::vector<bool> is_silent = find_silent_nodes(graph);
  footprint.instructions = static_cast<size_t>(std::count(is_silent.begin(), is_silent.end(), false));
  add_planned_tensors(graph, footprint);
  for (const Node& node : graph.nodes) {
    if (node.kind == NodeKind::Delegate) add_delegate(node, named_data, footprint);
    if (node.kind == NodeKind::Kernel && !node.is_free()) ++footprint.kernel_operators;
    if (graph.is_lifted && !node.is_free()) add_traffic(graph, node, footprint);
    if (node.is_fused()) ++footprint.fused_operators;
  }
  return footprint;
}

std::string rounded_size(uint64_t bytes) {
  constexpr const char* kUnits[] = {"B", "KiB", "MiB", "GiB", "TiB"};
  auto size = static_cast<double>(bytes);
  size_t unit = 0;
  for (; size >= 1024 && unit + 1 < std::size(kUnits); ++unit) size /= 1024;
  char text[32];
  (void)std::snprintf(text, sizeof(text), "%.*f %s", unit > 0 ? 1 : 0, size, kUnits[unit]);
  return text;
}

std::string describe_size(uint64_t bytes) {
  return std::to_string(bytes) + " bytes" + (bytes < 1024 ? "" : " (" + rounded_size(bytes) + ")");
}

void append_largest_tensors(const Footprint& footprint, Diagnostic& diag) {
  if (!footprint.largest.empty()) WICK_MESSAGE(Append, diag, "\nIts largest tensors:");
  for (size_t i = 0; i < std::min(footprint.largest.size(), kTensorsInMessage); ++i) {
    const Footprint::LargeTensor& tensor = footprint.largest[i];
    WICK_MESSAGE(Append, diag, "\n  {}: {}", rounded_size(tensor.bytes), tensor.description);
  }
}

Status check_limit(const Footprint& footprint, uint64_t limit, Diagnostic& diag) {
  const uint64_t needed = saturating_add(footprint.arena_bytes, footprint.workspace_bytes);
  if (needed <= limit) return Status::Ok;
  const Status status = WICK_FAIL(diag, LimitExceeded,
                                  "'{}' needs {} for its tensors, but the memory limit is {}.\n"
                                  "Raise the limit, or export the model with smaller shapes or bounds.",
                                  footprint.method, describe_size(needed), describe_size(limit));
  append_largest_tensors(footprint, diag);
  return status;
}

}  // namespace wick::opt
