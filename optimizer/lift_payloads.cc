#include "optimizer/lift_payloads.h"

#include <algorithm>
#include <map>
#include <optional>

#include "optimizer/payload_translator.h"
#include "optimizer/uses.h"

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

bool is_all_float32(const xnn::Graph& payload) {
  return std::all_of(payload.values.begin(), payload.values.end(),
                     [](const xnn::Value& value) { return value.type == xnn::Type::F32; });
}

std::optional<xnn::Graph> read_if_liftable(const Node& delegate, NamedData& named_data,
                                           const Options& options, uint64_t& room) {
  xnn::Graph payload;
  Diagnostic ignored;
  const bool is_sound =
      xnn::read_payload(delegate.exported_payload, named_data, payload, ignored) == Status::Ok &&
      xnn::check_graph(payload, ignored) == Status::Ok;
  if (is_sound && (options.fuse_4bit || is_all_float32(payload))) return payload;
  room -= std::min(room, is_sound ? size_of(payload) : room / 4 + 1);
  return std::nullopt;
}

}  // namespace

void lift_payloads(const Program& program, Workshop& workshop, Graph& graph) {
  const auto is_delegate = [](const Node& node) { return node.kind == NodeKind::Delegate; };
  if (std::none_of(graph.nodes.begin(), graph.nodes.end(), is_delegate)) return;
  const Options& options = workshop.options();
  const Uses uses(graph);
  NamedData named_data(program, options.data_files);
  PayloadConstants constants;
  constants.nibble_bytes_left = std::min(options.limits.delegate_bytes, options.limits.optimizer_bytes);
  // Any number of calls can name one payload, so it is read once.
  std::map<std::pair<const void*, size_t>, std::optional<xnn::Graph>> payloads;
  uint64_t& room = workshop.room_for_lifting();
  std::vector<Node> nodes;
  const auto lift = [&](const Node& node) {
    const Bytes bytes = node.exported_payload.bytes;
    const auto [entry, is_new] = payloads.try_emplace({bytes.data(), bytes.size()});
    std::optional<xnn::Graph>& payload = entry->second;
    if (is_new) payload = read_if_liftable(node, named_data, options, room);
    if (!payload) return false;
    room -= std::min(room, size_of(*payload));
    if (!translate_payload(graph, node, *payload, constants, nodes)) {
      payload.reset();
      return false;
    }
    if (is_new) for_each_key(*payload, [&](const std::string& key) { graph.lifted_keys.push_back(key); });
    return true;
  };
  for (Node& node : graph.nodes) {
    if (!is_delegate(node) || room == 0 || !uses.is_pure(node) || !lift(node))
      nodes.push_back(std::move(node));
  }
  graph.nodes = std::move(nodes);
}

std::set<std::string> find_spent_keys(const Program& program, const std::vector<const Graph*>& methods) {
  std::set<std::string> keys;
  for (const Graph* graph : methods) keys.insert(graph->lifted_keys.begin(), graph->lifted_keys.end());
  NamedData named_data(program, {});
  std::set<const void*> seen;
  for (const Graph* graph : methods) {
    for (const Var& var : graph->vars) keys.erase(var.data.key);
    for (const Node& node : graph->nodes) {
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
