#include "optimizer/lower/fusion/causal_mask.h"

#include <cfloat>
#include <cmath>

#include "kernels/core/dtypes.h"
#include "optimizer/ir/patterns.h"
#include "optimizer/ir/sizes.h"

namespace wick::opt {
namespace {

// A tensor with one number where a key is seen, and another where it is hidden.
struct TwoValued {
  CausalMask mask;
  double seen, hidden;

  template <class Map>
  TwoValued mapped(const Map& map) const {
    return {mask, static_cast<double>(map(seen)), static_cast<double>(map(hidden))};
  }
};

class MaskReader {
 public:
  explicit MaskReader(const Matcher& matcher) : m_(matcher) {}

  std::optional<TwoValued> read(VarId id) {
    const Node* node = source_of(id);
    if (node == nullptr) return std::nullopt;
    if (std::optional<TwoValued> found = read_comparison(*node)) return found;
    if (is_one_of(*node, {"aten::logical_and.out", "aten::bitwise_and.Tensor_out", "aten::mul.out"}) &&
        is_bool(id))
      return read_conjunction(*node);
    if (node->is("aten::mul.out") && m_.type(id).dtype == DType::Float32) return read_product(*node);
    std::optional<TwoValued> in = read(node->args[0].var);
    if (!in) return std::nullopt;
    if (is_plain_copy(*node) && is_bool(id)) return in->mapped([](double x) { return x != 0; });
    if ((is_plain_copy(*node) && m_.type(id).dtype == DType::Float32) || only_broadcasts(*node)) return in;
    if (is_bool(id) && is_one_of(*node, {"aten::logical_not.out", "aten::bitwise_not.out"}))
      return in->mapped([](double x) { return x == 0; });
    if (is_one_of(*node, {"aten::eq.Scalar_out", "aten::ne.Scalar_out"}) && node->args[1].as_double() == 0)
      return in->mapped([&](double x) { return (x == 0) == node->is("aten::eq.Scalar_out"); });
    if (!node->is("aten::where.self_out") || (!is_bool(id) && m_.type(id).dtype != DType::Float32))
      return std::nullopt;
    const std::optional<double> yes = filling_of(node->args[1].var);
    const std::optional<double> no = filling_of(node->args[2].var);
    if (!yes || !no) return std::nullopt;
    return in->mapped([&](double x) { return x != 0 ? *yes : *no; });
  }

 private:
  bool is_bool(VarId id) const { return m_.type(id).dtype == DType::Bool; }

  // A mask is made once for all layers, so writes to state may lie between. They do not matter to values that
  // never change.
  const Node* source_of(VarId id) {
    const NodeId index = id != kNoVar && steps_left_-- > 0 ? m_.uses().producer(id) : kNoNode;
    if (index == kNoNode || m_.graph().nodes[index].kind != NodeKind::Kernel) return nullptr;
    bool is_steady = true;
    for_each_read(m_.graph().nodes[index],
                  [&](VarId operand) { is_steady = is_steady && !m_.uses().is_mutable(operand); });
    return is_steady ? &m_.graph().nodes[index] : nullptr;
  }

  // Counted from the last dimension. One that the tensor lacks has size 1.
  Size size_from_end(VarId id, size_t back) const {
    const size_t rank = m_.type(id).rank();
    return back < rank ? m_.type(id).size(rank - 1 - back) : Size{kNoVar, 1};
  }
  bool is_unit(VarId id, size_t back) const { return size_from_end(id, back) == Size{kNoVar, 1}; }

  // An expansion, or a view that adds dimensions of size 1 in front. The kernel broadcasts all that is left.
  bool only_broadcasts(const Node& node) const {
    if (!node.is_view()) return node.is("aten::expand_copy.out");
    const VarId from = node.args[0].var;
    const VarId to = node.sole_result();
    size_t unproven = 0;  // They have as many elements, so one size follows from the others.
    for (size_t back = 0; back < std::max(m_.type(from).rank(), m_.type(to).rank()); ++back)
      unproven += size_from_end(from, back) == size_from_end(to, back) ? 0 : 1;
    return unproven <= 1;
  }

