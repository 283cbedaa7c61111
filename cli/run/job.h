#pragma once

#include <chrono>
#include <string_view>
#include <utility>

#include <wick/module.h>

#include "cli/commands.h"
#include "cli/io/inputs.h"
#include "cli/run/recording.h"

namespace wick::cli {

class Stopwatch {
 public:
  double milliseconds() const {
    return std::chrono::duration<double, std::milli>(Clock::now() - start_).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

/// The method of that name. With no name, it is the only one, or else `forward`.
Status choose_method(const Module& module, std::string_view name, MethodInfo& method, Diagnostic& diag);

/// What `run` and `bench` share: a loaded method and its inputs.
class Job {
 public:
  /// Also creates the output folder, so that a bad one is found before a long run.
  static Result<Job> prepare(const RunOptions& options, Recording& recording, const Console& console);

  Status run(Diagnostic& diag);

  std::string_view method() const { return method_.name(); }
  MethodInfo info() const { return method_; }
  size_t thread_count() const { return module_.thread_count(); }
  /// For the model and the method, without the inputs.
  double load_ms() const { return load_ms_; }
  Module::Outputs outputs() const { return outputs_; }

 private:
  Job(Module module, double load_ms) : module_(std::move(module)), load_ms_(load_ms) {}
  Status set_up(const RunOptions& options, const Console& console, Diagnostic& diag);

  Module module_;
  double load_ms_;
  MethodInfo method_;
  Inputs inputs_;
  Module::Outputs outputs_;
};

}  // namespace wick::cli
