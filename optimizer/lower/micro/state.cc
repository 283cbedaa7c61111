// A float tensor is *held* if its elements come from state or only go to it, and are merely moved on the way.
// Held tensors that pass elements to one another are a set, and become int8 with one encoding: that of the
// nodes which quantize them.
#include "optimizer/lower/micro/state.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <tuple>

#include <wick/method.h>

#include "optimizer/ir/encodings.h"
#include "optimizer/lower/micro/movement.h"
#include "optimizer/passes/passes.h"

namespace wick::opt {
namespace {

using EncodingKey = std::tuple<float, int32_t, int32_t, int32_t>;

EncodingKey key_of(const Encoding& e) { return {e.scale, e.zero_point, e.low, e.high}; }

class Separator {
 public:
  Separator(Graph& graph, Diagnostic& diag)
      : graph_(graph), uses_(graph), diag_(diag), sets_(graph.vars.size(), kNoVar) {}

  Status run(std::vector<Int8State>& states) {
    WICK_TRY(take_write_backs());
    if (next_.empty()) return Status::Ok;
    hold_forwards();
    hold_backwards();
    WICK_TRY(find_encodings());
    for (const auto& [state, next] : next_) states.push_back({state, next, first_levels(state)});
    rewrite(states);
    const Options options;
    Workshop workshop(options, diag_);
    return drop_dead_code(graph_, workshop);
  }

 private:
  bool is_state(VarId id) const { return id != kNoVar && graph_.vars[id].role == Role::State; }

  Status check_state(VarId id) const {
    const Var& state = graph_.vars[id];
    const TensorType& type = state.type;
    WICK_CHECK(diag_, state.place.arena != kSharedStateArena + 1, Unsupported,
               "it was exported with share_mutable_buffers");
    WICK_CHECK(diag_, !state.is_external, Unsupported, "its state lies in a data file");
    WICK_CHECK(diag_, (type.dtype == DType::Float32 || type.dtype == DType::Int8) && fits_steps(type),
               Unsupported,
               "its state {} is not a static int8 or float32 tensor of at most rank 4 and 2^24 elements",
               type.describe());
    return Status::Ok;
  }

  // A write-back is the last use of its buffer, so all of them can wait until the end.
  Status take_write_backs() {
    std::vector<bool> is_write_back(graph_.nodes.size());
    std::vector<bool> is_written(graph_.vars.size());
    for (size_t i = 0; i < graph_.nodes.size(); ++i) {
      const Node& node = graph_.nodes[i];
      const VarId target = node.is("aten::copy_") ? node.args[0].var : kNoVar;
      is_write_back[i] = is_state(target) &&
                         graph_.type(target).sizes == graph_.type(node.args[1].var).sizes &&
                         graph_.type(target).dtype == graph_.type(node.args[1].var).dtype;
      bool is_plain = true;
      for (const Argument& argument : node.args) {
        for_each_var(argument, [&](VarId id, Access access) {
          const VarId root = uses_.root(id);
          if (!is_state(root)) return;
          next_.emplace(root, root);
          is_plain =
              is_plain && !is_written[root] && (access == Access::Read || is_write_back[i] || node.is_view());
        });
      }
      WICK_CHECK(diag_, is_plain, Unsupported,
                 "{}: it changes a part of the state, or uses it after it is changed. Compiled state is "
                 "replaced whole, as by copy_()",
                 node.name());
      if (!is_write_back[i]) continue;
      next_[target] = node.args[1].var;
      is_written[target] = true;
    }
    for (const Argument& output : graph_.outputs) {
      WICK_CHECK(diag_, output.var == kNoVar || !is_state(uses_.root(output.var)), Unsupported,
                 "an output is its state");
    }
    uint64_t elements = 0;
    for (const auto& [state, next] : next_) {
      WICK_TRY(check_state(state));
      elements += graph_.type(state).numel();
    }
    WICK_CHECK(diag_, elements <= kMostElements, Unsupported,
               "its state has {} elements, and the limit is {}", elements, kMostElements);
    graph_.remove_nodes(is_write_back);
    return Status::Ok;
  }

  bool is_held(VarId id) const { return id < sets_.size() && sets_[id] != kNoVar; }

  VarId set_of(VarId id) {
    while (sets_[id] != id) id = sets_[id] = sets_[sets_[id]];
    return id;
  }

  void hold(VarId id, VarId with) {
    if (!is_held(id)) sets_[id] = id;
    const VarId joined = set_of(with);
    sets_[set_of(id)] = joined;
  }

  bool moves_floats(const Node& node) const {
    if (!node.is("aten::cat.out") && !node.is("aten::slice_copy.Tensor_out") && !rearranges(graph_, node))
      return false;
    bool are_floats = graph_.type(node.sole_result()).dtype == DType::Float32;
    for_each_var(node.args[0], [&](VarId id, Access /*access*/) {
      are_floats = are_floats && graph_.type(id).dtype == DType::Float32;
    });
    return are_floats;
  }

  void hold_forwards() {
    for (const auto& [state, next] : next_) {
      if (graph_.type(state).dtype == DType::Float32) sets_[state] = state;
    }
    for (const Node& node : graph_.nodes) {
      if (!moves_floats(node)) continue;
      for_each_var(node.args[0], [&](VarId id, Access /*access*/) {
        if (is_held(id)) hold(node.sole_result(), id);
      });
    }
  }

