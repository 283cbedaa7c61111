// Matches, from its last product backwards, what the exporter makes of scaled_dot_product_attention:
//
//   scores = bmm(query * a, transposed key * b) as [batch, heads, queries, keys] + mask
//   weights = where(no score of the row is above -inf, 0, softmax(scores))
//   bmm(weights as [batch * heads, queries, keys], value)
//
// Attention that is written out by hand may scale the scores, fill in the mask, and lack the where.
#include <algorithm>
#include <cfloat>
#include <cmath>

#include "kernels/llm/attention.h"
#include "optimizer/ir/patterns.h"
#include "optimizer/ir/sizes.h"
#include "optimizer/lower/fusion/attention_operand.h"
#include "optimizer/lower/fusion/causal_mask.h"
#include "optimizer/passes/passes.h"

namespace wick::opt {
namespace {

constexpr int kMostSteps = 8;

class AttentionMatch {
 public:
  AttentionMatch(Graph& graph, const Matcher& matcher, const Node& last_product)
      : graph_(graph), m_(matcher), anchor_(last_product) {}

  void fuse(Replacements& replacements) {
    if (!match_weights() || !match_mask()) return;
    const auto query = operand(first_product_->args[0].var, false, {&scale_, false, Tracing::kAllAxes});
    const auto key = operand(first_product_->args[1].var, true, {&scale_, true, Tracing::kElements});
    const auto value = operand(anchor_.args[1].var, false, {nullptr, true, Tracing::kElements});
    if (!query || !key || !value || !std::isnormal(scale_) || heads_of(*key) != heads_of(*value)) return;
    std::vector args{Argument::tensor(query->var), query->axes(), Argument::tensor(key->var), key->axes(),
                     Argument::tensor(value->var), value->axes()};
    const std::optional<CausalMask> causal = append_masks(args);
    const Argument empty_row = std::isfinite(filling_) || (causal && causal->is_finite)
                                   ? Argument::of_int(static_cast<int>(llm::EmptyRow::Mean))
                                   : Argument::of_bool(zeroes_empty_rows_);
    const Node* last = &anchor_;
    const AttentionOperand out = follow_result(last);
    args.insert(args.end(), {Argument::of(Value::of_double(scale_)), empty_row, out.axes(),
                             Argument::tensor(out.var, Access::Write)});
    nodes_.push_back(Node::call(causal ? "wick::fused_attention.causal_out" : "wick::fused_attention.out",
                                std::move(args)));
    replacements[m_.index_of(*last)] = std::move(nodes_);
  }

 private:
  const Node* made_by(VarId id, std::string_view name) const {
    const Node* node = id != kNoVar ? m_.producer(id, anchor_) : nullptr;
    return node != nullptr && node->is(name) ? node : nullptr;
  }
  VarId input_of(VarId id, std::string_view name) const {
    const Node* node = made_by(id, name);
    return node != nullptr ? node->args[0].var : kNoVar;
  }
  bool is_last_dim(const Argument& dim, VarId of) const {
    const size_t rank = m_.type(of).rank();
    return dims_in(dim, rank) == std::vector{static_cast<int>(rank) - 1};
  }
  int32_t heads_of(const AttentionOperand& operand) const {
    return operand.dims[1] < 0 ? 1 : m_.type(operand.var).sizes[static_cast<size_t>(operand.dims[1])];
  }

  // Back past copies and views of the same matrices, and past scalings if `scale` is there to take them.
  // If anything else reads a step, the steps would have to stay, and fusing would only add work.
  VarId skip_to_source(VarId id, double* scale) const {
    for (int i = 0; i < kMostSteps && m_.uses().read_count(id) == 1; ++i) {
      const Node* node = m_.producer(id, anchor_);
      if (node == nullptr) break;
      const auto scaling = scale != nullptr ? m_.scaling_of(*node) : std::nullopt;
      const bool restacks = node->is_view() && hold_same_matrices(m_.type(id), m_.type(node->args[0].var));
      const VarId source = scaling ? scaling->tensor : restacks ? node->args[0].var : copied_by(m_, *node);
      if (source == kNoVar) return id;
      if (scaling) *scale *= scaling->number;
      id = source;
    }
    return id;
  }

  bool match_weights() {
    VarId weights = skip_to_source(anchor_.args[0].var, nullptr);
    if (m_.uses().read_count(weights) != 1 || m_.type(anchor_.sole_result()).rank() != 3) return false;
    const Node* choice = made_by(weights, "aten::where.self_out");
    if (choice != nullptr) weights = choice->args[2].var;
    const Node* softmax = made_by(weights, "aten::_softmax.out");
    if (softmax == nullptr || !is_last_dim(softmax->args[1], weights) ||
        !m_.are_alike(softmax->args[0].var, weights))
      return false;
    scores_ = softmax->args[0].var;
    zeroes_empty_rows_ = choice != nullptr;
    const size_t rank = m_.type(scores_).rank();
    return (rank == 3 || rank == 4) && (choice == nullptr || zeroes_only_empty_rows(*choice));
  }

