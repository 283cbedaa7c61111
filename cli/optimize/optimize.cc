#include <ostream>

#include "api/model/model_files.h"
#include "cli/commands.h"
#include "cli/io/files.h"
#include "cli/optimize/limit_cost.h"
#include "cli/optimize/optimize_report.h"
#include "cli/optimize/progress.h"
#include "optimizer/emit/overlaps.h"
#include "optimizer/emit/writer.h"
#include "optimizer/import/decode.h"

namespace wick::cli {
namespace {

// The plan without a limit is run to time it, so it has to fit this machine.
constexpr uint64_t kLargestArenaToTime = 1 << 30;

opt::Target target_of(const OptimizeOptions& flags) {
  if (flags.for_executorch) return opt::Target::executorch(flags.backend != "portable");
  if (flags.backend == "portable") return opt::Target::firmware();
  return flags.backend == "xnnpack" ? opt::Target::xnnpack() : opt::Target::any_host();
}

// The work is done, and its report is written, before anything is saved or printed.
Status optimize_methods(const ModelFiles& files, const opt::Options& options,
                        std::vector<opt::OptimizedMethod>& methods, std::string& report, Diagnostic& diag) {
  const Program& program = files.program();
  opt::Workshop workshop(options, diag);
  NamedData named_data(program, files.data_files());
  for (size_t i = 0; i < program.method_count(); ++i) {
    opt::OptimizedMethod& method = methods.emplace_back();
    WICK_TRY(opt::decode(program, program.method(i), options.data_files, options.custom_operators,
                         method.graph, diag));
    const opt::Footprint before = opt::footprint_of(method.graph, named_data);
    WICK_TRY(opt::optimize(program, program.method(i), workshop, method));
    report += describe_change(before, opt::footprint_of(method.graph, named_data), method);
  }
  return Status::Ok;
}

// For each method whose plan the memory limit has changed. `saved` has those plans.
std::string describe_limit_costs(const ModelFiles& files, const std::vector<opt::OptimizedMethod>& methods,
                                 const opt::FileParts& saved, opt::Options options,
                                 const OptimizeOptions& flags) {
  options.memory_limit = 0;
  std::string text;
  for (size_t i = 0; i < methods.size(); ++i) {
    const uint64_t unlimited = methods[i].arenas.without_limit;
    if (unlimited == 0) continue;
    const std::string_view name = methods[i].graph.name();
    text += format("without the memory limit, the arena of '{}' would take {}", name,
                   opt::rounded_size(unlimited)) +
            '\n';
    Diagnostic ignored;
    opt::Workshop workshop(options, ignored);
    opt::OptimizedMethod free;
    if (unlimited > kLargestArenaToTime ||
        opt::optimize(files.program(), files.program().method(i), workshop, free) != Status::Ok)
      continue;
    const opt::ProgramImage image =
        opt::write_program(files.program(), {&free.graph}, opt::Destination::File);
    text += describe_limit_cost(name, saved, opt::FileParts(image), flags) + '\n';
  }
  return text;
}

}  // namespace

Status optimize(const OptimizeOptions& flags, const Console& console, Diagnostic& diag) {
  ModelFiles files(flags.limits);
  WICK_TRY(files.open_program(flags.model, diag));
  for (const std::string& path : flags.data) WICK_TRY(files.open_data(path, diag));

  Progress progress(console);
  opt::Options options;
  options.target = target_of(flags);
  options.data_files = files.data_files();
  options.limits = flags.limits;
  options.memory_limit = flags.memory_limit;
  options.on_weights_read = [&](Bytes weights) { files.drop_pages(weights); };
  options.on_progress = [&](std::string_view method, const char* pass, size_t done, size_t total) {
    progress.show(format("[{}/{}] {}: {}", done + 1, total, method, pass));
  };
  std::vector<opt::OptimizedMethod> methods;
  std::string report;
  WICK_TRY(optimize_methods(files, options, methods, report, diag));

  progress.show("writing");
  std::vector<const opt::Graph*> graphs;
  graphs.reserve(methods.size());
  for (const opt::OptimizedMethod& method : methods) graphs.push_back(&method.graph);
  WICK_TRY(opt::check_overlaps(files.program(), graphs, flags.limits, diag));
  const opt::ProgramImage image = opt::write_program(files.program(), graphs, opt::Destination::File);
  const opt::FileParts file(image);
  WICK_TRY(write_file(flags.output, file.parts(), diag));
  report += describe_limit_costs(files, methods, file, options, flags);
  progress.clear();
  console.out << report << format("wrote {} ({})", flags.output, opt::rounded_size(file.size())) << '\n';
  return Status::Ok;
}

}  // namespace wick::cli