  // Such as the last frames of an input, which can be cut from it only once it has been quantized.
  void hold_backwards() {
    std::vector<bool> is_moved(graph_.vars.size());
    for (const Node& node : graph_.nodes) {
      if (moves_floats(node)) is_moved[node.sole_result()] = true;
    }
    const auto feed = [&](VarId id, VarId reader) {
      if (is_held(reader) && (is_held(id) || (is_moved[id] && uses_.read_count(id) == 1))) hold(id, reader);
    };
    for (const auto& [state, next] : next_) feed(next, state);
    for (auto node = graph_.nodes.rbegin(); node != graph_.nodes.rend(); ++node) {
      if (moves_floats(*node))
        for_each_var(node->args[0], [&](VarId id, Access /*access*/) { feed(id, node->sole_result()); });
    }
  }

  // Of a node that quantizes to int8, and keeps the layout.
  std::optional<Quantized> quantized_by(const Node& node) const {
    const auto side = converts(node, Direction::Quantize) ? quantized_side(graph_, node) : std::nullopt;
    const bool is_plain = side && graph_.type(side->var).dtype == DType::Int8 &&
                          lie_alike(graph_.type(side->var), as_int8(graph_.type(node.args[0].var)));
    return is_plain ? side : std::nullopt;
  }

  static TensorType as_int8(TensorType type) {
    type.dtype = DType::Int8;
    return type;
  }

  Status find_encodings() {
    for (const Node& node : graph_.nodes) {
      VarId held = kNoVar;
      for_each_read(node, [&](VarId id) { held = is_held(id) ? id : held; });
      if (held == kNoVar || moves_floats(node)) continue;
      const std::optional<Quantized> side = quantized_by(node);
      WICK_CHECK(diag_, side.has_value(), Unsupported, "{}: it works on state that is not quantized",
                 node.name());
      const Encoding& encoding = encodings_.emplace(set_of(held), *side).first->second;
      WICK_CHECK(diag_, key_of(encoding) == key_of(*side), Unsupported,
                 "its state {} is quantized in two ways, so it cannot be kept as int8",
                 graph_.type(held).describe());
    }
    for (const Argument& output : graph_.outputs)
      WICK_CHECK(diag_, !is_held(output.var), Unsupported, "an output is a part of its state, as floats");
    for (const auto& [state, next] : next_) {
      WICK_CHECK(diag_, !is_held(state) || encodings_.count(set_of(state)) > 0, Unsupported,
                 "its state {} is never quantized", graph_.type(state).describe());
    }
    return Status::Ok;
  }

  const Encoding& encoding_of(VarId held) { return encodings_.at(set_of(held)); }

  std::vector<int8_t> first_levels(VarId id) {
    Var stored = graph_.vars[id];
    stored.role = Role::Constant;
    const std::vector<float> numbers =
        stored.is_known() ? floats_of(stored) : std::vector<float>(static_cast<size_t>(stored.type.numel()));
    std::vector<int8_t> levels(numbers.size());
    std::transform(numbers.begin(), numbers.end(), levels.begin(), [&](float number) {
      // As in the interpreter, a NaN gives 0.
      if (std::isnan(number)) return int8_t{0};
      return static_cast<int8_t>(is_held(id) ? encoding_of(id).level_of(number)
                                             : static_cast<int32_t>(number));
    });
    return levels;
  }

  // A tensor is quantized once, for the state and for a layer, as an input has to be.
  VarId levels_of(VarId reals, const Encoding& encoding) {
    if (is_held(reals)) return reals;
    const auto [known, is_new] = quantized_.emplace(std::pair(reals, key_of(encoding)), kNoVar);
    if (is_new) {
      known->second = graph_.add_temporary(as_int8(graph_.type(reals)));
      nodes_.push_back(quantize_call(graph_, reals, encoding, known->second));
    }
    return known->second;
  }

  void rewrite(std::vector<Int8State>& states) {
    std::vector<VarId> names(graph_.vars.size());
    std::iota(names.begin(), names.end(), 0);
    const auto rename = [&](VarId& id, Access /*access*/) { id = names[id]; };
    for (Node& node : graph_.nodes) {
      for (Argument& argument : node.args) for_each_var(argument, rename);
      if (const std::optional<Quantized> side = quantized_by(node)) {
        const VarId reals = node.args[0].var;
        names[side->var] = is_held(reals)
                               ? reals
                               : quantized_.emplace(std::pair(reals, key_of(*side)), side->var).first->second;
        if (names[side->var] != side->var) continue;
      } else if (const VarId result = node.sole_result(); is_held(result)) {
        for_each_var(node.args[0],
                     [&](VarId& id, Access /*access*/) { id = levels_of(id, encoding_of(result)); });
      }
      nodes_.push_back(std::move(node));
    }
    for (Argument& output : graph_.outputs) for_each_var(output, rename);
    for (Int8State& state : states) {
      state.next = is_held(state.var) ? levels_of(state.next, encoding_of(state.var)) : names[state.next];
      graph_.outputs.push_back(Argument::tensor(state.next));
      graph_.vars[state.var].role = Role::Input;
    }
    graph_.nodes = std::move(nodes_);
    for (VarId id = 0; id < sets_.size(); ++id) {
      if (is_held(id)) graph_.vars[id].type.dtype = DType::Int8;
    }
  }

  Graph& graph_;
  const Uses uses_;
  Diagnostic& diag_;
  std::map<VarId, VarId> next_;          // By state. One that is only read is its own.
  std::vector<VarId> sets_;              // A forest of the held tensors, and kNoVar for the others.
  std::map<VarId, Encoding> encodings_;  // By set.
  std::map<std::pair<VarId, EncodingKey>, VarId> quantized_;
  std::vector<Node> nodes_;
};

}  // namespace

Status separate_state(Graph& graph, std::vector<Int8State>& states, Diagnostic& diag) {
  return Separator(graph, diag).run(states);
}

}  // namespace wick::opt
