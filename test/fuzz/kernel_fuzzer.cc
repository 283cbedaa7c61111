// Calls any operator with any arguments that a model file could give it. See kernel/trial.h for the inputs.
#include <sys/time.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <set>

#include <wick/operators.h>

#include "test/fuzz/kernel/mutate.h"
#include "test/fuzz/kernel/run.h"
#include "test/fuzz/support/finding.h"

namespace wick::fuzz {
namespace {

// The tensors are small, so a call that takes this long does work out of all proportion to them.
constexpr time_t kHangCpuSeconds = 2;

void set_cpu_alarm(time_t seconds) {
  const itimerval timer{{}, {seconds, 0}};
  setitimer(ITIMER_VIRTUAL, &timer, nullptr);
}

// Fuzzing finds little unless calls get past their checks.
struct Tally {
  ~Tally() {
    std::fprintf(stderr, "%zu of %zu calls and %zu of %zu operators got to the run step\n", prepared, calls,
                 operators.size(), all_operators().size());
  }

  size_t calls = 0;
  size_t prepared = 0;
  std::set<const Op*> operators;
};

void write_seeds(const std::string& folder) {
  size_t number = 0;
  for (const Trial& trial : recorded_trials()) {
    std::ofstream file(folder + "/seed-" + std::to_string(number++));
    require(static_cast<bool>(file << text_of(trial)), "the seeds can be written", folder);
  }
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): libFuzzer calls them.

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  if (const char* folder = std::getenv("WICK_WRITE_SEEDS")) {
    write_seeds(folder);
    std::exit(0);
  }
  std::signal(SIGVTALRM, [](int /*signal*/) { require(false, "work is in proportion to the tensors"); });
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
  std::optional<Trial> trial = parse_trial({data, data + size});
  if (!trial) return size;
  mutate(*trial, seed);
  const std::string text = text_of(*trial);
  bool is_valid = text.size() <= max_size;
  for_each_literal(trial->args, [&](const Literal& literal) { is_valid &= shape_of(literal).numel() >= 0; });
  if (!is_valid) return size;
  std::copy(text.begin(), text.end(), data);
  return text.size();
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static Tally tally;
  std::optional<Trial> trial = parse_trial({data, data + size});
  if (!trial) return 0;
  const Op* op = trial->op;
  set_cpu_alarm(kHangCpuSeconds);
  const bool prepared = run(std::move(*trial));
  set_cpu_alarm(0);
  ++tally.calls;
  tally.prepared += prepared ? 1 : 0;
  if (prepared) tally.operators.insert(op);
  return 0;
}

// NOLINTEND(readability-identifier-naming)

}  // namespace wick::fuzz
