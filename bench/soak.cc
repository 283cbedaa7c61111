// Runs models 100,000 times each, at changing shapes and with bad inputs mixed in. It fails if a result is
// wrong, if resident memory grows after the first tenth, or if the Module then uses the CPU while it is idle.
#include <unistd.h>

#include <cstdio>
#include <ctime>
#include <fstream>
#include <random>

#include "test/support/fixtures.h"

namespace wick::test {
namespace {

constexpr int kRuns = 100'000;
constexpr long kAllowedGrowthKiB = 256;
constexpr double kAllowedIdleMs = 2;

long resident_kib() {
  long pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * (sysconf(_SC_PAGESIZE) / 1024);
}

double idle_cpu_ms() {
  usleep(50'000);
  const std::clock_t before = std::clock();
  usleep(500'000);
  return static_cast<double>(std::clock() - before) * 1000 / CLOCKS_PER_SEC;
}

// Each fails at another depth: the count, the dtype, the bound, or an operator in the middle of the run.
bool refuses_bad_input(Module& module, const TensorView& good, unsigned kind) {
  static const std::vector<int64_t> out_of_range(4096, 1'000'000);
  Shape shape = good.shape();
  if (kind == 0) return !module.forward();
  if (kind == 1) return !module.forward({TensorView(DType::Int8, good.data(), shape)});
  if (kind == 2) shape[0] = 2;
  if (kind == 3 && good.dtype() == DType::Float32) shape[1] = 1;
  return !module.forward({TensorView(good.dtype(), out_of_range.data(), shape)});
}

bool soak(const Fixture& model) {
  ModuleOptions options;
  options.threads = 2;
  Result<Module> module = model.load(options);
  std::mt19937 random(7);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  long settled = 0;
  int bad = 0;
  for (int run = 0; run < kRuns; ++run) {
    if (run == kRuns / 10) settled = resident_kib();
    const FixtureCase& c = model.cases[random() % model.cases.size()];
    std::string fault = module ? c.check(*module) : module.error().message();
    if (fault.empty() && random() % 5 == 0) {
      ++bad;
      if (!refuses_bad_input(*module, c.inputs[0].tensor(), random() % 4)) fault = "a bad input was taken";
    }
    if (fault.empty()) continue;
    std::printf("%s, run %d: %s\n", model.name.c_str(), run, fault.c_str());
    return false;
  }
  const long last = resident_kib();
  const double idle_ms = idle_cpu_ms();
  std::printf("%-34s %d runs and %d bad inputs: %ld KiB, then %ld KiB; %.2f ms of CPU in 500 idle\n",
              model.name.c_str(), kRuns, bad, settled, last, idle_ms);
  return settled > 0 && last - settled <= kAllowedGrowthKiB && idle_ms <= kAllowedIdleMs;
}

// The fixtures are too small to wake the Module's threads, and this is not.
bool workers_sleep() {
  ModuleOptions options;
  options.threads = 4;
  Result<Module> module = fixture("conv_huge_bound_xnnpack").load(options);
  const Result<OwnedTensor> image = OwnedTensor::zeros(DType::Float32, {1, 3, 256, 256});
  if (!module || !image || !module->forward({*image})) return false;
  const double idle_ms = idle_cpu_ms();
  std::printf("after a run on 4 threads: %.2f ms of CPU in 500 idle\n", idle_ms);
  return idle_ms <= kAllowedIdleMs;
}

}  // namespace
}  // namespace wick::test

int main() {
  bool passed = true;
  for (const char* name : {"transformer_portable", "transformer_xnnpack", "conv_huge_bound_xnnpack"})
    passed &= wick::test::soak(wick::test::fixture(name));
  return passed && wick::test::workers_sleep() ? 0 : 1;
}
