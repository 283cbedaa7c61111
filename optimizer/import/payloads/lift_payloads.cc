#include "optimizer/import/payloads/lift_payloads.h"

#include <algorithm>
#include <map>
#include <optional>

#include <wick/xnnpack.h>

#include "optimizer/import/payloads/inliner.h"
#include "optimizer/import/payloads/translator.h"
#include "optimizer/plan/footprint.h"
#include "runtime/extend/backend.h"
#include "runtime/file/flatbuffer.h"
#include "runtime/file/format_version.h"

namespace wick::opt {
namespace {

template <class Visit>
void for_each_key(const xnn::Graph& payload, const Visit& visit) {
  for (const xnn::Value& value : payload.values) {
    for (const Data* data : {&value.data, &value.quantization.scales}) {
      if (!data->key.empty()) visit(data->key);
    }
  }
}

uint64_t size_of(const xnn::Graph& payload) { return payload.nodes.size() + payload.values.size(); }

std::optional<xnn::Graph> read_if_liftable(const Node& delegate, bool is_needed, NamedData& named_data,
                                           const Options& options, uint64_t& room) {
  xnn::Graph payload;
  Diagnostic ignored;
  const bool is_sound = read_subgraph(delegate, named_data, payload, ignored) == Status::Ok;
  if (is_sound && (is_needed || gains_from_lifting(payload, options.target))) return payload;
  room -= std::min(room, is_sound ? size_of(payload) : room / 4 + 1);
  return std::nullopt;
}

bool is_for_xnnpack(const Node& node) {
  return node.exported_delegate != nullptr &&
         text_of(node.exported_delegate->backend()) == xnnpack_backend().id;
}

// The backend would read it as it lies.
bool has_misdeclared_argument(const Program& program, const Graph& graph, const Node& delegate) {
  return format_version_of(program) == 0 &&
         std::any_of(delegate.args.begin(), delegate.args.end(), [&](const Argument& argument) {
           return argument.kind == Kind::Tensor && has_uncommon_order(graph.type(argument.var));
         });
}

}  // namespace

bool lift_payloads(const Program& program, Workshop& workshop, Graph& graph) {
  const Options& options = workshop.options();
  if (options.target.trust == xnn::Trust::Everything ||
      std::none_of(graph.nodes.begin(), graph.nodes.end(), is_for_xnnpack))
    return false;
  NamedData named_data(program, options.data_files);
  PayloadConstants constants;
  constants.bytes_left = std::min(options.limits.delegate_bytes, options.limits.optimizer_bytes);
  constants.are_exported = format_version_of(program) == 0;
  constants.keeps_integers = (options.target.fuses_integers || !options.target.is_host) && graph.is_lifted;
  Inliner inliner(graph);
  // Any number of calls can name one payload, so it is read once.
  std::map<std::pair<const void*, size_t>, std::optional<xnn::Graph>> payloads;
  uint64_t& room = workshop.room_for_lifting();
  std::vector<Node> nodes;
  const auto lift = [&](const Node& node) {
    const Bytes bytes = node.exported_payload.bytes;
    const auto [entry, is_new] = payloads.try_emplace({bytes.data(), bytes.size()});
    std::optional<xnn::Graph>& payload = entry->second;
    if (is_new)
      payload =
          read_if_liftable(node, has_misdeclared_argument(program, graph, node), named_data, options, room);
    if (!payload) return false;
    room -= std::min(room, size_of(*payload));
    const size_t first_node = nodes.size();
    const auto first_var = static_cast<VarId>(graph.vars.size());
    if (!translate_payload(graph, node, *payload, options.target, constants, nodes) ||
        (!graph.is_lifted && !inliner.adopt(nodes, first_node, first_var))) {
      nodes.resize(first_node);
      for (VarId id = first_var; id < graph.vars.size(); ++id) graph.vars[id].place = {};
      payload.reset();
      return false;
    }
    if (is_new) for_each_key(*payload, [&](const std::string& key) { graph.lifted_keys.push_back(key); });
    return true;
  };
  bool has_lifted = false;
  for (Node& node : graph.nodes) {
    if (is_for_xnnpack(node) && room > 0 && lift(node)) {
      has_lifted = true;
    } else {
      nodes.push_back(std::move(node));
    }
  }
  graph.nodes = std::move(nodes);
  return has_lifted;
}

bool has_payload_to_lift(const Program& program, const Graph& graph, const Options& options) {
  if (options.target.trust == xnn::Trust::Everything) return false;
  NamedData named_data(program, options.data_files);
  std::set<const void*> seen;
  return std::any_of(graph.nodes.begin(), graph.nodes.end(), [&](const Node& node) {
    if (!is_for_xnnpack(node) || !seen.insert(node.exported_payload.bytes.data()).second) return false;
    xnn::Graph payload;
    Diagnostic ignored;
    return !options.target.has_xnnpack || read_subgraph(node, named_data, payload, ignored) != Status::Ok ||
           !xnn::is_exact(payload, options.target.trust) || has_layer_to_fuse(payload, options.target) ||
           has_misdeclared_argument(program, graph, node);
  });
}

std::set<std::string> find_spent_keys(const Program& program, const std::vector<const Graph*>& methods) {
  std::set<std::string> keys;
  for (const Graph* graph : methods) keys.insert(graph->lifted_keys.begin(), graph->lifted_keys.end());
  NamedData named_data(program, {});
  std::set<const void*> seen;
  for (const Graph* graph : methods) {
    for (const Var& var : graph->vars) keys.erase(var.data.key);
    for (const Node& node : graph->nodes) {
      if (node.subgraph != nullptr)
        for_each_key(*node.subgraph, [&](const std::string& key) { keys.erase(key); });
      if (keys.empty() || node.exported_delegate == nullptr ||
          !seen.insert(node.exported_payload.bytes.data()).second)
        continue;
      xnn::Graph payload;
      Diagnostic ignored;
      // Another backend's payload can name anything.
      if (xnn::read_payload(node.exported_payload, named_data, payload, ignored) != Status::Ok) return {};
      for_each_key(payload, [&](const std::string& key) { keys.erase(key); });
    }
  }
  return keys;
}

}  // namespace wick::opt
