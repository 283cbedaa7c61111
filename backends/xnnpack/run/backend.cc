#include <deque>
#include <new>

#include <cpuinfo.h>
#include <xnnpack.h>

#include <wick/xnnpack.h>

#include "backends/xnnpack/built_in.h"
#include "backends/xnnpack/payload/graph.h"
#include "backends/xnnpack/run/blocks.h"
#include "backends/xnnpack/run/delegate.h"
#include "backends/xnnpack/run/rewrite.h"
#include "runtime/extend/backend.h"

namespace wick {
namespace xnn {
namespace {

// XNNPACK does not tell what it has found of the CPU, but refuses an operator that cannot run there.
Cpu this_cpu() {
  xnn_operator_t probe = nullptr;
  const bool has_float16 = xnn_create_softmax_nc_f16(0, &probe) == xnn_status_success;
  if (has_float16) xnn_delete_operator(probe);
  const cpuinfo_uarch core = cpuinfo_initialize() ? cpuinfo_get_core(0)->uarch : cpuinfo_uarch_unknown;
  const bool shuffles_channels = core == cpuinfo_uarch_zen || core == cpuinfo_uarch_dhyana ||
                                 core == cpuinfo_uarch_exynos_m1 || core == cpuinfo_uarch_exynos_m2;
  return {has_float16, shuffles_channels, cpuinfo_has_x86_sse2() && !cpuinfo_has_x86_sse4_1()};
}

class Session final : public BackendSession {
 public:
  static Status open(Allocator* /*tables*/, BackendSession*& opened, Diagnostic& diag) {
    WICK_TRY(status_of(xnn_initialize(&block_allocator()), "start", diag));
    std::unique_ptr<Session> session(new (std::nothrow) Session);
    WICK_CHECK(diag, session != nullptr, OutOfMemory, "there is too little memory to start XNNPACK");
    session->shared_.cpu = this_cpu();
    xnn_workspace_t workspace = nullptr;
    WICK_TRY(status_of(xnn_create_workspace(&workspace), "create a workspace", diag));
    session->shared_.workspace.reset(workspace);
    opened = session.release();
    return Status::Ok;
  }

  Status load(const DelegateSource& source, Delegate*& loaded, Diagnostic& diag) override {
    shared_.config = source.config;
    shared_.budget.set_limit(source.config.limits.delegate_bytes);
    // A load that fails keeps nothing, so it spends a copy.
    Budget budget = shared_.budget;
    const Graph* graph = nullptr;
    WICK_TRY(find_or_read(source, budget, graph, diag));
    // Any number of delegates can name one payload, and each has tables of about its size.
    WICK_TRY(budget.take(graph->values.size() * sizeof(Value) + graph->nodes.size() * sizeof(Node),
                         "its graph", diag));
    shared_.budget = budget;
    loaded = &delegates_.emplace_back(*graph, shared_);
    return Status::Ok;
  }

  void close() override {
    // XNNPACK searches a list of the workspace's runtimes for each, and the newest is at its head.
    while (!delegates_.empty()) delegates_.pop_back();
    delete this;
  }

 private:
  Status find_or_read(const DelegateSource& source, Budget& budget, const Graph*& found, Diagnostic& diag) {
    PackedWeights& packed = shared_.packed();
    const std::scoped_lock lock(packed.mutex);
    const std::pair<const void*, size_t> key(source.payload.bytes.data(), source.payload.bytes.size());
    auto entry = packed.graphs.find(key);
    if (entry == packed.graphs.end()) {
      Graph graph;
      WICK_TRY(read_payload(source.payload, source.named_data, graph, diag));
      WICK_TRY(check_graph(graph, diag));
      // So that messages go on naming a node by its place in the payload.
      for (uint32_t i = 0; i < graph.nodes.size(); ++i) graph.nodes[i].debug_handle = i;
      WICK_TRY(rewrite(graph, shared_.cpu, budget, diag));
      entry = packed.graphs.emplace(key, std::move(graph)).first;
    }
    found = &entry->second;
    return Status::Ok;
  }

  Shared shared_;
  std::deque<GraphDelegate> delegates_;
};

constexpr Backend kBackend{"XnnpackBackend", Session::open};

}  // namespace

bool is_built_in() { return true; }

}  // namespace xnn

const Backend& xnnpack_backend() { return xnn::kBackend; }

}  // namespace wick