  bool zeroes_only_empty_rows(const Node& choice) const {
    const VarId seeing = input_of(choice.args[0].var, "aten::logical_not.out");
    const Node* any = made_by(seeing, "aten::any.out");
    if (any == nullptr || !is_last_dim(any->args[1], scores_) || any->args[2].as_int() != 1) return false;
    const Node* hidden = made_by(input_of(any->args[0].var, "aten::logical_not.out"), "aten::eq.Scalar_out");
    const Node* zeros = made_by(choice.args[1].var, "aten::full_like.out");
    return hidden != nullptr && hidden->args[0].var == scores_ && hidden->args[1].as_double() == -INFINITY &&
           m_.are_alike(choice.sole_result(), scores_) &&
           (zeros != nullptr ? zeros->args[1].as_double() : m_.number_in(choice.args[1])) == 0;
  }

  bool match_product(VarId scores) {
    scale_ = 1;
    unmasked_ = scores;
    const VarId product = m_.are_alike(scores, scores_) ? skip_to_source(scores, &scale_) : kNoVar;
    first_product_ = made_by(product, "aten::bmm.out");
    // The scores of PyTorch's attention are also read to find the empty rows.
    if (first_product_ == nullptr && product == scores_ && zeroes_empty_rows_) {
      const Node* view = m_.producer(product, anchor_);
      if (view != nullptr && view->is_view() &&
          hold_same_matrices(m_.type(product), m_.type(view->args[0].var)))
        first_product_ = made_by(skip_to_source(view->args[0].var, &scale_), "aten::bmm.out");
    }
    return first_product_ != nullptr;
  }

  bool match_mask() {
    const Node* node = m_.producer(scores_, anchor_);
    if (node != nullptr && is_plain_sum(*node)) {
      const size_t side = match_product(node->args[0].var) ? 1 : 0;
      mask_ = node->args[side].var;
      return (side == 1 || match_product(node->args[1].var)) && m_.type(mask_).dtype == DType::Float32;
    }
    const bool is_filled = node != nullptr && node->is("aten::where.self_out");
    const double filling = is_filled ? m_.number_in(node->args[1]).value_or(0) : 0;
    if (filling == -INFINITY || filling == -FLT_MAX) {
      filling_ = static_cast<float>(filling);
      hidden_ = node->args[0].var;
      return match_product(node->args[2].var);
    }
    return match_product(scores_);
  }

  // A float mask that has one number where the bools are true, and the other elsewhere.
  VarId make_mask(VarId bools, float yes, float no) {
    const auto number = [&](float value) {
      return Argument::tensor(
          graph_.add_constant(TensorType::in_c_order(DType::Float32, {}), Data::copy(&value, sizeof(value))));
    };
    const VarId mask = graph_.add_temporary(
        TensorType::in_c_order(DType::Float32, m_.type(bools).sizes, m_.type(bools).dynamic));
    nodes_.push_back(Node::call("aten::where.self_out", {Argument::tensor(bools), number(yes), number(no),
                                                         Argument::tensor(mask, Access::Write)}));
    return mask;
  }

  VarId shifted(VarId positions, int64_t by) {
    if (by == 0) return positions;
    const VarId result = graph_.add_temporary(TensorType(m_.type(positions)));
    nodes_.push_back(
        Node::call("aten::add.Scalar_out", {Argument::tensor(positions), Argument::of_int(by),
                                            Argument::of_int(1), Argument::tensor(result, Access::Write)}));
    return result;
  }

  // If there is a causal mask, its positions follow the plain one.
  std::optional<CausalMask> append_masks(std::vector<Argument>& args) {
    const std::optional<CausalMask> causal =
        hidden_ != kNoVar ? read_hiding_mask(m_, hidden_) : read_added_mask(m_, mask_);
    VarId mask = mask_;
    if (causal) mask = causal->also != kNoVar ? make_mask(causal->also, 0, -INFINITY) : kNoVar;
    if (!causal && hidden_ != kNoVar) mask = make_mask(hidden_, -INFINITY, 0);
    args.push_back(Argument::tensor_or_none(mask));
    if (!causal) return std::nullopt;
    args.push_back(Argument::tensor(causal->key_positions));
    args.push_back(Argument::tensor(shifted(causal->query_positions, causal->reach)));
    return causal;
  }

