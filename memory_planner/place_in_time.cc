#include <algorithm>
#include <map>
#include <queue>
#include <set>
#include <utility>

#include "memory_planner/strategies.h"

namespace wick::planner {
namespace {

// The holes below `top_`. Everything above it is free.
class FreeList {
 public:
  explicit FreeList(uint64_t base) : top_(base) {}

  uint64_t take(uint64_t size, uint64_t alignment) {
    auto hole = by_size_.lower_bound({size, 0});
    if (hole != by_size_.end() && align_up(hole->second, alignment) + size > hole->second + hole->first) {
      hole = by_size_.lower_bound({size + alignment - 1, 0});  // Fits wherever it starts.
    }
    const uint64_t start = hole != by_size_.end() ? hole->second : top_;
    const uint64_t offset = align_up(start, alignment);
    if (hole != by_size_.end()) {
      const uint64_t end = start + hole->first;
      remove(start, end);
      add(offset + size, end);
    } else {
      top_ = offset + size;
    }
    add(start, offset);
    return offset;
  }

  void give_back(uint64_t start, uint64_t end) {
    if (const auto after = by_start_.find(end); after != by_start_.end()) end = remove(end, after->second);
    if (auto before = by_start_.lower_bound(start);
        before != by_start_.begin() && (--before)->second == start) {
      start = before->first;
      remove(start, before->second);
    }
    if (end == top_) {
      top_ = start;
    } else {
      add(start, end);
    }
  }

 private:
  void add(uint64_t start, uint64_t end) {
    if (start == end) return;
    by_start_[start] = end;
    by_size_.insert({end - start, start});
  }

  uint64_t remove(uint64_t start, uint64_t end) {
    by_size_.erase({end - start, start});
    by_start_.erase(start);
    return end;
  }

  std::map<uint64_t, uint64_t> by_start_;
  std::set<std::pair<uint64_t, uint64_t>> by_size_;
  uint64_t top_;
};

}  // namespace

uint64_t place_in_time(const std::vector<Buffer>& buffers, Order members, uint64_t base,
                       std::vector<uint64_t>& offsets) {
  // Of those that start together, the longest-lived go first, and so lowest.
  std::stable_sort(members.begin(), members.end(), [&](uint32_t a, uint32_t b) {
    return std::pair(buffers[a].first, buffers[b].last) < std::pair(buffers[b].first, buffers[a].last);
  });
  FreeList free_list(base);
  using Ending = std::pair<uint32_t, uint32_t>;
  std::priority_queue<Ending, std::vector<Ending>, std::greater<>> live;
  uint64_t end = base;
  for (const uint32_t index : members) {
    const Buffer& buffer = buffers[index];
    for (; !live.empty() && live.top().first < buffer.first; live.pop()) {
      const uint32_t ended = live.top().second;
      free_list.give_back(offsets[ended], offsets[ended] + buffers[ended].size);
    }
    offsets[index] = free_list.take(buffer.size, buffer.alignment);
    end = std::max(end, offsets[index] + buffer.size);
    live.emplace(buffer.last, index);
  }
  return end;
}

}  // namespace wick::planner
