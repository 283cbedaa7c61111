#include "cli/optimize/limit_cost.h"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <sstream>

#include "api/reserved_memory.h"
#include "cli/run/job.h"

namespace wick::cli {
namespace {

// Timing ends at whichever comes first.
constexpr int kMostRuns = 20;
constexpr double kLongEnoughMs = 1000;

Status time_method(std::string_view name, const opt::FileParts& file, const OptimizeOptions& flags,
                   double& least_ms, Diagnostic& diag) {
  ReservedMemory memory;
  WICK_TRY_AT(diag, memory.reserve(file.size(), diag), "a copy of the file ");
  uint8_t* end = memory.bytes().data();
  for (const Bytes& part : file.parts()) end = std::copy(part.begin(), part.end(), end);
  ModuleOptions options;
  options.data_paths = flags.data;
  options.limits = flags.limits;
  Result<Module> module =
      Module::from_buffer({memory.bytes().data(), static_cast<size_t>(file.size())}, options);
  WICK_TRY(status_of(module, diag));
  const Result<MethodInfo> method = module->method_info(name);
  WICK_TRY(status_of(method, diag));
  std::ostringstream unread;
  Inputs inputs;
  WICK_TRY(inputs.read(*method, {}, {unread, unread}, diag));
  // The first run loads the method, and touches its memory.
  WICK_TRY(status_of(module->run(name, inputs.values()), diag));
  least_ms = HUGE_VAL;
  const Stopwatch all;
  for (int run = 0; run < kMostRuns && all.milliseconds() < kLongEnoughMs; ++run) {
    const Stopwatch one;
    WICK_TRY(status_of(module->run(name, inputs.values()), diag));
    least_ms = std::min(least_ms, one.milliseconds());
  }
  return Status::Ok;
}

}  // namespace

std::string describe_limit_cost(std::string_view method, const opt::FileParts& limited,
                                const opt::FileParts& unlimited, const OptimizeOptions& flags) {
  double with = 0;
  double without = 0;
  const Result<void> timed = attempt([&](Diagnostic& diag) {
    WICK_TRY(time_method(method, limited, flags, with, diag));
    return time_method(method, unlimited, flags, without, diag);
  });
  if (!timed)
    return format("'{}' could not be timed with and without the memory limit: ", method) +
           timed.error().message();
  std::ostringstream text;
  text << format("on this machine, '{}' takes ", method) << std::fixed << std::setprecision(3) << with
       << " ms with the memory limit, and " << without << " ms without it";
  return text.str();
}

}  // namespace wick::cli
