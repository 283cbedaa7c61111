#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <wick/method.h>

#include "api/heap_allocator.h"
#include "api/model/pack_store.h"
#include "api/reserved_memory.h"
#include "api/session/state.h"

namespace wick {

/// A Method, with all the memory that it borrows.
class LoadedMethod {
 public:
  /// Borrows both.
  LoadedMethod(ModelPacks& packs, const Limits& limits) : packs_(packs, limits) {}

  /// Supplies the tables, arenas, scratch and packs that `config` lacks. Call it once.
  Status load(const Program& program, std::string_view name, MethodConfig config, Diagnostic& diag);

  /// The rest needs a successful load().
  std::string_view name() const { return method_.info().name(); }
  /// `inputs` may be, or point into, outputs(). Inputs that are refused leave those as they were.
  Status run(Span<const ValueView> inputs, Diagnostic& diag);
  /// Those of the last successful run, in C order.
  Span<const ValueView> outputs() const { return outputs_; }

  /// An optimized method is told where its state lies. Any other works that out when it is first asked.
  void place_state(std::vector<opt::Var> buffers) { state_.emplace(std::move(buffers), arenas_); }
  Status find_state(const ModelFiles& files, State*& state, Diagnostic& diag);

  /// As Session::not_optimized_because().
  std::string not_optimized_because;

 private:
  struct Input {
    ValueInfo info;
    ValueView value;
    ReservedMemory unplanned;
  };
  struct OutputMemory {
    ReservedMemory unplanned;
    ReservedMemory reordered;
  };

  Status reserve_arenas(const MethodInfo& info, Span<const Span<uint8_t>> given, Diagnostic& diag);
  Status reserve_outputs(Diagnostic& diag);
  Status accept_inputs(Span<const ValueView> inputs, Diagnostic& diag);
  void list_overwritten_memory();
  bool inputs_may_overwrite(const void* address) const;
  Status set_inputs(Diagnostic& diag);
  Status collect_outputs(Diagnostic& diag);

  MethodPacks packs_;
  HeapAllocator tables_;
  GrowingScratch scratch_;
  std::vector<ReservedMemory> arena_memory_;
  std::vector<Span<uint8_t>> arenas_;
  std::vector<Input> inputs_;
  std::vector<Bytes> overwritten_;  // The arenas and the unplanned inputs, by address.
  ReservedMemory rescued_inputs_;
  std::vector<OutputMemory> output_memory_;
  std::vector<ValueView> outputs_;
  std::optional<State> state_;
  Method method_;  // Last, so that it is destroyed before what it borrows.
};

}  // namespace wick
