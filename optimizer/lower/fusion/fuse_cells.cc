// The exporter unrolls an LSTM or a GRU, with the input's product hoisted out of the loop. This finds the ten
// or so small operators that are left of each step besides the state's product.
#include <algorithm>
#include <array>

#include "optimizer/ir/patterns.h"
#include "optimizer/lower/fusion/matcher.h"
#include "optimizer/passes/passes.h"

namespace wick::opt {
namespace {

using Pair = std::array<VarId, 2>;

class CellFinder {
 public:
  CellFinder(const Matcher& matcher, const Node& last)
      : m_(matcher), last_(last), type_(matcher.type(last.sole_result())) {}

  // state = sigmoid(f) * cell + sigmoid(i) * tanh(g); hidden = sigmoid(o) * tanh(state)
  bool find_lstm(Replacements& replacements) const {
    for (const auto& [output_gate, squashed] : operands_of(last_.sole_result(), "aten::mul.out")) {
      const VarId gates = source_of(operand_of(output_gate, "aten::sigmoid.out"), 3, 4);
      const VarId state = operand_of(squashed, "aten::tanh.out");
      const auto is_gate = [&](VarId id, size_t index) {
        return gates != kNoVar &&
               source_of(operand_of(id, index == 2 ? "aten::tanh.out" : "aten::sigmoid.out"), index, 4) ==
                   gates;
      };
      for (const auto& [kept, added] : operands_of(state, "aten::add.out")) {
        for (const auto& [forget_gate, cell] : operands_of(kept, "aten::mul.out")) {
          for (const auto& [input_gate, candidate] : operands_of(added, "aten::mul.out")) {
            if (!is_gate(input_gate, 0) || !is_gate(forget_gate, 1) || !is_gate(candidate, 2) ||
                !is_state(cell) || m_.type(state) != type_ || !has_shape_of_result(gates, 4) ||
                replacements.count(m_.uses().producer(state)) > 0)
              continue;
            replacements[m_.index_of(last_)] = {};
            replacements[m_.uses().producer(state)] = {
                Node::call("wick::fused_lstm_cell.out", {Argument::tensor(gates), Argument::tensor(cell),
                                                         written(last_.sole_result()), written(state)})};
            return true;
          }
        }
      }
    }
    return false;
  }

  // fresh = tanh(x2 + h2 * sigmoid(x0 + h0)); result = (hidden - fresh) * sigmoid(x1 + h1) + fresh
  bool find_gru(Replacements& replacements) const {
    for (const auto& [kept, fresh] : operands_of(last_.sole_result(), "aten::add.out")) {
      for (const auto& [change, update_gate] : operands_of(kept, "aten::mul.out")) {
        const std::vector<Pair> difference = operands_of(change, "aten::sub.out");
        if (difference.empty() || difference[0][1] != fresh || !is_state(difference[0][0])) continue;
        for (const auto& [of_input, gated] :
             operands_of(operand_of(fresh, "aten::tanh.out"), "aten::add.out")) {
          for (const auto& [of_hidden, reset_gate] : operands_of(gated, "aten::mul.out")) {
            const Pair sources{source_of(of_input, 2, 3), source_of(of_hidden, 2, 3)};
            if (!is_gru_gate(reset_gate, 0, sources) || !is_gru_gate(update_gate, 1, sources) ||
                !has_shape_of_result(sources[1], 3))
              continue;
            replacements[m_.index_of(last_)] = {
                Node::call("wick::fused_gru_cell.out",
                           {Argument::tensor(sources[0]), Argument::tensor(sources[1]),
                            Argument::tensor(difference[0][0]), written(last_.sole_result())})};
            return true;
          }
        }
      }
    }
    return false;
  }

 private:
  static Argument written(VarId id) { return Argument::tensor(id, Access::Write); }

  // Whether it is like the result, but for leading dimensions of size 1.
  bool is_state(VarId id) const {
    const TensorType& type = m_.type(id);
    return type.dtype == DType::Float32 && !type.dynamic && type.rank() > 0 && type.rank() <= type_.rank() &&
           std::equal(type.sizes.rbegin(), type.sizes.rend(), type_.sizes.rbegin()) &&
           type.numel() == type_.numel();
  }

  bool has_shape_of_result(VarId gates, int32_t count) const {
    return m_.type(gates).rank() == type_.rank() && m_.type(gates).sizes.back() / count == type_.sizes.back();
  }

  const Node* step(VarId id, std::string_view name) const {
    const Node* node = id != kNoVar && is_state(id) ? m_.producer(id, last_) : nullptr;
    return node != nullptr && node->is(name) ? node : nullptr;
  }

  VarId operand_of(VarId id, std::string_view name) const {
    const Node* node = step(id, name);
    return node != nullptr ? node->args[0].var : kNoVar;
  }

  // As they are, and then swapped.
  std::vector<Pair> operands_of(VarId id, std::string_view name) const {
    const Node* node = step(id, name);
    const bool has_alpha = node != nullptr && node->args.size() == 4;
    if (node == nullptr || (has_alpha && node->args[2].as_double() != 1)) return {};
    return {{node->args[0].var, node->args[1].var}, {node->args[1].var, node->args[0].var}};
  }

  // The tensor whose last dimension is split evenly into `count` parts, of which this is one; else kNoVar.
  VarId source_of(VarId part, size_t index, size_t count) const {
    const Node* split = step(part, "aten::split_with_sizes_copy.out");
    if (split == nullptr) return kNoVar;
    const TensorType& whole = m_.type(split->args[0].var);
    const std::vector<Argument>& parts = split->args.back().members;
    const bool fits =
        parts.size() == count && parts[index].var == part && !whole.dynamic &&
        whole.dtype == DType::Float32 &&
        dims_in(split->args[2], whole.rank()) == std::vector{static_cast<int>(whole.rank()) - 1} &&
        split->args[1].as_ints() == std::vector<int64_t>(count, type_.sizes.back());
    return fits ? split->args[0].var : kNoVar;
  }

  bool is_gru_gate(VarId gate, size_t index, const Pair& sources) const {
    const std::vector<Pair> terms = operands_of(operand_of(gate, "aten::sigmoid.out"), "aten::add.out");
    return sources[0] != kNoVar && sources[1] != kNoVar &&
           std::any_of(terms.begin(), terms.end(), [&](const Pair& pair) {
             return Pair{source_of(pair[0], index, 3), source_of(pair[1], index, 3)} == sources;
           });
  }

  const Matcher& m_;
  const Node& last_;
  const TensorType& type_;
};

}  // namespace

Status fuse_cells(Graph& graph, Workshop& workshop) {
  const Matcher matcher(graph);
  Replacements replacements;
  for (const Node& node : graph.nodes) {
    if (!is_one_of(node, {"aten::mul.out", "aten::add.out"}) || node.sole_result() == kNoVar) continue;
    const CellFinder finder(matcher, node);
    if (!finder.find_lstm(replacements)) finder.find_gru(replacements);
  }
  replace_nodes(graph, std::move(replacements));
  return drop_dead_code(graph, workshop);
}

}  // namespace wick::opt
