// Prints how many float32 multiply-adds a second THREADS threads do when nothing waits for memory.
// Usage: multiply_add_peak THREADS

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <thread>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "bench/multiply_add_peak.cc"
#include <hwy/foreach_target.h>  // Must come before highway.h.

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace wick::bench::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Independent sums hide the instruction's latency: there are as many as fit beside the two factors.
constexpr size_t kSums = HWY_ARCH_ARM_A64 ? 24 : 12;

// Returns how many it did. The factor and the result are volatile so that none can be left out.
double multiply_add(size_t steps) {
  const hn::ScalableTag<float> d;
  volatile float opaque = 0.5F;
  const auto factor = hn::Set(d, opaque);
  hn::Vec<decltype(d)> sums[kSums];
  for (auto& sum : sums) sum = hn::Set(d, opaque);
  for (size_t step = 0; step < steps; ++step) {
    HWY_UNROLL(24)
    for (auto& sum : sums) sum = hn::MulAdd(sum, factor, factor);
  }
  HWY_UNROLL(24)
  for (const auto& sum : sums) opaque = hn::ReduceSum(d, sum);
  return static_cast<double>(steps * kSums * hn::Lanes(d));
}

}  // namespace
}  // namespace wick::bench::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wick::bench {
namespace {

HWY_EXPORT(multiply_add);

// The median, since the best would pick a moment when the other threads were not running.
double rate_of_one_thread() {
  constexpr size_t kSteps = 2'000'000;
  std::vector<double> rates(15);
  for (double& rate : rates) {
    const auto start = std::chrono::steady_clock::now();
    rate = HWY_DYNAMIC_DISPATCH(multiply_add)(kSteps);
    rate /= std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  std::sort(rates.begin(), rates.end());
  return rates[rates.size() / 2];
}

}  // namespace
}  // namespace wick::bench

int main(int argc, char** argv) {
  const long count = argc == 2 ? std::strtol(argv[1], nullptr, 10) : 0;
  if (count < 1 || count > 1024) {
    std::fputs("usage: multiply_add_peak THREADS, from 1 to 1024\n", stderr);
    return 2;
  }
  std::vector<double> rates(static_cast<size_t>(count));
  std::vector<std::thread> threads;
  threads.reserve(rates.size());
  for (double& rate : rates) threads.emplace_back([&rate] { rate = wick::bench::rate_of_one_thread(); });
  for (std::thread& thread : threads) thread.join();
  std::printf("%.0f\n", std::accumulate(rates.begin(), rates.end(), 0.0));
  return 0;
}
#endif
