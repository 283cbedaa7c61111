#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>

#include <wick/model.h>

#include "api/model/model_files.h"
#include "api/model/pack_store.h"
#include "backends/xnnpack/run/packed_weights.h"
#include "optimizer/emit/program_image.h"

namespace wick {

/// One method in a program of its own.
struct RewrittenMethod {
  /// Empty if the method was left as the file has it.
  std::optional<opt::ProgramInMemory> program;
  /// Why it was left, unless it had nothing to gain.
  std::string left_because;
  /// Where an optimized program has its state. An inlined one leaves that where the file has it.
  std::vector<opt::Var> state;
};

/// Rewrites each method of a model at most once, and keeps the results for as long as it lives.
///
/// Threads: any, at any time. A thread waits while another rewrites a method.
class MethodPrograms {
 public:
  /// Borrows both.
  MethodPrograms(const ModelFiles& files, const ModelOptions& options);

  Status optimized(MethodInfo method, const RewrittenMethod*& found, Diagnostic& diag);
  /// As inline_for_load().
  Status inlined(MethodInfo method, const RewrittenMethod*& found, Diagnostic& diag);

  PackedWeights& packed_weights() { return packed_; }
  ModelPacks& packs() { return packs_; }
  /// Says that a session has loaded the method.
  void finish_load(MethodInfo method);

 private:
  struct Forms {
    std::unique_ptr<RewrittenMethod> optimized, inlined;
    bool was_loaded = false;
  };

  Status write(const opt::Graph& graph, RewrittenMethod& method, Diagnostic& diag);
  void release_filter(Bytes filter);

  const ModelFiles& files_;
  const ModelOptions& options_;
  std::mutex mutex_;
  std::unordered_map<std::string_view, Forms> methods_;
  std::unordered_map<const uint8_t*, size_t> read_once_;  // Guarded by the mutex of `packed_`.
  size_t released_bytes_ = 0;                             // Since the last sweep. It has the same lock.
  ModelPacks packs_;
  PackedWeights packed_;  // Last, as it borrows from the programs.
};

}  // namespace wick
