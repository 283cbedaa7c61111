#include "api/model/load_graphs.h"

#include <algorithm>

#include "backends/xnnpack/built_in.h"
#include "optimizer/emit/saved_flags.h"
#include "optimizer/import/decode.h"
#include "optimizer/import/payloads/lift_payloads.h"
#include "runtime/file/format_version.h"
#include "runtime/file/program_internals.h"

namespace wick {
namespace {

bool runs_delegates(const Program& program) { return xnn::is_built_in() && opt::keeps_delegates(program); }

opt::Options options_for_load(const ModelFiles& files, uint64_t memory_limit) {
  opt::Options options;
  options.data_files = files.data_files();
  options.custom_operators = files.custom_operators();
  options.limits = files.limits();
  options.memory_limit = memory_limit;
  options.target = runs_delegates(files.program()) ? opt::Target::xnnpack() : opt::Target::this_host();
  options.skips_single_delegate = true;
  options.verify_each_pass = false;
  options.on_weights_read = [&files](Bytes weights) { files.drop_pages(weights); };
  return options;
}

// The file may be of an older format. Saving may have lacked the external weights, or left to XNNPACK what is
// not exact or not fastest on this CPU.
bool is_finished(const Program& saved, MethodInfo method, const opt::Options& options) {
  if (opt::has_operators_to_replace(ProgramInternals::root(method))) return false;
  if (runs_delegates(saved) || (!has_delegates(method) && options.data_files.empty())) return true;
  opt::Graph graph;
  Diagnostic ignored;
  if (opt::decode(saved, method, {}, options.custom_operators, graph, ignored) != Status::Ok) return true;
  return std::none_of(graph.vars.begin(), graph.vars.end(),
                      [](const opt::Var& var) { return var.is_external; }) &&
         !opt::has_payload_to_lift(saved, graph, options);
}

}  // namespace

bool has_delegates(MethodInfo method) {
  return tables_of(ProgramInternals::root(method).delegates()).size() > 0;
}

Status optimize_for_load(const ModelFiles& files, MethodInfo method, uint64_t memory_limit,
                         opt::OptimizedMethod& result, Diagnostic& diag) {
  const opt::Options options = options_for_load(files, memory_limit);
  if (format_version_of(files.program()) > 0 && is_finished(files.program(), method, options)) {
    result.left_because = "wick optimize has saved this file";
    result.has_nothing_to_gain = true;
    return Status::Ok;
  }
  opt::Workshop workshop(options, diag);
  return opt::optimize(files.program(), method, workshop, result);
}

Status inline_for_load(const ModelFiles& files, MethodInfo method, uint64_t memory_limit, bool lifts_payloads,
                       opt::Graph& graph, Diagnostic& diag) {
  opt::Options options = options_for_load(files, memory_limit);
  options.target = lifts_payloads || !xnn::is_built_in() ? options.target.unfused() : opt::Target::xnnpack();
  opt::Workshop workshop(options, diag);
  return opt::inline_delegates(files.program(), method, workshop, graph);
}

}  // namespace wick
