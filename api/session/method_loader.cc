#include "api/session/method_loader.h"

#include <algorithm>

#include <wick/backend.h>

#include "api/model/load_graphs.h"
#include "backends/xnnpack/built_in.h"
#include "kernels/simd/fast_loops.h"
#include "optimizer/import/decode.h"
#include "optimizer/import/payloads/cpu_graphs.h"
#include "optimizer/plan/footprint.h"
#include "runtime/file/program_internals.h"
#include "runtime/limit_checks.h"

namespace wick {
namespace {

class MethodLoader {
 public:
  MethodLoader(SharedModel& model, MethodInfo info, const MethodConfig& config, Diagnostic& diag)
      : model_(model), info_(info), config_(config), diag_(diag) {}

  // If the fault is the model's, each form fails, and the last message speaks of the instructions that were
  // exported.
  Status run(std::unique_ptr<LoadedMethod>& method) {
    if (model_.options.optimize) WICK_TRY(try_optimized());
    // Even a method that cannot be optimized is to give PyTorch's result.
    const bool needs_inlining =
        has_graphs_without_backend() || opt::has_operators_to_replace(ProgramInternals::root(info_));
    const bool lifts_payloads = has_delegates(info_) && (!left_because_.empty() || !xnn::is_built_in());
    if (method_ == nullptr && (needs_inlining || lifts_payloads)) {
      const Status status = load_inlined();
      if (needs_inlining) WICK_TRY(status);
    }
    if (method_ == nullptr) WICK_TRY(load_as_is());
    method_->not_optimized_because = std::move(left_because_);
    model_.programs.finish_load(info_);
    method = std::move(method_);
    return Status::Ok;
  }

 private:
  // Fails only if a limit is in the way.
  Status try_optimized() {
    const RewrittenMethod* optimized = nullptr;
    Status status = model_.programs.optimized(info_, optimized, diag_);
    if (status == Status::LimitExceeded) return status;
    if (status == Status::Ok && optimized->program) status = load(optimized->program->program());
    if (method_ != nullptr) method_->place_state(optimized->state);
    left_because_ = status == Status::Ok ? optimized->left_because : diag_.message();
    if (status != Status::Ok && left_because_.empty())
      left_because_ = "it failed, and this build has no messages";
    return Status::Ok;
  }

  bool has_graphs_without_backend() const {
    return opt::has_cpu_graphs(ProgramInternals::root(info_)) &&
           std::none_of(config_.backends.begin(), config_.backends.end(),
                        [](const Backend* backend) { return backend->id == opt::kCpuBackend; });
  }

  Status load_inlined() {
    const RewrittenMethod* inlined = nullptr;
    WICK_TRY(model_.programs.inlined(info_, inlined, diag_));
    return load(inlined->program->program());
  }

  Status load_as_is() {
    const uint64_t memory_limit = model_.options.memory_limit;
    if (memory_limit > 0) WICK_TRY(opt::check_limit(footprint(), memory_limit, diag_));
    const Status status = load(model_.files.program());
    Diagnostic ignored;
    const bool arenas_are_refused = check_arena_limit(info_, 0, config_.limits, ignored) != Status::Ok;
    if (status == Status::OutOfMemory || arenas_are_refused) opt::append_largest_tensors(footprint(), diag_);
    return status;
  }

  Status load(const Program& program) {
    auto method = std::make_unique<LoadedMethod>(model_);
    WICK_TRY(method->load(program, info_.name(), config_, diag_));
    method_ = std::move(method);
    return Status::Ok;
  }

  // Empty for a method that cannot be decoded, which the loader then refuses with the reason.
  opt::Footprint footprint() const {
    const ModelFiles& files = model_.files;
    opt::Graph graph;
    Diagnostic ignored;
    NamedData named_data(files.program(), files.data_files());
    return opt::decode(files.program(), info_, {}, files.custom_operators(), graph, ignored) == Status::Ok
               ? opt::footprint_of(graph, named_data)
               : opt::Footprint();
  }

  SharedModel& model_;
  MethodInfo info_;
  const MethodConfig& config_;
  Diagnostic& diag_;
  std::unique_ptr<LoadedMethod> method_;
  std::string left_because_;
};

}  // namespace

Status load_method(SharedModel& model, MethodInfo info, MethodConfig config,
                   std::unique_ptr<LoadedMethod>& method, Diagnostic& diag) {
  config.operators = model.tables.operators();
  config.backends = model.tables.backends();
  config.data_files = model.files.data_files();
  config.limits = model.options.limits;
  config.fast_loops = fast_loops();
  config.packed_weights = &model.programs.packed_weights();
  return MethodLoader(model, info, config, diag).run(method);
}

}  // namespace wick
