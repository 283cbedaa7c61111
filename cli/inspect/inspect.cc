#include <ostream>

#include "api/model/load_graphs.h"
#include "api/model/model_files.h"
#include "api/threads/cores.h"
#include "api/threads/worker_pool.h"
#include "cli/commands.h"
#include "cli/inspect/measure.h"
#include "cli/inspect/report.h"
#include "cli/inspect/survey.h"
#include "cli/io/files.h"
#include "optimizer/emit/writer.h"
#include "optimizer/import/decode.h"
#include "optimizer/import/lift.h"
#include "optimizer/import/shared_state.h"
#include "optimizer/ir/state.h"
#include "runtime/file/program_internals.h"

namespace wick::cli {
namespace {

// Lifting adds the static views, which are the only views that did not come from the file.
std::vector<bool> find_nodes_without_instruction(const opt::Graph& graph) {
  std::vector<bool> result;
  result.reserve(graph.nodes.size());
  for (const opt::Node& node : graph.nodes) {
    result.push_back(node.kind == opt::NodeKind::Label ||
                     (node.is_view() && node.exported_operator == nullptr));
  }
  return result;
}

Status measure_rewritten(const ModelFiles& files, const opt::Graph& graph, const MethodConfig& config,
                         PlanReport& plan, Diagnostic& diag) {
  opt::ProgramInMemory rewritten;
  WICK_TRY(rewritten.load(opt::write_program(files.program(), {&graph}, opt::Destination::Memory), diag));
  return measure_memory(rewritten.program(), config, plan, diag);
}

Status inspect_as_is(const ModelFiles& files, const MethodConfig& config, MethodReport& method,
                     Diagnostic& diag) {
  // Rewriting needs the weights.
  const bool is_rewritten = opt::is_rewritten_by_decoding(ProgramInternals::root(method.info));
  const Span<const DataFile> data_files = is_rewritten ? files.data_files() : Span<const DataFile>();
  opt::Graph decoded;
  WICK_TRY(opt::decode(files.program(), method.info, data_files, files.custom_operators(), decoded, diag));
  NamedData named_data(files.program(), files.data_files());
  method.weights = survey_weights(files.program(), decoded, named_data);
  PlanReport& plan = method.as_is.emplace(survey_plan(decoded, named_data));
  plan.title = "as is";

  opt::Graph lifted = decoded;
  Diagnostic ignored;
  const opt::Graph& graph = opt::lift(lifted, ignored) == Status::Ok ? lifted : decoded;
  for (const opt::Var& buffer : opt::state_of(graph))
    method.state.push_back({buffer, false, buffer.is_external || !buffer.data.blob.bytes.empty()});
  plan.tensors = survey_tensors(graph, find_nodes_without_instruction(graph));
  return is_rewritten ? measure_rewritten(files, decoded, config, plan, diag)
                      : measure_memory(files.program(), config, plan, diag);
}

Status inspect_optimized(const ModelFiles& files, const MethodConfig& config, MethodReport& method,
                         Diagnostic& diag) {
  opt::OptimizedMethod optimized;
  WICK_TRY(optimize_for_load(files, method.info, /*memory_limit=*/0, optimized, diag));
  WICK_CHECK(diag, optimized.left_because.empty(), Unsupported, "{}",
             std::string_view(optimized.left_because));
  const opt::Graph& graph = optimized.graph;
  NamedData named_data(files.program(), files.data_files());
  PlanReport plan = survey_plan(graph, named_data);
  plan.title = "optimized";
  plan.tensors = survey_tensors(graph, opt::find_silent_nodes(graph));
  WICK_TRY(measure_rewritten(files, graph, config, plan, diag));
  method.optimized = std::move(plan);
  return Status::Ok;
}

MethodReport inspect_method(const ModelFiles& files, MethodInfo info, const MethodConfig& config) {
  MethodReport method;
  method.info = info;
  const Result<void> loaded =
      attempt([&](Diagnostic& diag) { return inspect_as_is(files, config, method, diag); });
  // An optimized plan can fit where the exported one does not.
  if (loaded || loaded.error().code() == Status::OutOfMemory ||
      loaded.error().code() == Status::LimitExceeded) {
    const Result<void> optimized =
        attempt([&](Diagnostic& diag) { return inspect_optimized(files, config, method, diag); });
    if (loaded) method.not_optimized_because = optimized.error().message();
    if (optimized) return method;
  }
  if (!loaded)
    method.problem = loaded.error().message().empty() ? "it does not load" : loaded.error().message();
  return method;
}

void mark_shared_state(const Program& program, ModelReport& report) {
  opt::SharedLayout layout;
  Diagnostic ignored;
  if (opt::find_shared_state(program, layout, ignored) != Status::Ok || layout.methods < 2) return;
  for (MethodReport& method : report.methods) {
    for (StateReport& state : method.state) {
      const auto shared = layout.buffers.find(state.buffer.place.offset);
      state.is_shared = state.buffer.place.arena - 1 == kSharedStateArena && shared != layout.buffers.end();
      if (state.is_shared) state.has_first_value = opt::has_first_value(*shared->second);
    }
  }
}

}  // namespace

Status inspect(const InspectOptions& options, const Console& console, Diagnostic& diag) {
  ModelFiles files(options.limits);
  WICK_TRY(files.open_program(options.model, diag));
  for (const std::string& path : options.data) WICK_TRY(files.open_data(path, diag));

  ModelReport report;
  report.path = options.model;
  report.threads = options.threads > 0 ? static_cast<size_t>(options.threads) : default_thread_count();
  WorkerPool threads(report.threads);
  MethodConfig config;
  config.limits = options.limits;
  config.data_files = files.data_files();
  config.threads = report.threads > 1 ? &threads : nullptr;
  for (size_t i = 0; i < files.program().method_count(); ++i) {
    report.methods.push_back(inspect_method(files, files.program().method(i), config));
    threads.rest();
  }
  mark_shared_state(files.program(), report);

  if (!options.memory_map.empty()) {
    const std::string svg = to_svg(report);
    const Bytes parts[] = {{reinterpret_cast<const uint8_t*>(svg.data()), svg.size()}};
    WICK_TRY(write_file(options.memory_map, parts, diag));
  }
  console.out << (options.json ? to_json(report) : to_text(report));
  return Status::Ok;
}

}  // namespace wick::cli