  // The number that fills a whole tensor.
  std::optional<double> filling_of(VarId id) {
    const DType dtype = m_.type(id).dtype;
    if (dtype != DType::Bool && dtype != DType::Float32) return std::nullopt;
    if (const Var& var = m_.graph().vars[id]; var.is_known() && var.type.numel() > 0) {
      const std::vector<float> numbers = floats_of(var);
      const bool is_uniform =
          std::all_of(numbers.begin(), numbers.end(), [&](float x) { return x == numbers[0]; });
      return is_uniform ? std::optional<double>(numbers[0]) : std::nullopt;
    }
    const Node* node = source_of(id);
    if (node == nullptr) return std::nullopt;
    if (node->is_view() || node->is("aten::expand_copy.out")) return filling_of(node->args[0].var);
    if (!is_one_of(*node, {"aten::full.out", "aten::full_like.out", "aten::scalar_tensor.out"}))
      return std::nullopt;
    const std::optional<double> number = node->args[node->is("aten::scalar_tensor.out") ? 0 : 1].as_double();
    return number && dtype == DType::Bool ? std::optional<double>(*number != 0) : number;
  }

  std::optional<TwoValued> read_conjunction(const Node& node) {
    for (const size_t side : {0U, 1U}) {
      std::optional<TwoValued> found = read(node.args[side].var);
      if (!found) continue;
      const VarId other = node.args[1 - side].var;
      if (filling_of(other).value_or(0) != 0) return found->mapped([](double x) { return x != 0; });
      if (found->seen == 0 || found->hidden != 0 || !is_bool(other) || found->mask.also != kNoVar) continue;
      found->mask.also = other;
      return TwoValued{found->mask, 1, 0};
    }
    return std::nullopt;
  }

  std::optional<TwoValued> read_product(const Node& node) {
    for (const size_t side : {0U, 1U}) {
      const std::optional<double> factor = filling_of(node.args[side].var);
      const std::optional<TwoValued> other = factor ? read(node.args[1 - side].var) : std::nullopt;
      if (other) return other->mapped([&](double x) { return x * *factor; });
    }
    return std::nullopt;
  }

  bool has_positions(VarId id) const {
    return m_.type(id).dtype == DType::Int64 && m_.type(id).rank() <= 4 && !m_.uses().is_mutable(id);
  }
  bool goes_along_keys(VarId id) const { return is_unit(id, 1) && is_unit(id, 2) && is_unit(id, 3); }

  // Of the form `a - b <= most`.
  std::optional<TwoValued> at_most(VarId a, VarId b, int64_t most) const {
    if (!has_positions(a) || !has_positions(b)) return std::nullopt;
    if (goes_along_keys(a) && is_unit(b, 0)) return TwoValued{{a, b, most}, 1, 0};
    if (goes_along_keys(b) && is_unit(a, 0)) return TwoValued{{b, a, -most - 1}, 0, 1};
    return std::nullopt;
  }

  std::optional<TwoValued> read_comparison(const Node& node) {
    for (const std::string relation : {"le", "lt", "ge", "gt"}) {
      const Node* pair = node.is("aten::" + relation + ".Tensor_out") ? &node : nullptr;
      int64_t limit = 0;
      if (node.is("aten::" + relation + ".Scalar_out") && node.args[1].kind == Kind::Int) {
        limit = node.args[1].as_int().value_or(INT64_MAX);
        pair = source_of(node.args[0].var);
        if (pair == nullptr || !pair->is("aten::sub.out") || pair->args[2].as_int() != 1 ||
            limit < INT32_MIN || limit > INT32_MAX)
          return std::nullopt;
      }
      if (pair == nullptr) continue;
      const int64_t strict = relation[1] == 't' ? 1 : 0;
      return relation[0] == 'l' ? at_most(pair->args[0].var, pair->args[1].var, limit - strict)
                                : at_most(pair->args[1].var, pair->args[0].var, -limit - strict);
    }
    return std::nullopt;
  }

  const Matcher& m_;
  int steps_left_ = 64;
};

}  // namespace

std::optional<CausalMask> read_added_mask(const Matcher& matcher, VarId mask) {
  const std::optional<TwoValued> found = MaskReader(matcher).read(mask);
  if (!found || found->seen != 0 || (found->hidden != -INFINITY && found->hidden != -FLT_MAX))
    return std::nullopt;
  CausalMask causal = found->mask;
  causal.is_finite = found->hidden == -FLT_MAX;
  return causal;
}

std::optional<CausalMask> read_hiding_mask(const Matcher& matcher, VarId hidden) {
  const std::optional<TwoValued> found = MaskReader(matcher).read(hidden);
  return found && found->seen == 0 && found->hidden != 0 ? std::optional(found->mask) : std::nullopt;
}

}  // namespace wick::opt