  bool has_batch() const { return m_.type(scores_).rank() == 4; }
  bool is_split_like_scores(VarId split, VarId merged) const {
    const std::vector<int32_t>& sizes = m_.type(split).sizes;
    return has_batch() && sizes.size() == 4 && sizes[1] == m_.type(scores_).sizes[1] &&
           hold_same_matrices(m_.type(split), m_.type(merged)) &&
           have_same_batch(m_.type(split), m_.type(unmasked_));
  }

  // `merged` is an operand of a product: [batch * heads, rows, columns].
  std::optional<AttentionOperand> operand(VarId merged, bool is_transposed, Tracing tracing) {
    const TensorType type = m_.type(merged);
    if (type.dtype != DType::Float32 || type.rank() != 3) return std::nullopt;
    const Node* view = m_.producer(merged, anchor_);
    const VarId base = view != nullptr && view->is_view() ? view->args[0].var : merged;
    const std::vector<int32_t> scores = m_.type(scores_).sizes;
    AttentionOperand found{base, {0, 1, 2, 3}};
    const bool is_split =
        is_split_like_scores(base, merged) ||
        (tracing.may_share_heads && has_batch() && m_.type(base).rank() == 5 &&
         hold_same_matrices(m_.type(base), m_.type(merged)) &&
         have_same_batch(m_.type(base), m_.type(unmasked_)) && skip_repeated_heads(m_, anchor_, base, found));
    if (!is_split && (!has_batch() || m_.type(unmasked_).size(0) == Size{kNoVar, 1})) {
      found = {merged, {-1, 0, 1, 2}};
    } else if (!is_split) {
      if (type.dynamic || m_.type(scores_).dynamic || !type.is_contiguous()) return std::nullopt;
      const std::vector<int32_t> sizes{scores[0], scores[1], type.sizes[1], type.sizes[2]};
      found.var = graph_.add_temporary(TensorType::in_c_order(DType::Float32, sizes));
      nodes_.push_back(Node::view(merged, Argument::of_ints(sizes), found.var));
    }
    if (is_transposed) std::swap(found.dims[2], found.dims[3]);
    return trace_operand(m_, anchor_, found, tracing);
  }

  // Forwards, past the view that splits the heads from the batch, and the copies that rearrange them.
  AttentionOperand follow_result(const Node*& last) const {
    AttentionOperand out{anchor_.sole_result(), {-1, 0, 1, 2}};
    for (int i = 0; i < kMostSteps; ++i) {
      const Node* node = m_.sole_reader(out.var, anchor_);
      const VarId next = node != nullptr ? node->sole_result() : kNoVar;
      if (next == kNoVar || node->args[0].var != out.var || m_.type(next).dtype != DType::Float32) break;
      if (const auto permutation = permutation_of(graph_, *node)) {
        for (int& dim : out.dims) {
          if (dim >= 0)
            dim = static_cast<int>(std::find(permutation->begin(), permutation->end(), dim) -
                                   permutation->begin());
        }
      } else if (i == 0 && node->is_view() && graph_.vars[next].is_planned() &&
                 is_split_like_scores(next, out.var)) {
        out.dims = {0, 1, 2, 3};
      } else if (copied_by(m_, *node) == kNoVar || (!is_plain_copy(*node) && m_.type(next).dynamic)) {
        break;
      }
      out.var = next;
      last = node;
    }
    return out;
  }

  Graph& graph_;
  const Matcher& m_;
  const Node& anchor_;
  const Node* first_product_ = nullptr;
  VarId scores_ = kNoVar;  // The input of the softmax.
  VarId unmasked_ = kNoVar;
  VarId mask_ = kNoVar;
  VarId hidden_ = kNoVar;      // A mask of bools.
  float filling_ = -INFINITY;  // What that puts in the place of a score.
  double scale_ = 1;
  bool zeroes_empty_rows_ = false;
  std::vector<Node> nodes_;
};

}  // namespace

Status fuse_attention(Graph& graph, Workshop& workshop) {
  const auto is_softmax = [](const Node& node) { return node.is("aten::_softmax.out"); };
  if (std::none_of(graph.nodes.begin(), graph.nodes.end(), is_softmax)) return Status::Ok;
  const Matcher matcher(graph);
  Replacements replacements;
  for (const Node& node : graph.nodes) {
    if (node.is("aten::bmm.out") && matcher.uses().is_pure(node))
      AttentionMatch(graph, matcher, node).fuse(replacements);
  }
  replace_nodes(graph, std::move(replacements));
  return drop_dead_code(graph, workshop);
}

}  // namespace wick::opt
