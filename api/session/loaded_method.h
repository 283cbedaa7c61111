#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <wick/method.h>

#include "api/heap_allocator.h"
#include "api/model/shared_model.h"
#include "api/reserved_memory.h"
#include "api/session/method_inputs.h"
#include "api/session/method_outputs.h"
#include "api/session/state.h"

namespace wick {

/// A Method, with all the memory that it borrows.
class LoadedMethod {
 public:
  /// Borrows the model.
  explicit LoadedMethod(SharedModel& model)
      : model_(model), packs_(model.programs.packs(), model.options.limits) {}

  /// Supplies the tables, arenas, scratch and packs that `config` lacks. Call it once. It borrows `program`.
  Status load(const Program& program, std::string_view name, MethodConfig config, Diagnostic& diag);

  /// The rest needs a successful load().
  std::string_view name() const { return method_.info().name(); }
  /// `inputs` may be, or point into, outputs(). Inputs that are refused leave those as they were.
  Status run(Span<const ValueView> inputs, Diagnostic& diag);
  Status run_by_name(Span<const NamedInput> inputs, Diagnostic& diag);
  /// Those of the last successful run, in C order.
  Span<const ValueView> outputs() const { return outputs_.values(); }
  /// Its message goes on from the output's number.
  Status bind_output(size_t index, Span<uint8_t> buffer, Diagnostic& diag);
  void release_memory();

  /// An optimized method is told where its state lies. Any other works that out when it is first asked.
  void place_state(std::vector<opt::Var> buffers) { state_.emplace(std::move(buffers), arenas_); }
  Status find_state(State*& state, Diagnostic& diag);

  /// As Session::not_optimized_because().
  std::string not_optimized_because;

 private:
  Status reserve_arenas(const MethodInfo& info, Span<const Span<uint8_t>> given, Diagnostic& diag);
  /// Empty if the method cannot be lifted as it runs.
  std::optional<opt::Graph> lifted_graph() const;
  void find_movables(const std::optional<opt::Graph>& graph);
  void release_arenas();

  SharedModel& model_;
  const Program* program_ = nullptr;
  MethodPacks packs_;
  HeapAllocator tables_;
  GrowingScratch scratch_;
  std::vector<ReservedMemory> arena_memory_;
  std::vector<Span<uint8_t>> arenas_;
  std::vector<Span<uint8_t>> scratch_places_;
  MethodInputs inputs_;
  MethodOutputs outputs_;
  bool has_sought_movables_ = false;
  const Names* input_names_ = nullptr;
  std::vector<size_t> sources_;  // These two are for run_by_name().
  std::vector<ValueView> arranged_;
  std::optional<State> state_;
  Method method_;  // Last, so that it is destroyed before what it borrows.
};

}  // namespace wick
