#include "optimizer/import/lift.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "optimizer/import/arena_map.h"
#include "optimizer/import/unknown_operators.h"
#include "optimizer/ir/joins.h"
#include "optimizer/ir/uses.h"

namespace wick::opt {
namespace {

// A set of arena ranges that may overlap one another.
class Ranges {
 public:
  void add(const Var& var) {
    if (var.is_planned() && var.type.nbytes() > 0)
      ranges_.emplace_back(var.place.arena, var.place.offset, end_of(var));
  }

  // After the last add(). Each end becomes the furthest of the ranges that start no later.
  void seal() {
    std::sort(ranges_.begin(), ranges_.end());
    for (size_t i = 1; i < ranges_.size(); ++i) {
      if (std::get<0>(ranges_[i]) != std::get<0>(ranges_[i - 1])) continue;
      std::get<2>(ranges_[i]) = std::max(std::get<2>(ranges_[i]), std::get<2>(ranges_[i - 1]));
    }
  }

  bool overlap(const Var& var) const {
    auto last = std::lower_bound(ranges_.begin(), ranges_.end(), Range(var.place.arena, end_of(var), 0));
    return last != ranges_.begin() && std::get<0>(*--last) == var.place.arena &&
           std::get<2>(*last) > var.place.offset;
  }

 private:
  using Range = std::tuple<uint32_t, uint64_t, uint64_t>;
  static uint64_t end_of(const Var& var) { return var.place.offset + var.type.nbytes(); }

  std::vector<Range> ranges_;
};

class Lifter {
 public:
  Lifter(Graph& graph, Diagnostic& diag)
      : graph_(graph), diag_(diag), tensors_(graph.vars.size()), views_before_(graph.nodes.size() + 1) {}

  Status run() {
    WICK_TRY(find_written());
    find_views_of_permuted_constants();
    WICK_TRY(find_state());
    for (const Argument& input : graph_.inputs) {
      if (input.kind == Kind::Tensor) define(input.var, 0);
    }
    for (size_t index = 0; index < graph_.nodes.size(); ++index) {
      WICK_TRY_AT(diag_, follow(graph_.nodes[index], index + 1), "{}: ", graph_.nodes[index].name());
    }
    for (const Argument& output : graph_.outputs)
      WICK_TRY_AT(diag_, read_all(output, graph_.nodes.size()), "an output: ");
    insert_views();
    return Status::Ok;
  }

 private:
  struct Tracked {
    bool is_written = false;  // By a node or the caller. If not, it is state or a static view.
    bool is_updated = false;
    bool is_view_result = false;
    bool is_defined = false;
    bool is_skippable = false;  // A jump to here, or to before here, can have passed over its write.
    size_t defined_before = 0;  // The index of the first node that can read it.
    VarId base = kNoVar;        // Of a view.
  };

  // The exporter lists constants before the inputs, and views of them after. Constants with equal bytes
  // share an address; if one of them is in C order, its views are right as they are declared.
  void find_views_of_permuted_constants() {
    std::map<const void*, VarId> bases;
    const VarId first_input = graph_.inputs.empty() ? 0 : graph_.inputs[0].var;
    for (VarId id = 0; id < graph_.vars.size(); ++id) {
      Var& var = graph_.vars[id];
      if (var.role != Role::Constant || var.data.blob.bytes.empty() || var.type.dynamic) continue;
      const void* address = var.data.blob.bytes.data();
      if (id < first_input && (var.type.is_contiguous() || bases.count(address) == 0)) bases[address] = id;
      const auto base = bases.find(address);
      if (id < first_input || base == bases.end() || graph_.type(base->second).is_contiguous() ||
          !is_reshape(base->second, id))
        continue;
      var.place.arena = 1;
      tensors_[id].is_written = tensors_[id].is_view_result = true;
      make_view(base->second, id);
    }
  }

  Status find_written() {
    for (const Argument& input : graph_.inputs) {
      WICK_CHECK(diag_, input.members.empty(), Unsupported, "an input is a list");
      if (input.var == kNoVar) continue;
      Var& var = graph_.vars[input.var];
      WICK_CHECK(diag_, var.role == Role::Temporary, Unsupported,
                 "an input is listed twice, is assigned, or has stored data");
      var.role = Role::Input;
      tensors_[input.var].is_written = true;
    }
    bool sound = true;
    for (const Node& node : graph_.nodes) {
      for (const Argument& argument : node.args) {
        for_each_var(argument, [&](VarId id, Access access) {
          const Var& var = graph_.vars[id];
          if (access == Access::Update) {
            sound = sound && var.role != Role::Constant;
            tensors_[id].is_updated = true;
          }
          if (access != Access::Write || !var.is_tensor()) return;
          Tracked& tracked = tensors_[id];
          const bool repeats_view = tracked.is_written && (node.is_view() || tracked.is_view_result);
          sound = sound && var.role == Role::Temporary && !repeats_view;
          tracked.is_written = true;
          tracked.is_view_result = node.is_view();
        });
      }
    }
    WICK_CHECK(diag_, sound, Unsupported, "it writes a result over a constant, an input, state or a view");
    return Status::Ok;
  }

