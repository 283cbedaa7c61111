// Written apart from the lifetimes that the planner works out, so that it can catch their mistakes.
#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "optimizer/import/arena_map.h"
#include "optimizer/ir/fused_layers.h"
#include "optimizer/ir/joins.h"
#include "optimizer/ir/uses.h"
#include "optimizer/ir/verifier.h"

namespace wick::opt {
namespace {

class Playback {
 public:
  Playback(const Graph& graph, Diagnostic& diag)
      : graph_(graph), uses_(graph), diag_(diag), written_(graph.vars.size()) {}

  Status start() {
    for (VarId id = 0; id < graph_.vars.size(); ++id) {
      if (graph_.vars[id].role == Role::State) write(id);
    }
    for (const Argument& input : graph_.inputs) {
      if (input.kind == Kind::Tensor) write(input.var);
    }
    for (const Argument& input : graph_.inputs) read(input);
    return status_;
  }

  Status play(const Node& node) {
    for (const Argument& argument : node.args) {
      for_each_var(argument, [&](VarId id, Access access) {
        if (access == Access::Update && !written_[uses_.root(id)]) write(uses_.root(id));
        if (access != Access::Write) read(id);
      });
    }
    if (node.is_view()) return status_;
    if (node.kind == NodeKind::Move && node.args[0].kind == Kind::Tensor)
      moved_into_[node.args[1].var].push_back(node.args[0].var);
    for (const Argument& argument : node.args) {
      if (argument.access == Access::Write)
        for_each_var(argument, [&](VarId id, Access /*access*/) { write(id); });
    }
    // Its arguments must also be apart from one another, but for a result on top of a pointwise operand or of
    // its own beginning, and the parts of a join that lie where they belong.
    const VarId begun = begun_result_of(graph_, node);
    const VarId result = node.has(kPointwise) || begun != kNoVar ? node.sole_result() : kNoVar;
    const std::unordered_set<VarId> inlaid = parts_in_place(node);
    for_each_write(node, [&](VarId id) { read(id); });
    for_each_read(node, [&](VarId id) {
      if (inlaid.count(id) > 0) return;
      const bool may_coincide = result != kNoVar && (begun == kNoVar || id == begun);
      if (!may_coincide || !coincide(graph_.vars[id], graph_.vars[result])) read(id);
    });
    return status_;
  }

  Status finish() {
    for (const Argument& output : graph_.outputs) read(output);
    for (VarId id = 0; id < graph_.vars.size(); ++id) {
      if (graph_.vars[id].role == Role::State) read(id);
    }
    return status_;
  }

 private:
  static bool coincide(const Var& a, const Var& b) {
    return a.place.arena == b.place.arena && a.place.offset == b.place.offset &&
           a.type.nbytes() == b.type.nbytes();
  }

  std::unordered_set<VarId> parts_in_place(const Node& node) const {
    std::unordered_set<VarId> found;
    const std::optional<Join> join = join_of(graph_, node);
    for (const Inlay& inlay : join ? placed_inlays_of(graph_, *join) : std::vector<Inlay>())
      found.insert(inlay.var);
    return found;
  }

  void write(VarId id) {
    const Var& var = graph_.vars[id];
    written_[id] = true;
    if (!var.is_planned()) return;
    const bool fits = var.place.arena < graph_.arena_sizes.size() &&
                      var.place.offset + var.type.nbytes() <= graph_.arena_sizes[var.place.arena];
    if (!fits) fail(id, "passes the end of its arena");
    arenas_.write(var.place, var.type.nbytes(), id);
  }

  void read(const Argument& argument) {
    for_each_var(argument, [&](VarId id, Access /*access*/) { read(id); });
  }

  void read(VarId id) {
    const VarId root = uses_.root(id);
    check_intact(root);
    if (const auto sources = moved_into_.find(root); sources != moved_into_.end()) {
      for (const VarId source : sources->second) check_intact(uses_.root(source));
    }
    const Var& var = graph_.vars[id];
    const Place base = graph_.vars[root].place;
    if (var.is_planned() && (var.place.arena != base.arena || var.place.offset != base.offset))
      fail(id, "is a view, but not at its base's place");
  }

  void check_intact(VarId root) {
    const Var& var = graph_.vars[root];
    if (var.is_planned() && var.type.nbytes() > 0 && arenas_.at(var.place) != root)
      fail(root, "overlaps another live tensor");
  }

  void fail(VarId id, const char* what) {
    if (status_ != Status::Ok) return;
    status_ = WICK_FAIL(diag_, InvalidProgram, "variable {}, a {} at offset {}, {}", id,
                        graph_.type(id).describe(), graph_.vars[id].place.offset, what);
  }

  const Graph& graph_;
  Uses uses_;
  Diagnostic& diag_;
  ArenaMap arenas_;
  std::vector<bool> written_;
  std::unordered_map<VarId, std::vector<VarId>> moved_into_;
  Status status_ = Status::Ok;
};

}  // namespace

Status check_plan(const Graph& graph, const char* pass, Diagnostic& diag) {
  const size_t end = graph.nodes.size();
  Playback playback(graph, diag);
  if (playback.start() != Status::Ok) return blame(graph, pass, end, diag);
  std::unordered_map<uint32_t, size_t> labels;
  size_t replays_left = 8 * end;  // Deeply nested loops must not make this quadratic.
  for (size_t i = 0; i < end; ++i) {
    const Node& node = graph.nodes[i];
    if (playback.play(node) != Status::Ok) return blame(graph, pass, i, diag);
    if (node.kind == NodeKind::Label) labels[node.label] = i;
    const auto loop = node.kind == NodeKind::JumpIfFalse ? labels.find(node.label) : labels.end();
    if (loop == labels.end()) continue;
    // A second turn shows whether the first one destroyed something that the loop needs.
    for (size_t again = loop->second; again <= i && replays_left > 0; ++again, --replays_left) {
      if (playback.play(graph.nodes[again]) != Status::Ok) return blame(graph, pass, again, diag);
    }
  }
  return playback.finish() == Status::Ok ? Status::Ok : blame(graph, pass, end, diag);
}

}  // namespace wick::opt
