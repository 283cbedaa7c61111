#include "api/model/method_programs.h"

#include "api/model/load_graphs.h"
#include "api/reserved_memory.h"
#include "optimizer/emit/writer.h"
#include "optimizer/ir/state.h"

namespace wick {

MethodPrograms::MethodPrograms(const ModelFiles& files, const ModelOptions& options)
    : files_(files), options_(options), packs_([this](Bytes weights) {
        const std::scoped_lock lock(packed_.mutex);
        release_filter(weights);
      }) {
  packed_.on_packed = [this](Bytes filter) { release_filter(filter); };
}

Status MethodPrograms::optimized(MethodInfo method, const RewrittenMethod*& found, Diagnostic& diag) {
  const std::scoped_lock lock(mutex_);
  std::unique_ptr<RewrittenMethod>& kept = methods_[method.name()].optimized;
  if (kept == nullptr) {
    auto made = std::make_unique<RewrittenMethod>();
    opt::OptimizedMethod result;
    WICK_TRY(optimize_for_load(files_, method, options_.memory_limit, result, diag));
    if (result.left_because.empty()) {
      made->state = opt::state_of(result.graph);
      WICK_TRY(write(result.graph, *made, diag));
    } else if (!result.has_nothing_to_gain) {
      made->left_because = std::move(result.left_because);
    }
    kept = std::move(made);
  }
  found = kept.get();
  return Status::Ok;
}

Status MethodPrograms::inlined(MethodInfo method, const RewrittenMethod*& found, Diagnostic& diag) {
  const std::scoped_lock lock(mutex_);
  std::unique_ptr<RewrittenMethod>& kept = methods_[method.name()].inlined;
  if (kept == nullptr) {
    auto made = std::make_unique<RewrittenMethod>();
    opt::Graph graph;
    WICK_TRY(inline_for_load(files_, method, options_.memory_limit, options_.optimize, graph, diag));
    WICK_TRY(write(graph, *made, diag));
    kept = std::move(made);
  }
  found = kept.get();
  return Status::Ok;
}

Status MethodPrograms::write(const opt::Graph& graph, RewrittenMethod& method, Diagnostic& diag) {
  opt::ProgramInMemory& program = method.program.emplace();
  WICK_TRY(program.load(opt::write_program(files_.program(), {&graph}, opt::Destination::Memory), diag));
  std::unordered_map<const uint8_t*, size_t> filters = program.filters_read_once();
  const std::scoped_lock lock(packed_.mutex);
  read_once_.reserve(read_once_.size() +
                     filters.size());  // So that a failure leaves no entry of a dead program.
  read_once_.merge(filters);
  return Status::Ok;
}

void MethodPrograms::release_filter(Bytes filter) {
  // The system maps far more of a file than is read, such as whole huge pages.
  constexpr size_t kBetweenSweeps = 1 << 20;
  if ((released_bytes_ += filter.size()) >= kBetweenSweeps && options_.optimize) {
    files_.drop_all_pages();
    released_bytes_ = 0;
  }
  const auto found = read_once_.find(filter.data());
  found != read_once_.end() && found->second == filter.size() ? discard_pages(filter)
                                                              : files_.drop_pages(filter);
}

// The first load has read biases and scales all over the files, and the system the pages around those. A run
// brings back only what it needs.
void MethodPrograms::finish_load(MethodInfo method) {
  const std::scoped_lock lock(mutex_);
  if (options_.optimize && !std::exchange(methods_[method.name()].was_loaded, true)) files_.drop_all_pages();
}

}  // namespace wick
