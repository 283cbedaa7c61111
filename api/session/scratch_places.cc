#include "api/session/scratch_places.h"

#include <algorithm>

#include "optimizer/plan/gaps.h"
#include "runtime/execute/method_state.h"

namespace wick {
namespace {

constexpr size_t kLargeScratch = 512 << 10;

// What a dynamic call needs changes from run to run.
size_t need_of(const Call& call) { return call.is_fixed() ? call.scratch_bytes() : 0; }

}  // namespace

bool has_large_scratch(const Method& method) {
  const Span<Call> calls = MethodInternals::state(method).calls;
  return std::any_of(calls.begin(), calls.end(),
                     [](const Call& call) { return need_of(call) >= kLargeScratch; });
}

std::vector<Span<uint8_t>> find_scratch_places(const opt::Graph& graph, Span<uint8_t> arena,
                                               const Method& method) {
  const Span<Call> calls = MethodInternals::state(method).calls;
  // Lifting has added the views that have no instruction.
  std::vector<size_t> nodes;
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    if (graph.nodes[i].exported_operator != nullptr || graph.nodes[i].exported_delegate != nullptr)
      nodes.push_back(i);
  }
  if (nodes.size() != calls.size()) return {};
  std::vector<uint64_t> needs(graph.nodes.size());
  for (size_t i = 0; i < calls.size(); ++i) needs[nodes[i]] = need_of(calls[i]);
  const std::vector<opt::Gap> gaps = opt::find_gaps(graph, needs);
  // The common scratch has to serve those that find no gap. It stays in the cache, so all that fit it use it.
  uint64_t common = kLargeScratch / 8;
  for (const size_t node : nodes) common = std::max(common, gaps[node].size == 0 ? needs[node] : 0);
  std::vector<Span<uint8_t>> places(calls.size());
  for (size_t i = 0; i < calls.size(); ++i) {
    const opt::Gap gap = gaps[nodes[i]];
    if (gap.size > common && gap.offset + gap.size <= arena.size())
      places[i] = {arena.data() + gap.offset, static_cast<size_t>(gap.size)};
  }
  return places;
}

}  // namespace wick
