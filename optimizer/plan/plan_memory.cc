#include "optimizer/plan/plan_memory.h"

#include <algorithm>

#include "memory_planner/planner.h"
#include "optimizer/import/shared_state.h"
#include "optimizer/ir/fused_layers.h"
#include "optimizer/ir/joins.h"
#include "optimizer/ir/lifetimes.h"
#include "optimizer/ir/patterns.h"
#include "optimizer/ir/uses.h"

namespace wick::opt {
namespace {

class MemoryPlanner {
 public:
  MemoryPlanner(Graph& graph, Workshop& workshop)
      : graph_(graph),
        workshop_(workshop),
        uses_(graph),
        lives_(find_lives(graph, uses_)),
        host_(graph.vars.size()),
        is_inlaid_(graph.vars.size()) {
    for (VarId id = 0; id < host_.size(); ++id) host_[id] = uses_.root(id);
  }

  Status run(uint64_t& lower_bound) {
    keep_results_from_shared_state();
    inlay_parts();
    run_in_place();
    std::vector<std::vector<VarId>> by_arena(std::max<size_t>(graph_.arena_sizes.size(), 2));
    for (VarId id = 0; id < host_.size(); ++id) {
      if (host_[id] == id && !is_inlaid_[id] && lives_[id].exists() && graph_.vars[id].is_planned())
        by_arena[graph_.vars[id].place.arena].push_back(id);
    }
    if (!by_arena[1].empty()) graph_.arena_sizes.resize(by_arena.size());
    lower_bound = 0;
    for (size_t arena = 1; arena < graph_.arena_sizes.size(); ++arena)
      WICK_TRY(plan_arena(arena, by_arena[arena], lower_bound));
    // A whole can be a part of a later one.
    for (auto inlay = inlays_.rbegin(); inlay != inlays_.rend(); ++inlay) {
      const Place whole = graph_.vars[inlay->first].place;
      graph_.vars[inlay->second.var].place = {whole.arena, whole.offset + inlay->second.offset};
    }
    for (VarId id = 0; id < host_.size(); ++id) graph_.vars[id].place = graph_.vars[buffer_of(id)].place;
    const std::vector<Life> mentions = find_mentions(graph_);
    // A view can have a looser bound than its base. Only the base's bytes are ever used, but a file must have
    // room for both.
    for (VarId id = 0; id < host_.size(); ++id) {
      const Var& var = graph_.vars[id];
      if (!var.is_planned() || !mentions[id].exists()) continue;
      uint64_t& size = graph_.arena_sizes[var.place.arena];
      size = std::max(size, var.place.offset + var.type.nbytes());
    }
    pad_for_executorch();
    return Status::Ok;
  }

 private:
  VarId buffer_of(VarId id) const { return host_[host_[id]]; }

  // A view of state that a pass has made a result of its own still has that state's place. Planning it there
  // would move the state away from where the other methods have it.
  void keep_results_from_shared_state() {
    if (graph_.exported == nullptr || !has_state_arena(*graph_.exported)) return;
    for (VarId id = 0; id < host_.size(); ++id) {
      Var& var = graph_.vars[id];
      if (host_[id] == id && var.is_planned() && var.role != Role::State) var.place.arena = 1;
    }
  }

  // The tensor that has the bytes of `part`, if nothing but one call reads them. Else kNoVar.
  VarId sole_source(VarId part) const {
    while (uses_.read_count(part) == 1 && uses_.producer(part) != kNoNode) {
      const Node& producer = graph_.nodes[uses_.producer(part)];
      if (!producer.is_view()) return part;
      part = producer.args[0].var;
    }
    return kNoVar;
  }

  // Such rows wait for the next band, which must not take its memory for that long.
  bool is_cut_from_band(VarId part) const {
    const std::optional<Join> cut = join_of(graph_, graph_.nodes[uses_.producer(part)]);
    return cut && cut->parts.size() == 1 && cut->parts[0].rows.begin > 0;
  }

  void inlay_parts() {
    for (uint32_t step = 1; step <= graph_.nodes.size(); ++step) {
      const std::optional<Join> join = join_of(graph_, graph_.nodes[step - 1]);
      if (!join || !graph_.vars[join->out].is_planned() || uses_.is_mutable(join->out)) continue;
      for (const Inlay& inlay : inlays_of(graph_, *join)) {
        const VarId source = sole_source(inlay.var);
        // A part from before a loop is needed again in its next turn.
        if (source == kNoVar || lives_[source].last != step || is_cut_from_band(source) ||
            graph_.type(source).nbytes() != graph_.type(inlay.var).nbytes() ||
            graph_.vars[source].place.arena != graph_.vars[join->out].place.arena ||
            inlay.offset % kAlignment != 0)
          continue;
        is_inlaid_[source] = true;
        inlays_.push_back({join->out, {source, inlay.offset}});
        lives_[join->out].include(lives_[source].first);
      }
    }
  }

