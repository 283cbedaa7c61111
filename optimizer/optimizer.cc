#include "optimizer/optimizer.h"

#include <algorithm>
#include <utility>

#include "optimizer/import/decode.h"
#include "optimizer/import/lift.h"
#include "optimizer/import/payloads/cpu_graphs.h"
#include "optimizer/import/payloads/lift_payloads.h"
#include "optimizer/import/selection_bounds.h"
#include "optimizer/ir/joins.h"
#include "optimizer/ir/verifier.h"
#include "optimizer/lower/executorch_support.h"
#include "optimizer/plan/footprint.h"
#include "runtime/load/value_loader.h"

namespace wick::opt {
namespace {

constexpr char kPlanMemory[] = "plan_memory";

// What the memory limit leaves beside XNNPACK's workspace.
uint64_t room_for_arenas(const Program& program, const Graph& graph, const Options& options) {
  if (options.memory_limit == 0) return UINT64_MAX;
  NamedData named_data(program, options.data_files);
  return options.memory_limit -
         std::min(footprint_of(graph, named_data).workspace_bytes, options.memory_limit);
}

Status transform(const Program& program, Graph& graph, const Verifier& verifier, Span<const Pass> passes,
                 Workshop& workshop, ArenaSizes& arenas) {
  const Options& options = workshop.options();
  Diagnostic& diag = diagnostic_of(workshop);
  const auto announce = [&](const char* pass, size_t done) {
    if (options.on_progress) options.on_progress(graph.name(), pass, done, passes.size() + 1);
  };
  for (size_t i = 0; i < passes.size(); ++i) {
    announce(passes[i].name, i);
    WICK_TRY(passes[i].run(graph, workshop));
    if (options.verify_each_pass || i + 1 == passes.size())
      WICK_TRY(verifier.check(graph, passes[i].name, diag));
  }
  announce(kPlanMemory, passes.size());
  WICK_TRY(schedule(graph, verifier, workshop, room_for_arenas(program, graph, options), arenas));
  return check_plan(graph, kPlanMemory, diag);
}

Status check_tensors(const Graph& graph, Diagnostic& diag) {
  const Tables<fb::Value> values(graph.exported->values());
  for (size_t slot = 0; slot < values.size(); ++slot) {
    const fb::Tensor* tensor = values[slot].body_as_Tensor();
    if (tensor != nullptr)
      WICK_TRY_AT(diag, check_supported(*tensor, diag), "value {} of '{}': ", slot, graph.name());
  }
  return Status::Ok;
}

// Sets `left_because` if the exported method is the one to keep.
Status improve(const Program& program, Span<const Pass> passes, Workshop& workshop, OptimizedMethod& method) {
  Diagnostic& diag = diagnostic_of(workshop);
  const uint64_t exported_bytes = method.graph.arena_bytes();
  // A call that cannot run does no harm in a branch that is never taken.
  const bool has_branches = std::any_of(method.graph.nodes.begin(), method.graph.nodes.end(),
                                        [](const Node& node) { return node.kind == NodeKind::JumpIfFalse; });
  // The passes count on a write before each read.
  if (has_dynamic_bands(method.graph)) {
    method.left_because = "it already runs dynamic tensors in bands";
    return Status::Ok;
  }
  Verifier verifier;
  Status status = lift(method.graph, diag);
  const bool had_payloads = status == Status::Ok && lift_payloads(program, workshop, method.graph);
  if (status == Status::Ok) raise_selection_bounds(method.graph);
  const std::vector<Node>& nodes = method.graph.nodes;
  if (workshop.options().skips_single_delegate && nodes.size() == 1 &&
      nodes[0].exported_delegate != nullptr) {
    method.left_because = "it is a single delegate";
    method.has_nothing_to_gain = true;
    return Status::Ok;
  }
  if (status == Status::Ok && !workshop.target().has_wick) declare_orders_as_executorch_writes(method.graph);
  if (status == Status::Ok) status = verifier.start(method.graph, diag);
  if (status == Status::Unsupported || status == Status::LimitExceeded ||
      (status != Status::Ok && has_branches)) {
    method.left_because = diag.message();
    return Status::Ok;
  }
  WICK_TRY_AT(diag, status, "'{}' cannot run: ", method.graph.name());
  WICK_TRY(transform(program, method.graph, verifier, passes, workshop, method.arenas));
  // The exporter's plan leaves out what a delegate holds.
  if (!workshop.target().is_host && !had_payloads && method.graph.arena_bytes() > exported_bytes)
    method.left_because = "the exporter's plan is smaller";
  return Status::Ok;
}

}  // namespace

std::vector<Pass> passes_for(const Target& target) {
  const bool host = target.is_host;
  const bool fuses = target.fuses_floats;
  const bool has_plain_layers = host && !fuses && target.trust != xnn::Trust::Everything;
  const bool has_integers = target.fuses_integers || (!host && target.has_wick);
  const std::pair<bool, Pass> all[] = {
      {true, {"drop_dead_code", drop_dead_code}},
      {true, {"remove_copies", remove_copies}},
      {true, {"flatten_products", flatten_products}},
      {true, {"drop_dead_code", drop_dead_code}},
      {target.has_wick, {"defer_write_backs", defer_write_backs}},
      {host, {"fold_constants_but_weights", fold_constants_but_weights}},
      {!host, {"fold_constants", fold_constants}},
      {true, {"fold_batch_norms", fold_batch_norms}},
      {host, {"widen_convolutions", widen_convolutions}},
      {host, {"drop_dead_code", drop_dead_code}},
      {has_integers, {"fold_quantization", fold_quantization}},
      {has_integers, {"tabulate_functions", tabulate_functions}},
      {target.fuses_integers, {"raise_dynamic_layers", raise_dynamic_layers}},
      {target.fuses_integers, {"drop_dead_code", drop_dead_code}},
      {fuses || has_plain_layers || (!host && target.has_wick), {"fuse_attention", fuse_attention}},
      {fuses, {"fuse_cells", fuse_cells}},
      {fuses, {"fuse_layers", fuse_layers}},
      {fuses && target.packs_ahead, {"pack_ahead", pack_ahead}},
      {host, {"delegate_to_xnnpack", delegate_to_xnnpack}},
      {has_plain_layers, {"use_linear", use_linear}},
      {has_plain_layers, {"drop_dead_code", drop_dead_code}},
      {host, {"fold_constants", fold_constants}},
      {fuses, {"drop_pooling_indices", drop_pooling_indices}},
      {true, {"drop_dead_code", drop_dead_code}},
      {target.has_wick, {"update_in_place", update_in_place}},
  };
  std::vector<Pass> passes;
  for (const auto& [applies, pass] : all) {
    if (applies) passes.push_back(pass);
  }
  return passes;
}

Status optimize(const Program& program, MethodInfo method, Span<const Pass> passes, Workshop& workshop,
                OptimizedMethod& result) {
  const Options& options = workshop.options();
  Diagnostic& diag = diagnostic_of(workshop);
  result = {};
  WICK_TRY(decode(program, method, options.data_files, options.custom_operators, result.graph, diag));
  WICK_TRY(check_tensors(result.graph, diag));
  WICK_TRY(improve(program, passes, workshop, result));
  if (!result.left_because.empty()) {
    WICK_TRY(decode(program, method, options.data_files, options.custom_operators, result.graph, diag));
    result.arenas = {};
  }
  const Target& target = options.target;
  result.graph.keeps_delegates = target.is_host && target.has_wick && target.trust == xnn::Trust::Everything;
  if (!target.has_wick) WICK_TRY(check_executorch_support(result.graph, diag));
  if (options.memory_limit == 0) return Status::Ok;
  NamedData named_data(program, options.data_files);
  return check_limit(footprint_of(result.graph, named_data), options.memory_limit, diag);
}

Status inline_delegates(const Program& program, MethodInfo method, Workshop& workshop, Graph& graph) {
  const Options& options = workshop.options();
  Diagnostic& diag = diagnostic_of(workshop);
  WICK_TRY(decode(program, method, options.data_files, options.custom_operators, graph, diag));
  WICK_TRY(check_tensors(graph, diag));
  const bool has_lifted =
      has_payload_to_lift(program, graph, options) && lift_payloads(program, workshop, graph);
  WICK_CHECK(diag, has_lifted || is_rewritten_by_decoding(*graph.exported), Unsupported,
             "it has no delegate to inline");
  if (options.memory_limit == 0) return Status::Ok;
  NamedData named_data(program, options.data_files);
  return check_limit(footprint_of(graph, named_data), options.memory_limit, diag);
}

Status optimize(const Program& program, MethodInfo method, Workshop& workshop, OptimizedMethod& result) {
  std::vector<Pass> passes = passes_for(workshop.target());
  const Status status = optimize(program, method, passes, workshop, result);
  if (status != Status::LimitExceeded || !workshop.target().fuses_floats) return status;
  // Panels count against the limits on rewritten weights, and the plain kernels need none.
  Options unfused = workshop.options();
  unfused.target = workshop.target().unfused();
  passes = passes_for(unfused.target);
  Workshop second(unfused, workshop);
  // If the fused plan was made, its refusal names the least that would do.
  const std::string refusal = result.arenas.lower_bound > 0 ? diagnostic_of(workshop).message() : "";
  const Status retried = optimize(program, method, passes, second, result);
  if (retried == Status::LimitExceeded && !refusal.empty())
    write_message(diagnostic_of(workshop), Edit::Replace, refusal.c_str(), {});
  return retried;
}

}  // namespace wick::opt
