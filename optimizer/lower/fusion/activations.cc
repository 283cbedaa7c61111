#include "optimizer/lower/fusion/activations.h"

#include <algorithm>
#include <cmath>

#include "kernels/core/compute.h"
#include "optimizer/ir/patterns.h"

namespace wick::opt {
namespace {

using dot::Activation;
using dot::Curve;

Activation curved(Curve curve) { return {-INFINITY, INFINITY, curve}; }

std::optional<Activation> single_node(const Node& node) {
  if (node.is("aten::sigmoid.out")) return curved(Curve::Sigmoid);
  if (node.is("aten::tanh.out")) return curved(Curve::Tanh);
  if (node.is("aten::gelu.out") && node.args[1].kind == Kind::String) {
    const std::string_view form = node.args[1].literal.as_string();
    if (form == "none" || form == "tanh") return curved(form == "none" ? Curve::Gelu : Curve::GeluTanh);
  }
  const std::optional<Bounds> bounds = clamp_bounds(node);
  if (!bounds) return std::nullopt;
  return Activation{scalar_as<float>(bounds->low), scalar_as<float>(bounds->high)};
}

// Each method takes a result, and gives the x that it is a function of, or kNoVar.
class Decomposed {
 public:
  Decomposed(const Matcher& matcher, const Node& last) : m_(matcher), last_(last) {}

  VarId hard_sigmoid(VarId result) const { return shifted_relu6(sixth(result)); }
  VarId silu(VarId result) const { return gated(result, &Decomposed::sigmoid); }
  VarId hard_swish(VarId result) const {
    const VarId x = gated(sixth(result), &Decomposed::shifted_relu6);
    return x != kNoVar ? x : gated(result, &Decomposed::hard_sigmoid);
  }

  // where(x > 0, x, slopes * x)
  VarId prelu(VarId& slopes) const {
    if (!last_.is("aten::where.self_out")) return kNoVar;
    const VarId x = last_.args[1].var;
    const Node* test = step(last_.args[0].var);
    const Node* product = step(last_.args[2].var);
    if (test == nullptr || !test->is("aten::gt.Scalar_out") || test->args[0].var != x ||
        test->args[1].as_double() != 0 || product == nullptr || !product->is("aten::mul.out") ||
        !m_.are_alike(x, last_.args[2].var))
      return kNoVar;
    const size_t side = product->args[0].var == x ? 0 : 1;
    slopes = product->args[1 - side].var;
    return product->args[side].var == x && m_.graph().vars[slopes].is_known() ? x : kNoVar;
  }

 private:
  const Node* step(VarId result) const {
    const bool is_own =
        result != kNoVar && (result == last_.sole_result() || m_.uses().read_count(result) == 1);
    return is_own ? m_.producer(result, last_) : nullptr;
  }

  VarId sigmoid(VarId result) const {
    const Node* node = step(result);
    return node != nullptr && node->is("aten::sigmoid.out") && m_.are_alike(node->args[0].var, result)
               ? node->args[0].var
               : kNoVar;
  }

  VarId sixth(VarId result) const {
    const Node* node = step(result);
    const auto scaling = node != nullptr ? m_.scaling_of(*node) : std::nullopt;
    return scaling && static_cast<float>(scaling->number) == 1.0F / 6 ? scaling->tensor : kNoVar;
  }

  // clamp(x + 3, 0, 6), with the clamp in one or two steps.
  VarId shifted_relu6(VarId result) const {
    Activation whole;
    const Node* node = step(result);
    for (int i = 0; i < 2 && node != nullptr; ++i) {
      std::optional<Activation> clamp = single_node(*node);
      if (!clamp || clamp->curve != Curve::None || !m_.are_alike(node->args[0].var, result)) break;
      append_activation(*clamp, whole);
      whole = *clamp;
      node = step(node->args[0].var);
    }
    const auto shift = node != nullptr ? m_.shift_of(*node) : std::nullopt;
    return shift && shift->number == 3 && whole.min == 0 && whole.max == 6 ? shift->tensor : kNoVar;
  }

  // x * gate(x)
  VarId gated(VarId result, VarId (Decomposed::*gate)(VarId) const) const {
    const Node* node = step(result);
    for (size_t side = 0; side < 2 && node != nullptr && node->is("aten::mul.out"); ++side) {
      const VarId x = node->args[side].var;
      if ((this->*gate)(node->args[1 - side].var) == x && m_.are_alike(x, result)) return x;
    }
    return kNoVar;
  }

  const Matcher& m_;
  const Node& last_;
};

}  // namespace

std::unordered_map<VarId, FoundActivation> find_activations(const Matcher& matcher) {
  std::unordered_map<VarId, FoundActivation> found;
  for (const Node& node : matcher.graph().nodes) {
    const VarId result = node.has(kPointwise) ? node.sole_result() : kNoVar;
    if (result == kNoVar) continue;
    const auto note = [&](VarId x, uint32_t reads, const Activation& activation,
                          std::optional<double> slope = {}, VarId slopes = kNoVar) {
      if (matcher.are_alike(x, result) && matcher.uses().read_count(x) == reads)
        found[x] = {activation, &node, slope ? std::optional(scalar_as<float>(*slope)) : std::nullopt,
                    slopes};
    };
    if (node.is("aten::leaky_relu.out") && node.args[1].as_double())
      note(node.args[0].var, 1, {}, node.args[1].as_double());
    if (const std::optional<Activation> single = single_node(node)) {
      note(node.args[0].var, 1, *single);
      continue;
    }
    const Decomposed decomposed(matcher, node);
    note(decomposed.hard_sigmoid(result), 1, curved(Curve::HardSigmoid));
    note(decomposed.hard_swish(result), 2, curved(Curve::HardSwish));
    note(decomposed.silu(result), 2, curved(Curve::Silu));
    VarId slopes = kNoVar;
    if (const VarId x = decomposed.prelu(slopes); x != kNoVar) {
      const std::optional<double> slope = matcher.number_in(Argument::tensor(slopes));
      note(x, 3, {}, slope, slope ? kNoVar : slopes);
    }
  }
  return found;
}

bool append_activation(Activation& first, const Activation& second) {
  if (first.curve != Curve::None) return false;
  const auto limited = [&](float x) { return std::clamp(x, float{second.min}, float{second.max}); };
  first = {limited(first.min), limited(first.max), second.curve};
  return true;
}

}  // namespace wick::opt