  bool may_overwrite(const Node& node, uint32_t step, VarId operand, VarId result) const {
    const Var& out = graph_.vars[result];
    const VarId buffer = buffer_of(operand);
    const auto coincides = [&](const TensorType& type) {
      return element_size(type.dtype) == element_size(out.type.dtype) && type.sizes == out.type.sizes &&
             same_layout(type.shape(), type.dim_order.data(), out.type.dim_order.data());
    };
    bool allowed = graph_.vars[buffer].place.arena == out.place.arena && lives_[buffer].last == step &&
                   !uses_.is_mutable(operand) && graph_.type(buffer).nbytes() >= out.type.nbytes();
    size_t tensors = 0;
    for_each_read(node, [&](VarId id) {
      tensors += graph_.type(id).numel() > 1 ? 1 : 0;
      allowed = allowed && (buffer_of(id) != buffer || coincides(graph_.type(id)));
    });
    // A dynamic operand can turn out to be broadcast. wick then goes through the scratch, but ExecuTorch
    // would not.
    const bool is_surely_whole = !out.type.dynamic || (tensors == 1 && !node.is("aten::expand_copy.out"));
    return allowed && (workshop_.target().has_wick || (is_surely_whole && is_position_blind(node)));
  }

  void run_in_place() {
    for (uint32_t step = 1; step <= graph_.nodes.size(); ++step) {
      const Node& node = graph_.nodes[step - 1];
      const VarId begun = begun_result_of(graph_, node);
      const VarId result = node.has(kPointwise) || begun != kNoVar ? node.sole_result() : kNoVar;
      if (result == kNoVar || !graph_.vars[result].is_planned() || uses_.is_mutable(result) ||
          is_inlaid_[result] || lives_[result].first != step)
        continue;
      for_each_read(node, [&](VarId operand) {
        if (begun != kNoVar && operand != begun) return;
        if (host_[result] != result || !may_overwrite(node, step, operand, result)) return;
        host_[result] = buffer_of(operand);
        lives_[host_[result]].include(lives_[result].last);
      });
    }
  }

  Status plan_arena(size_t arena, const std::vector<VarId>& members, uint64_t& lower_bound) {
    const auto is_state = [&](VarId id) { return graph_.vars[id].role == Role::State; };
    if (arena > 1 && std::all_of(members.begin(), members.end(), is_state)) {
      lower_bound += graph_.arena_sizes[arena];
      return Status::Ok;
    }
    // Vector loops are faster on whole cache lines. Firmware has neither, and no byte to spare.
    constexpr uint32_t kCacheLine = 64;
    constexpr uint64_t kLongEnough = 4096;
    std::vector<planner::Buffer> buffers;
    for (const VarId id : members) {
      const uint64_t bytes = graph_.type(id).nbytes();
      const bool wants_line = workshop_.target().is_host && bytes >= kLongEnough;
      buffers.push_back({bytes, wants_line ? kCacheLine : static_cast<uint32_t>(kAlignment), lives_[id].first,
                         lives_[id].last});
    }
    const std::optional<planner::Plan> plan = planner::plan(buffers);
    WICK_CHECK(workshop_, plan.has_value(), Unsupported, "its tensors add up to more than 2^62 bytes");
    for (size_t i = 0; i < members.size(); ++i) graph_.vars[members[i]].place.offset = plan->offsets[i];
    graph_.arena_sizes[arena] = plan->arena_size;
    lower_bound += plan->lower_bound;
    return Status::Ok;
  }

  // ExecuTorch counts on the plan to have room for XNNPACK's reads past the last tensor.
  void pad_for_executorch() {
    const auto is_delegate = [](const Node& node) { return node.kind == NodeKind::Delegate; };
    if (workshop_.target().has_wick || std::none_of(graph_.nodes.begin(), graph_.nodes.end(), is_delegate))
      return;
    if (graph_.arena_sizes.size() > 1) graph_.arena_sizes[1] += kOverreadBytes;
  }

  Graph& graph_;
  Workshop& workshop_;
  Uses uses_;
  std::vector<Life> lives_;
  // Whose memory a variable lies in: a view's base, or the operand that a result overwrites. The
  // base of a view can itself be such a result, so it takes two steps to reach the buffer.
  std::vector<VarId> host_;
  // The parts of joins that are made where they belong, each with its whole.
  std::vector<std::pair<VarId, Inlay>> inlays_;
  std::vector<bool> is_inlaid_;
};

}  // namespace

Status plan_memory(Graph& graph, Workshop& workshop, uint64_t& lower_bound) {
  return MemoryPlanner(graph, workshop).run(lower_bound);
}

}  // namespace wick::opt