  // State is what lies in a range that no result and no input ever takes.
  Status find_state() {
    Ranges taken;
    for (VarId id = 0; id < tensors_.size(); ++id) {
      if (tensors_[id].is_written && !tensors_[id].is_view_result) taken.add(graph_.vars[id]);
    }
    taken.seal();
    std::vector<VarId> state;
    for (VarId id = 0; id < tensors_.size(); ++id) {
      const Var& var = graph_.vars[id];
      if (!var.is_planned() || tensors_[id].is_written || var.type.nbytes() == 0) continue;
      WICK_CHECK(diag_, !taken.overlap(var) || var.role != Role::State, Unsupported,
                 "state shares its place with a result");
      if (!taken.overlap(var)) state.push_back(id);
    }
    // Of those at one place, the one with a name or contents is the buffer, and the others are its views.
    const auto key = [&](VarId id) {
      const Var& var = graph_.vars[id];
      return std::tuple(var.place.arena, var.place.offset, var.role != Role::State, var.name.empty(), id);
    };
    std::sort(state.begin(), state.end(), [&](VarId a, VarId b) { return key(a) < key(b); });
    const Var* previous = nullptr;
    for (const VarId id : state) {
      Var& var = graph_.vars[id];
      if (previous != nullptr && previous->place.arena == var.place.arena &&
          var.place.offset < previous->place.offset + previous->type.nbytes()) {
        WICK_CHECK(diag_, resolve_view(id), Unsupported, "two pieces of state overlap");
        continue;
      }
      var.role = Role::State;
      define(id, 0);
      previous = &var;
    }
    return Status::Ok;
  }

  void define(VarId id, size_t before) {
    if (!tensors_[id].is_defined) tensors_[id].defined_before = before;
    tensors_[id].is_defined = true;
    const Var& var = graph_.vars[id];
    if (var.is_planned()) arenas_.write(var.place, var.type.nbytes(), id);
  }

  bool is_reshape(VarId base, VarId view) const {
    const TensorType& from = graph_.type(base);
    const TensorType& to = graph_.type(view);
    return !from.dynamic && !to.dynamic && from.dtype == to.dtype && from.numel() == to.numel();
  }

  void make_view(VarId base, VarId id) {
    Var& var = graph_.vars[id];
    var.role = Role::Temporary;
    var.data = {};
    var.is_external = false;
    tensors_[id].is_defined = true;
    tensors_[id].base = base;
    views_before_[tensors_[base].defined_before].push_back(
        Node::view(base, Argument::of_ints(var.type.sizes), id));
  }

  // A static view stands for whatever was last written at its place.
  bool resolve_view(VarId id) {
    const VarId base = arenas_.at(graph_.vars[id].place);
    if (base == kNoVar || !is_reshape(base, id)) return false;
    make_view(base, id);
    return true;
  }

  Status read(VarId id, Access access, size_t next) {
    Var& var = graph_.vars[id];
    if (!var.is_tensor() || var.role == Role::Constant) return Status::Ok;
    if (!tensors_[id].is_defined) {
      if (var.type.numel() == 0 && !tensors_[id].is_written && !tensors_[id].is_updated) {
        var.role = Role::Constant;
        var.place = {};
        return Status::Ok;
      }
      const bool is_candidate = !tensors_[id].is_written && (var.is_planned() || var.type.numel() == 0);
      if (is_candidate && resolve_view(id)) return Status::Ok;
      // Such as the carry of a scan, which an in-place copy fills.
      WICK_CHECK(diag_, is_candidate && access == Access::Update, Unsupported,
                 "it reads a {} that nothing has written", var.type.describe());
      define(id, next);
    }
    const VarId root_id = tensors_[id].base != kNoVar ? tensors_[id].base : id;
    const Var& root = graph_.vars[root_id];
    WICK_CHECK(diag_, has_dynamic_bands_ || (!tensors_[id].is_skippable && !tensors_[root_id].is_skippable),
               Unsupported, "it reads a {} whose write a jump can skip", var.type.describe());
    WICK_CHECK(diag_, !root.is_planned() || root.type.nbytes() == 0 || arenas_.at(root.place) == root_id,
               Unsupported, "it reads a {} that another tensor has overwritten", var.type.describe());
    return Status::Ok;
  }

