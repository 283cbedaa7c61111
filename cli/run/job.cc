#include "cli/run/job.h"

#include "cli/io/files.h"

namespace wick::cli {

Status choose_method(const Module& module, std::string_view name, MethodInfo& method, Diagnostic& diag) {
  const std::vector<std::string_view> names = module.method_names();
  const std::string_view fallback = names.size() == 1 ? names[0] : "forward";
  const Result<MethodInfo> found = module.method_info(name.empty() ? fallback : name);
  if (found) method = *found;
  const Status status = status_of(found, diag);
  if (!found && name.empty() && !names.empty()) WICK_MESSAGE(Append, diag, " Name it with --method.");
  return status;
}

Result<Job> Job::prepare(const RunOptions& options, Recording& recording, const Console& console) {
  ModuleOptions module_options;
  module_options.data_paths = options.data;
  module_options.threads = static_cast<size_t>(options.threads);
  module_options.optimize = !options.as_is;
  module_options.limits = options.limits;
  module_options.memory_limit = options.memory_limit;
  const Result<void> attached =
      attempt([&](Diagnostic& diag) { return recording.attach(module_options, console, diag); });
  if (!attached) return attached.error();

  const Stopwatch loading;
  Result<Module> module = Module::load(options.model, module_options);
  if (!module) return module.error();
  Job job(std::move(*module), loading.milliseconds());
  const Result<void> ready = attempt([&](Diagnostic& diag) { return job.set_up(options, console, diag); });
  if (!ready) return ready.error();
  return job;
}

Status Job::set_up(const RunOptions& options, const Console& console, Diagnostic& diag) {
  WICK_TRY(choose_method(module_, options.method, method_, diag));
  const Stopwatch loading;
  WICK_TRY(status_of(module_.load_method(method()), diag));
  load_ms_ += loading.milliseconds();
  if (const Result<std::string> reason = module_.not_optimized_because(method()); reason && !reason->empty())
    console.note(format("'{}' is not optimized: ", method()) + *reason);
  WICK_TRY(inputs_.read(method_, options.inputs, console, diag));
  return options.output_dir.empty() ? Status::Ok : create_folder(options.output_dir, diag);
}

Status Job::run(Diagnostic& diag) {
  const Result<Module::Outputs> outputs = module_.run(method(), inputs_.values());
  outputs_ = outputs ? *outputs : Module::Outputs();
  return status_of(outputs, diag);
}

}  // namespace wick::cli
