#include "optimizer/lower/fusion/attention_operand.h"

#include <algorithm>

#include "optimizer/ir/patterns.h"
#include "optimizer/ir/sizes.h"

namespace wick::opt {
namespace {

constexpr int kMostSteps = 16;

// For a view that only adds and drops dimensions of size 1: the base's dimension for each of its own, or -1.
std::optional<std::vector<int>> unit_reshape(const Matcher& m, VarId view, VarId base) {
  const std::vector<int32_t>& bounds = m.type(base).sizes;
  std::vector<int> dims;
  size_t next = 0;
  for (size_t dim = 0; dim < m.type(view).rank(); ++dim) {
    const Size size = m.type(view).size(dim);
    if (size == Size{kNoVar, 1}) {
      dims.push_back(-1);
      continue;
    }
    for (; next < bounds.size() && !(m.type(base).size(next) == size); ++next) {
      if (bounds[next] != 1) return std::nullopt;
    }
    if (next == bounds.size()) return std::nullopt;
    dims.push_back(static_cast<int>(next++));
  }
  for (; next < bounds.size(); ++next) {
    if (bounds[next] != 1) return std::nullopt;
  }
  return dims;
}

class Tracer {
 public:
  Tracer(const Matcher& matcher, const Node& anchor, AttentionOperand& operand, Tracing tracing)
      : m_(matcher), anchor_(anchor), operand_(operand), tracing_(tracing) {}

  bool step() {
    const Node* node = m_.producer(operand_.var, anchor_);
    if (node == nullptr || node->args[0].kind != Kind::Tensor) return false;
    if (const VarId source = copied_by(m_, *node); source != kNoVar)
      return (is_plain_copy(*node) || keeps_shape()) && move_to(source, [](int dim) { return dim; });
    if (const auto permutation = permutation_of(m_.graph(), *node))
      return move_to(node->args[0].var, [&](int dim) { return (*permutation)[static_cast<size_t>(dim)]; });
    if (const auto scaling = m_.scaling_of(*node); scaling && tracing_.scale != nullptr) {
      *tracing_.scale *= scaling->number;
      operand_.var = scaling->tensor;
      return true;
    }
    if (is_one_of(*node, {"aten::select_copy.int_out", "aten::slice_copy.Tensor_out"})) return select(*node);
    return node->is_view() && through_view(node->args[0].var);
  }

 private:
  // Whether the expansion that made the operand leaves the axes that the kernel does not broadcast as they
  // are. Equal bounds do not prove that: the exporter takes sizes to be equal that PyTorch lets be 1.
  bool keeps_shape() const {
    if (tracing_.exact_axes == 0 || !m_.type(operand_.var).dynamic) return true;
    double scale = 1;
    const AttentionOperand source = trace_operand(m_, anchor_, operand_, {&scale, false, 0});
    for (size_t axis = 0; axis < source.dims.size(); ++axis) {
      if ((tracing_.exact_axes >> axis & 1) == 0 || operand_.dims[axis] < 0) continue;
      const Size target = m_.type(operand_.var).size(static_cast<size_t>(operand_.dims[axis]));
      const bool is_kept = target.is_literal() ||
                           (source.dims[axis] >= 0 && covers(m_.graph(), m_.uses(), source.var,
                                                             static_cast<size_t>(source.dims[axis]), target));
      if (!is_kept) return false;
    }
    return true;
  }

  template <class Map>
  bool move_to(VarId source, const Map& map) {
    if (m_.type(source).dtype != DType::Float32) return false;
    operand_.var = source;
    for (int& dim : operand_.dims) dim = dim >= 0 ? map(dim) : dim;
    if (operand_.other_dim >= 0) operand_.other_dim = map(operand_.other_dim);
    return true;
  }

  // select(source, dim, index), or slice(source, dim, index, end, step) of one index along no axis.
  bool select(const Node& node) {
    const VarId source = node.args[0].var;
    const bool is_slice = node.is("aten::slice_copy.Tensor_out");
    const auto dims = dims_in(node.args[1], m_.type(source).rank());
    const int64_t index = node.args[2].as_int().value_or(-1);
    if (operand_.other_dim >= 0 || !dims || index < 0 || index > UINT8_MAX ||
        m_.type(source).rank() != m_.type(operand_.var).rank() + (is_slice ? 0 : 1)) {
      return false;
    }
    const int selected = dims->front();
    if (is_slice && std::count(operand_.dims.begin(), operand_.dims.end(), selected) > 0) return false;
    if (!move_to(source, [&](int dim) { return is_slice || dim < selected ? dim : dim + 1; })) return false;
    operand_.other_dim = selected;
    operand_.index = index;
    return true;
  }

  bool through_view(VarId base) {
    if (const auto dims = unit_reshape(m_, operand_.var, base))
      return move_to(base, [&](int dim) { return (*dims)[static_cast<size_t>(dim)]; });
    const std::vector<int32_t>& sizes = m_.type(operand_.var).sizes;
    const std::vector<int32_t>& repeated = m_.type(base).sizes;
    return tracing_.may_share_heads && sizes.size() == 4 && operand_.dims == std::array{0, 1, 2, 3} &&
           repeated.size() == 5 && hold_same_matrices(m_.type(operand_.var), m_.type(base)) &&
           have_same_batch(m_.type(operand_.var), m_.type(base)) &&
           skip_repeated_heads(m_, anchor_, base, operand_);
  }

  const Matcher& m_;
  const Node& anchor_;
  AttentionOperand& operand_;
  Tracing tracing_;
};

}  // namespace

Argument AttentionOperand::axes() const {
  std::vector<int64_t> numbers(dims.begin(), dims.end());
  if (other_dim >= 0) numbers.insert(numbers.end(), {other_dim, index});
  return Argument::of_ints(numbers);
}

VarId copied_by(const Matcher& matcher, const Node& node) {
  const bool copies = (is_plain_copy(node) || node.is("aten::expand_copy.out")) &&
                      matcher.are_alike(node.args[0].var, node.sole_result());
  return copies ? node.args[0].var : kNoVar;
}

AttentionOperand trace_operand(const Matcher& matcher, const Node& anchor, AttentionOperand operand,
                               Tracing tracing) {
  Tracer tracer(matcher, anchor, operand, tracing);
  for (int steps = 0; steps < kMostSteps && tracer.step();) ++steps;
  return operand;
}

bool skip_repeated_heads(const Matcher& matcher, const Node& anchor, VarId repeated,
                         AttentionOperand& operand) {
  const Node* node = matcher.producer(repeated, anchor);
  if (node != nullptr && is_plain_copy(*node) && copied_by(matcher, *node) != kNoVar)
    node = matcher.producer(node->args[0].var, anchor);
  if (node == nullptr || !node->is("aten::expand_copy.out") || matcher.type(repeated).rank() != 5)
    return false;
  const TensorType& source = matcher.type(node->args[0].var);
  std::vector<int32_t> sizes = matcher.type(repeated).sizes;
  sizes[2] = 1;
  if (source.sizes != sizes || source.dtype != DType::Float32) return false;
  operand = {node->args[0].var, {0, 1, 3, 4}};
  return true;
}

}  // namespace wick::opt
