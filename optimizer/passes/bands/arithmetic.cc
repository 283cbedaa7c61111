#include "optimizer/passes/bands/arithmetic.h"

#include "optimizer/passes/views.h"

namespace wick::opt {

Node scaling_call(const Argument& size, const Scaling& rule, VarId result) {
  const std::vector numbers{rule.factor, rule.offset, rule.divisor, rule.low, rule.high};
  return Node::call("wick::scaled_size.int",
                    {size, Argument::of_ints(numbers), Argument::scalar(result, Access::Write)});
}

Argument Arithmetic::size_of(VarId tensor, size_t dim) {
  return append_size(graph_, nodes_, tensor, static_cast<int>(dim));
}

Argument Arithmetic::scaled(const Argument& size, const Scaling& rule) {
  if (size.var == kNoVar || rule.low == rule.high)
    return Argument::of_int(rule.of(size.as_int().value_or(0)));
  if (rule.factor == 1 && rule.offset == 0 && rule.divisor == 1 && rule.low <= 0 && rule.high == INT32_MAX)
    return size;
  const VarId result = graph_.add_scalar();
  nodes_.push_back(scaling_call(size, rule, result));
  return Argument::scalar(result);
}

Argument Arithmetic::difference(const Argument& a, const Argument& b) {
  if (a.var == kNoVar && b.var == kNoVar) return Argument::of_int(a.literal.as_int() - b.literal.as_int());
  return compute("executorch_prim::sub.Scalar", {a, b});
}

Argument Arithmetic::common(std::vector<Argument> sizes, bool broadcasts, int64_t most) {
  return compute("wick::common_size.int", {Argument::list(Kind::IntList, std::move(sizes)),
                                           Argument::of_bool(broadcasts), Argument::of_int(most)});
}

Argument Arithmetic::exceeds(const Argument& size, int64_t number) {
  return compute("executorch_prim::gt.Scalar", {size, Argument::of_int(number)});
}

Argument Arithmetic::compute(std::string_view name, std::vector<Argument> args) {
  const VarId result = graph_.add_scalar();
  args.push_back(Argument::scalar(result, Access::Write));
  nodes_.push_back(Node::call(name, std::move(args)));
  return Argument::scalar(result);
}

}  // namespace wick::opt
