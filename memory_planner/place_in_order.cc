#include <algorithm>
#include <utility>

#include "memory_planner/strategies.h"

namespace wick::planner {
namespace {

// Finds the placed buffers that are live during a span of steps. The leaves of the tree are all the
// buffers, sorted by their first step, and each node holds the latest end of those placed below it.
class PlacedBuffers {
 public:
  PlacedBuffers(const std::vector<Buffer>& buffers, Order members)
      : buffers_(buffers), by_first_(std::move(members)), leaf_of_(buffers.size()) {
    std::sort(by_first_.begin(), by_first_.end(),
              [&](uint32_t a, uint32_t b) { return buffers[a].first < buffers[b].first; });
    while (leaves_ < by_first_.size()) leaves_ *= 2;
    ends_.assign(2 * leaves_, 0);
    for (size_t i = 0; i < by_first_.size(); ++i) leaf_of_[by_first_[i]] = leaves_ + i;
  }

  void add(uint32_t index) {
    const uint64_t end = uint64_t{buffers_[index].last} + 1;
    for (size_t node = leaf_of_[index]; node > 0 && ends_[node] < end; node /= 2) ends_[node] = end;
  }

  template <class Visit>
  void for_each_live_with(const Buffer& buffer, const Visit& visit) const {
    search(1, 0, leaves_, buffer, visit);
  }

 private:
  template <class Visit>
  void search(size_t node, size_t first_leaf, size_t width, const Buffer& buffer, const Visit& visit) const {
    if (ends_[node] <= buffer.first || buffers_[by_first_[first_leaf]].first > buffer.last) return;
    if (width == 1) return visit(by_first_[first_leaf]);
    search(2 * node, first_leaf, width / 2, buffer, visit);
    search(2 * node + 1, first_leaf + width / 2, width / 2, buffer, visit);
  }

  const std::vector<Buffer>& buffers_;
  Order by_first_;
  std::vector<size_t> leaf_of_;
  std::vector<uint64_t> ends_;
  size_t leaves_ = 1;
};

}  // namespace

uint64_t place_in_order(const std::vector<Buffer>& buffers, const Order& order, uint64_t& budget,
                        std::vector<uint64_t>& offsets) {
  PlacedBuffers placed(buffers, order);
  std::vector<std::pair<uint64_t, uint64_t>> taken;
  uint64_t end = 0;
  auto next = order.begin();
  for (; next != order.end() && budget > 0; ++next) {
    const Buffer& buffer = buffers[*next];
    taken.clear();
    placed.for_each_live_with(buffer, [&](uint32_t other) {
      taken.emplace_back(offsets[other], offsets[other] + buffers[other].size);
    });
    std::sort(taken.begin(), taken.end());
    budget -= std::min<uint64_t>(budget, taken.size() + 1);

    uint64_t offset = 0;
    for (const auto& [start, stop] : taken) {
      if (offset + buffer.size <= start) break;
      offset = std::max(offset, align_up(stop, buffer.alignment));
    }
    offsets[*next] = offset;
    end = std::max(end, offset + buffer.size);
    placed.add(*next);
  }
  return place_in_time(buffers, Order(next, order.end()), end, offsets);
}

}  // namespace wick::planner
