#include "optimizer/plan/gaps.h"

#include <algorithm>
#include <set>

#include "kernels/core/blocks.h"
#include "optimizer/ir/lifetimes.h"

namespace wick::opt {
namespace {

using Range = std::pair<uint64_t, uint64_t>;

Range range_of(const Var& var) { return {var.place.offset, var.place.offset + var.type.nbytes()}; }

// What no static result ever takes. That may be another method's state, or pages that no run touches.
std::multiset<Range> unused_ranges(const Graph& graph, const std::vector<Life>& lives) {
  std::vector<Range> used;
  for (VarId id = 0; id < lives.size(); ++id) {
    const Var& var = graph.vars[id];
    if (lives[id].exists() && var.place.arena == 1 && var.role == Role::Temporary && !var.type.dynamic)
      used.push_back(range_of(var));
  }
  std::sort(used.begin(), used.end());
  std::multiset<Range> unused;
  uint64_t end = 0;
  for (const Range& range : used) {
    // Less than a cache line is the padding between two tensors.
    if (range.first >= end + kCacheLine) unused.emplace(end, range.first);
    end = std::max(end, range.second);
  }
  unused.emplace(end, UINT64_MAX);
  return unused;
}

// The place of the last gap is the best, as it is still in the cache.
Gap gap_between(const std::multiset<Range>& taken, uint64_t size, uint64_t last) {
  Gap found;
  uint64_t start = 0;
  for (const auto& [begin, end] : taken) {
    if (last >= start && begin >= last && begin - last >= size) return {last, size};
    if (found.size == 0 && begin >= start && begin - start >= size) found = {start, size};
    start = std::max(start, saturating_add(end, kCacheLine - 1) / kCacheLine * kCacheLine);
  }
  return found;
}

}  // namespace

std::vector<Gap> find_gaps(const Graph& graph, const std::vector<uint64_t>& needs) {
  const std::vector<Life> lives = find_lives(graph, Uses(graph));
  std::vector<std::vector<Range>> starting(graph.nodes.size() + 2);
  std::vector<std::vector<Range>> ending(starting.size());
  for (VarId id = 0; id < lives.size(); ++id) {
    if (!lives[id].exists() || graph.vars[id].place.arena != 1) continue;
    starting[lives[id].first].push_back(range_of(graph.vars[id]));
    ending[lives[id].last].push_back(range_of(graph.vars[id]));
  }
  std::multiset<Range> taken = unused_ranges(graph, lives);
  std::vector<Gap> gaps(graph.nodes.size());
  uint64_t last = 0;
  for (size_t step = 0; step <= graph.nodes.size(); ++step) {
    taken.insert(starting[step].begin(), starting[step].end());
    if (step > 0 && needs[step - 1] > 0) {
      const Gap gap = gaps[step - 1] = gap_between(taken, needs[step - 1], last);
      if (gap.size > 0) last = gap.offset;
    }
    for (const Range& range : ending[step]) taken.erase(taken.find(range));
  }
  return gaps;
}

}  // namespace wick::opt
