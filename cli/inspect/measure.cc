#include "cli/inspect/measure.h"

#include <algorithm>
#include <cstdlib>
#include <deque>

#ifdef __GLIBC__
#include <malloc.h>
#endif

#include <wick/operators.h>
#include <wick/xnnpack.h>

#include "api/reserved_memory.h"
#include "backends/xnnpack/built_in.h"
#include "cli/sizing.h"
#include "kernels/simd/fast_loops.h"
#include "runtime/execute/method_state.h"
#include "runtime/pack.h"

namespace wick::cli {
namespace {

// XNNPACK writes to its memory as it reserves it, so to measure a large bound would take that much RAM.
constexpr double kMostBytesToMeasure = 512 << 20;

// 0 where the C library does not tell.
uint64_t heap_in_use() {
#if defined(__GLIBC__) && __GLIBC__ * 100 + __GLIBC_MINOR__ >= 233
  const struct mallinfo2 heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
#else
  return 0;
#endif
}

// Takes the place of XNNPACK, so that the kernels around a delegate are sized without its memory.
class IdleDelegate final : public Delegate {
 public:
  explicit IdleDelegate(size_t input_count) : input_count_(input_count) {}
  size_t input_count() const override { return input_count_; }
  Status prepare(Context& /*ctx*/, const Args& /*args*/) override { return Status::Ok; }
  Status run(Context& ctx, const Args& /*args*/) override {
    return WICK_FAIL(ctx, Unsupported, "it was loaded only to be measured");
  }

 private:
  size_t input_count_;
};

class IdleSession final : public BackendSession {
 public:
  static Status open(Allocator* /*tables*/, BackendSession*& opened, Diagnostic& /*diag*/) {
    opened = new IdleSession;
    return Status::Ok;
  }

  Status load(const DelegateSource& source, Delegate*& loaded, Diagnostic& diag) override {
    xnn::Graph graph;
    WICK_TRY(xnn::read_payload(source.payload, source.named_data, graph, diag));
    WICK_TRY(xnn::check_graph(graph, diag));
    size_t first_output = xnn::kMaxArguments;
    for (const xnn::Value& value : graph.values) {
      if (value.role == xnn::Role::Output) first_output = std::min<size_t>(first_output, value.argument);
    }
    loaded = &delegates_.emplace_back(first_output);
    return Status::Ok;
  }

  void close() override { delete this; }

 private:
  std::deque<IdleDelegate> delegates_;
};

// Lets operators choose the kernels that they would in a model, and packs nothing.
class IdlePacks final : public PackStore {
 public:
  Status find(const PackRequest& request, const uint8_t*& packed, Diagnostic& /*diag*/) override {
    packed = request.source.data();
    return Status::Ok;
  }
};

Status measure_kernels(const Program& program, std::string_view name, MethodConfig config,
                       LoadedMemory& memory, Diagnostic& diag) {
  const Backend idle{xnnpack_backend().id, IdleSession::open};
  const Backend* const backends[] = {&idle};
  CountingAllocator tables;
  config.backends = backends;
  config.tables = &tables;
  Method method;
  WICK_TRY(method.load(program, name, config, diag));
  const Sizing sizing = size_calls(method);
  memory.table_bytes = tables.used();
  memory.scratch_bytes = sizing.scratch_bytes;
  memory.scratch_is_exact = sizing.has_all_kernels;
  return Status::Ok;
}

// All of wick's own memory is mapped, so what the heap gains is the delegates'.
Status measure_delegates(const Program& program, std::string_view name, MethodConfig config,
                         LoadedMemory& memory, Diagnostic& diag) {
  const Backend* const backends[] = {&xnnpack_backend()};
  ReservedMemory table_memory;
  WICK_TRY_AT(diag, table_memory.reserve(memory.table_bytes.value_or(0), diag), "the tables of '{}' ", name);
  BufferAllocator tables(table_memory.bytes());
  config.backends = backends;
  config.tables = &tables;
  const uint64_t before = heap_in_use();
  Method method;
  WICK_TRY(method.load(program, name, config, diag));
  const bool is_sized = size_calls(method).has_all_delegates;
  const uint64_t after = heap_in_use();
  if (is_sized && after > before) memory.delegate_bytes = after - before;
  return Status::Ok;
}

}  // namespace

Status measure_memory(const Program& program, MethodConfig config, PlanReport& plan, Diagnostic& diag) {
  const opt::Footprint& footprint = plan.footprint;
  LoadedMemory& memory = plan.memory;
  MethodInfo info;
  WICK_TRY(program.find_method(footprint.method, info, diag));
  UntouchedArenas arenas;
  WICK_TRY(arenas.reserve(info, config, diag));
  GrowingScratch scratch;
  config.operators = all_operators();
  config.fast_loops = fast_loops();
  config.scratch = &scratch;
  IdlePacks packs;
  config.packs = &packs;
  WICK_TRY(measure_kernels(program, info.name(), config, memory, diag));
  if (footprint.delegates == 0) memory.delegate_bytes = 0;
  if (footprint.delegates == 0 || !xnn::is_built_in() || plan.delegate_bytes_for_shapes > kMostBytesToMeasure)
    return Status::Ok;
  return measure_delegates(program, info.name(), config, memory, diag);
}

}  // namespace wick::cli
