// python_call MODEL METHOD RUNS
// Prints the least CPU time in microseconds of one run from C++, on inputs of zeros at their bounds.
// bench/python_call.py compares it with a run from Python.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include <wick/model.h>

#include "bench/cpu_time.h"

namespace {

constexpr int kTimings = 50;

template <class T>
T take(wick::Result<T> result) {
  if (result) return *std::move(result);
  (void)std::fprintf(stderr, "error: %s\n", result.error().message().c_str());
  std::_Exit(1);
}

}  // namespace

int main(int argc, char** argv) {
  const long runs = argc == 4 ? std::strtol(argv[3], nullptr, 10) : 0;
  if (runs <= 0) {
    (void)std::fprintf(stderr, "usage: python_call MODEL METHOD RUNS\n");
    return 2;
  }
  wick::SessionOptions options;
  options.threads = 1;
  wick::Session session = take(take(wick::Model::load(argv[1])).session(options));
  const wick::MethodInfo method = take(session.method_info(argv[2]));
  std::vector<wick::OwnedTensor> tensors;
  for (size_t i = 0; i < method.input_count(); ++i) {
    const wick::TensorView declared = method.input(i).declared.tensor();
    tensors.push_back(take(wick::OwnedTensor::zeros(declared.dtype(), declared.shape())));
  }
  const std::vector<wick::ValueView> inputs(tensors.begin(), tensors.end());

  double least_ms = INFINITY;
  for (int timing = 0; timing < kTimings; ++timing) {
    const double start_ms = wick::cpu_ms();
    for (long run = 0; run < runs; ++run) take(session.run(method.name(), inputs));
    least_ms = std::min(least_ms, wick::cpu_ms() - start_ms);
  }
  std::printf("%.4f\n", least_ms * 1e3 / static_cast<double>(runs));
}
