#include "memory_planner/planner.h"

#include <algorithm>
#include <numeric>
#include <random>

#include <gtest/gtest.h>

#include "memory_planner/strategies.h"

namespace wick::planner {
namespace {

std::vector<Buffer> random_buffers(uint32_t seed) {
  std::mt19937 random(seed);
  const uint32_t steps = 1 + random() % 60;
  const uint32_t longest = 1 + random() % steps;
  std::vector<Buffer> buffers(random() % 80);
  for (Buffer& buffer : buffers) {
    buffer.size = random() % (uint64_t{2} << random() % 16);
    buffer.alignment = 1U << random() % 7;
    buffer.first = random() % steps;
    buffer.last = buffer.first + random() % longest;
  }
  return buffers;
}

testing::AssertionResult is_sound(const std::vector<Buffer>& buffers, const std::vector<uint64_t>& offsets,
                                  uint64_t size) {
  for (size_t i = 0; i < buffers.size(); ++i) {
    const Buffer& a = buffers[i];
    if (offsets[i] % a.alignment != 0) return testing::AssertionFailure() << i << " is misaligned";
    if (offsets[i] + a.size > size) return testing::AssertionFailure() << i << " passes the end";
    for (size_t j = 0; j < i; ++j) {
      const Buffer& b = buffers[j];
      const bool together = a.first <= b.last && b.first <= a.last;
      const bool share =
          std::max(offsets[i], offsets[j]) < std::min(offsets[i] + a.size, offsets[j] + b.size);
      if (together && share) return testing::AssertionFailure() << i << " overlaps " << j;
    }
  }
  return testing::AssertionSuccess();
}

uint64_t most_live_bytes(const std::vector<Buffer>& buffers) {
  uint64_t most = 0;
  for (const Buffer& starting : buffers) {
    uint64_t live = 0;
    for (const Buffer& other : buffers)
      live += other.first <= starting.first && starting.first <= other.last ? other.size : 0;
    most = std::max(most, live);
  }
  return most;
}

Plan planned(const std::vector<Buffer>& buffers) { return plan(buffers).value_or(Plan{{}, 0, UINT64_MAX}); }

TEST(Planner, LiveBuffersNeverOverlap) {
  for (uint32_t seed = 0; seed < 150; ++seed) {
    const std::vector<Buffer> buffers = random_buffers(seed);
    const Plan result = planned(buffers);
    ASSERT_EQ(result.lower_bound, most_live_bytes(buffers)) << seed;
    EXPECT_TRUE(is_sound(buffers, result.offsets, result.arena_size)) << seed;
    EXPECT_GE(result.arena_size, result.lower_bound) << seed;
  }
}

TEST(Planner, EachStrategyIsSoundOnAnyBudget) {
  for (uint32_t seed = 0; seed < 500; ++seed) {
    std::vector<Buffer> buffers = random_buffers(seed);
    for (Buffer& buffer : buffers) ++buffer.size;
    Order order(buffers.size());
    std::iota(order.begin(), order.end(), 0);
    for (uint64_t budget : {0, 50, 1'000'000}) {
      std::vector<uint64_t> offsets(buffers.size());
      const uint64_t size = place_in_order(buffers, order, budget, offsets);
      EXPECT_TRUE(is_sound(buffers, offsets, size)) << seed;
    }
  }
}

TEST(Planner, IsDeterministic) {
  for (uint32_t seed = 0; seed < 10; ++seed) {
    EXPECT_EQ(planned(random_buffers(seed)).offsets, planned(random_buffers(seed)).offsets);
  }
}

TEST(Planner, ComesCloseToTheBoundOnChains) {
  for (uint32_t seed = 0; seed < 50; ++seed) {
    std::mt19937 random(seed);
    std::vector<Buffer> chain;
    for (uint32_t step = 0; step < 40; ++step)
      chain.push_back({16 * (1 + uint64_t{random() % 1000}), 16, step, step + 1});
    const Plan result = planned(chain);
    EXPECT_LE(result.arena_size, result.lower_bound + result.lower_bound / 20) << seed;
  }
}

TEST(Planner, PlansManyBuffersThatAreAllLive) {
  const std::vector<Buffer> buffers(100'000, {48, 16, 0, 9});
  EXPECT_EQ(planned(buffers).arena_size, 4'800'000);
}

TEST(Planner, HandlesTheExtremes) {
  EXPECT_EQ(planned({}).lower_bound, 0);
  EXPECT_EQ(planned({{0, 64, 0, 0}}).arena_size, 0);
  EXPECT_EQ(planned({{uint64_t{1} << 40, 1, 0, UINT32_MAX}, {1, 1, UINT32_MAX, UINT32_MAX}}).arena_size,
            (uint64_t{1} << 40) + 1);
  EXPECT_FALSE(plan({{UINT64_MAX, 1, 0, 0}}));
  EXPECT_FALSE(plan({{uint64_t{1} << 61, 1, 0, 0}, {uint64_t{1} << 61, 1, 0, 0}}));
  EXPECT_FALSE(plan({{8, 3, 0, 0}}));
  EXPECT_FALSE(plan({{8, 8, 2, 1}}));
}

}  // namespace
}  // namespace wick::planner
