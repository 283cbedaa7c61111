#include "memory_planner/planner.h"

#include <algorithm>
#include <utility>

#include "memory_planner/strategies.h"

namespace wick::planner {
namespace {

bool is_valid(const std::vector<Buffer>& buffers) {
  constexpr uint64_t kLimit = uint64_t{1} << 62;
  uint64_t total = 0;
  for (const Buffer& buffer : buffers) {
    const bool is_power_of_two = buffer.alignment != 0 && (buffer.alignment & (buffer.alignment - 1)) == 0;
    if (!is_power_of_two || buffer.last < buffer.first || buffer.size > kLimit) return false;
    total += buffer.size + buffer.alignment;
    if (total > kLimit) return false;
  }
  return buffers.size() < UINT32_MAX;
}

// The peak of the live bytes, each buffer counting as `bytes(buffer)`.
template <class Bytes>
uint64_t peak(const std::vector<Buffer>& buffers, const Bytes& bytes) {
  std::vector<std::pair<uint64_t, int64_t>> changes;
  changes.reserve(2 * buffers.size());
  for (const Buffer& buffer : buffers) {
    changes.emplace_back(buffer.first, static_cast<int64_t>(bytes(buffer)));
    changes.emplace_back(uint64_t{buffer.last} + 1, -static_cast<int64_t>(bytes(buffer)));
  }
  std::sort(changes.begin(), changes.end());
  int64_t live = 0;
  int64_t most = 0;
  for (const auto& change : changes) most = std::max(most, live += change.second);
  return static_cast<uint64_t>(most);
}

class Search {
 public:
  explicit Search(const std::vector<Buffer>& buffers) : buffers_(buffers), offsets_(buffers.size()) {
    for (uint32_t i = 0; i < buffers.size(); ++i) {
      if (buffers[i].size > 0) members_.push_back(i);
    }
    best_.lower_bound = peak(buffers, [](const Buffer& buffer) { return buffer.size; });
    // Closing the last 0.4% is not worth a longer load.
    const uint64_t padded_peak =
        peak(buffers, [](const Buffer& buffer) { return align_up(buffer.size, buffer.alignment); });
    target_ = padded_peak + padded_peak / 256;
    best_.arena_size = place_in_time(buffers, members_, 0, offsets_);
    best_.offsets = offsets_;
    // Linear in the count, so that the time is too. The constant lets small inputs be searched well.
    budget_ = 400'000 + 256 * uint64_t{members_.size()};
  }

  Plan run() && {
    const auto steps = [](const Buffer& buffer) {
      return static_cast<double>(buffer.last - buffer.first) + 1;
    };
    std::vector<Order> orders = {
        descending([&](const Buffer& buffer) { return std::pair(buffer.size, steps(buffer)); }),
        descending([&](const Buffer& buffer) { return static_cast<double>(buffer.size) * steps(buffer); }),
        descending([&](const Buffer& buffer) { return std::pair(steps(buffer), buffer.size); }),
    };
    constexpr int kRounds = 200;
    for (int round = 0; round < kRounds; ++round) {
      for (Order& order : orders) {
        if (best_.arena_size <= target_ || budget_ == 0) return std::move(best_);
        attempt(order);
        promote_overflow(order, round);
      }
    }
    return std::move(best_);
  }

 private:
  template <class Key>
  Order descending(const Key& key) const {
    Order order = members_;
    std::stable_sort(order.begin(), order.end(),
                     [&](uint32_t a, uint32_t b) { return key(buffers_[b]) < key(buffers_[a]); });
    return order;
  }

  void attempt(const Order& order) {
    const uint64_t size = place_in_order(buffers_, order, budget_, offsets_);
    if (size >= best_.arena_size) return;
    best_.arena_size = size;
    best_.offsets = offsets_;
  }

  // The buffers that ended up too high choose earlier next time. How much earlier varies from round
  // to round, so that the search does not go in circles.
  void promote_overflow(Order& order, int round) const {
    const double factor = (round * 5 % 8) / 8.0;
    std::vector<double> rank(buffers_.size());
    for (size_t i = 0; i < order.size(); ++i) {
      const bool overflows = offsets_[order[i]] + buffers_[order[i]].size > target_;
      rank[order[i]] = overflows ? static_cast<double>(i) * factor - 0.5 : static_cast<double>(i);
    }
    std::stable_sort(order.begin(), order.end(), [&](uint32_t a, uint32_t b) { return rank[a] < rank[b]; });
  }

  const std::vector<Buffer>& buffers_;
  Order members_;
  std::vector<uint64_t> offsets_;
  Plan best_;
  uint64_t target_;
  uint64_t budget_;
};

}  // namespace

std::optional<Plan> plan(const std::vector<Buffer>& buffers) {
  if (!is_valid(buffers)) return std::nullopt;
  return Search(buffers).run();
}

}  // namespace wick::planner