  Status read_all(const Argument& argument, size_t next) {
    Status status = Status::Ok;
    for_each_var(argument, [&](VarId id, Access access) {
      if (status == Status::Ok && access != Access::Write) status = read(id, access, next);
    });
    return status;
  }

  // Only a move carries a tensor out of a branch.
  void follow_branches(const Node& node, size_t next) {
    if (node.kind == NodeKind::JumpIfFalse) first_jump_to_.emplace(node.label, next);
    if (!node.is_control()) {
      for (const Argument& argument : node.args) {
        for_each_var(argument, [&](VarId id, Access access) {
          if (access == Access::Write) results_.emplace_back(next, id);
        });
      }
    }
    const auto jump = node.kind == NodeKind::Label ? first_jump_to_.find(node.label) : first_jump_to_.end();
    if (jump == first_jump_to_.end()) return;
    for (; !results_.empty() && results_.back().first > jump->second; results_.pop_back())
      tensors_[results_.back().second].is_skippable = true;
  }

  Status follow(const Node& node, size_t next) {
    for (const Argument& argument : node.args) WICK_TRY(read_all(argument, next));
    follow_branches(node, next);
    // The result of a branch is whole only where the branches meet, at the label after its last move.
    if (node.kind == NodeKind::Move && node.args[1].kind == Kind::Tensor)
      moved_to_.push_back(node.args[1].var);
    if (node.kind == NodeKind::Label) {
      for (const VarId id : std::exchange(moved_to_, {})) tensors_[id].defined_before = next;
    }
    if (node.is_view()) {
      const VarId base = node.args[0].var;
      Tracked& view = tensors_[node.args.back().var];
      view.is_defined = true;
      view.base = tensors_[base].base != kNoVar ? tensors_[base].base : base;
      return Status::Ok;
    }
    for (const Argument& argument : node.args) {
      for_each_var(argument, [&](VarId id, Access access) {
        if (access == Access::Write && graph_.vars[id].is_tensor()) define(id, next);
      });
    }
    return Status::Ok;
  }

  // Right after its base, a view is defined on every path that reaches a use.
  void insert_views() {
    std::vector<Node> nodes;
    for (size_t index = 0; index < views_before_.size(); ++index) {
      std::move(views_before_[index].begin(), views_before_[index].end(), std::back_inserter(nodes));
      if (index < graph_.nodes.size()) nodes.push_back(std::move(graph_.nodes[index]));
    }
    graph_.nodes = std::move(nodes);
  }

  Graph& graph_;
  Diagnostic& diag_;
  const bool has_dynamic_bands_ = has_dynamic_bands(graph_);
  std::vector<Tracked> tensors_;
  std::vector<std::vector<Node>> views_before_;
  std::vector<VarId> moved_to_;  // Since the last label.
  std::map<uint32_t, size_t> first_jump_to_;
  std::vector<std::pair<size_t, VarId>> results_;  // In order, with the index after their node.
  ArenaMap arenas_;
};

// The exporter declares a view in C order even if its base is channels-last. It stands for a reshape.
Status copy_where_views_mislead(Graph& graph, Diagnostic& diag) {
  const Uses uses(graph);
  for (Node& node : graph.nodes) {
    if (!node.is_view() || lie_alike(graph.type(node.args[0].var), graph.type(node.args.back().var)))
      continue;
    const VarId id = node.args.back().var;
    WICK_CHECK(diag, !uses.is_rewritten(id), Unsupported, "it views a {} that changes and is not in C order",
               graph.type(node.args[0].var).describe());
    Var& view = graph.vars[id];
    if (!view.is_planned() && !uses.is_output(id)) view.place.arena = 1;
    node = Node::call("aten::view_copy.out", std::move(node.args));
  }
  return Status::Ok;
}

}  // namespace

Status lift(Graph& graph, Diagnostic& diag) {
  WICK_TRY(mark_accesses(graph, diag));
  WICK_TRY(Lifter(graph, diag).run());
  WICK_TRY(copy_where_views_mislead(graph, diag));
  assume_updates(graph);
  graph.is_lifted = true;
  return Status::Ok;
}

}  // namespace wick::opt
