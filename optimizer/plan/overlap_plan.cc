// Each buffer in turn goes where it widens the plan least, at either end. That is tried in three orders.
#include "optimizer/plan/overlap_plan.h"

#include <algorithm>
#include <numeric>
#include <tuple>

namespace wick::opt {
namespace {

class Planner {
 public:
  explicit Planner(const std::vector<OverlapBuffer>& buffers) : buffers_(buffers), offsets_(buffers.size()) {}

  void place(size_t index) {
    const int64_t bytes = in_words(buffers_[index].bytes);
    std::vector<std::pair<int64_t, int64_t>> banned;  // Offsets strictly between these.
    std::vector<int64_t> candidates{low_, high_ - bytes};
    for (const size_t other : placed_) {
      const Life& own = buffers_[index].life;
      const Life& others = buffers_[other].life;
      if (own.last < others.first || others.last < own.first) continue;
      const auto& range =
          banned.emplace_back(offsets_[other] - gap(index, other), offsets_[other] + gap(other, index));
      candidates.insert(candidates.end(), {range.first, range.second});
    }
    const auto cost = [&](int64_t offset) {
      const auto holds = [&](const auto& range) { return offset > range.first && offset < range.second; };
      // At an end of the plan, it leaves the most room in one piece.
      return std::tuple(std::any_of(banned.begin(), banned.end(), holds),
                        std::max(high_, offset + bytes) - std::min(low_, offset),
                        std::min(offset - low_, high_ - offset - bytes));
    };
    offsets_[index] = *std::min_element(candidates.begin(), candidates.end(),
                                        [&](int64_t a, int64_t b) { return cost(a) < cost(b); });
    low_ = std::min(low_, offsets_[index]);
    high_ = std::max(high_, offsets_[index] + bytes);
    placed_.push_back(index);
  }

  int64_t size() const { return high_ - low_; }
  std::vector<int64_t> offsets() const {
    std::vector<int64_t> from_zero = offsets_;
    for (int64_t& offset : from_zero) offset -= low_;
    return from_zero;
  }

 private:
  // From the start of one buffer to that of another above it, at least.
  int64_t gap(size_t lower, size_t upper) const {
    const OverlapBuffer& result = buffers_[lower];
    int64_t bytes = result.bytes;
    for (const auto& [operand, lead] : result.may_overwrite) {
      if (operand == upper && buffers_[upper].life.last == result.life.first) bytes = std::min(bytes, lead);
    }
    return in_words(bytes);
  }

  const std::vector<OverlapBuffer>& buffers_;
  std::vector<int64_t> offsets_;
  std::vector<size_t> placed_;
  int64_t low_ = 0, high_ = 0;
};

}  // namespace

std::vector<int64_t> plan_with_overlaps(const std::vector<OverlapBuffer>& buffers) {
  using Key = int64_t (*)(const OverlapBuffer&);
  constexpr Key kOrders[] = {[](const OverlapBuffer& buffer) { return -buffer.bytes; },
                             [](const OverlapBuffer& buffer) { return int64_t{buffer.life.first}; },
                             [](const OverlapBuffer& buffer) { return -int64_t{buffer.life.last}; }};
  std::vector<int64_t> best;
  int64_t least = INT64_MAX;
  for (const Key key : kOrders) {
    std::vector<size_t> order(buffers.size());
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(),
                     [&](size_t a, size_t b) { return key(buffers[a]) < key(buffers[b]); });
    Planner planner(buffers);
    for (const size_t index : order) planner.place(index);
    if (planner.size() < least) std::tie(least, best) = std::pair(planner.size(), planner.offsets());
  }
  return best;
}

}  // namespace wick::opt
