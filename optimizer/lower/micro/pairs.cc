#include "optimizer/lower/micro/pairs.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "optimizer/ir/fused_layers.h"
#include "optimizer/lower/micro/layers.h"

namespace wick::opt {
namespace {

// Gives the step its places, and calls `add(swaps, uses)`. The operands are swapped if the first is the
// one that is repeated.
template <class Add>
bool place_binary(const Graph& graph, StepList& steps, std::array<VarId, 2> operands, VarId out,
                  micro::Binary& step, const Add& add) {
  const TensorType& type = graph.type(out);
  const bool swaps = graph.type(operands[0]).sizes != type.sizes;
  if (swaps) std::swap(operands[0], operands[1]);
  if (graph.type(operands[0]).sizes != type.sizes) return false;
  const Placed first = steps.preferring(operands[0], channels_last_of(type.rank()));
  // The repeated one has to span the innermost dimensions.
  const std::vector<int32_t>& sizes = graph.type(operands[1]).sizes;
  const size_t missing = type.rank() - sizes.size();
  DimOrder order;
  int64_t period = 1;
  for (const uint8_t dim : first.order) {
    const int32_t size = dim >= missing ? sizes[dim - missing] : 1;
    if (period > 1 && size != type.sizes[dim]) return false;
    period *= size;
    if (dim >= missing) order.push_back(static_cast<uint8_t>(dim - missing));
  }
  const BufferId second = steps.in_order(operands[1], order);
  step.count = static_cast<int32_t>(type.numel());
  step.period = static_cast<int32_t>(period);
  std::vector<OverlapBuffer::Operand> may_overwrite{{first.buffer, 0}};
  if (step.period == step.count) may_overwrite.push_back({second, 0});
  add(swaps, {{step.first, first.buffer},
              {step.second, second},
              {step.out, steps.add_result(out, first.order, may_overwrite)}});
  return true;
}

}  // namespace

// (input, zero_point, other, other_zero_point, scale, other_scale, levels, out)
bool add_sum(const Graph& graph, const Node& node, StepList& steps) {
  ArgumentReader args(node);
  std::array<VarId, 2> operands{};
  std::array<int32_t, 2> zero_points{};
  for (size_t i = 0; i < 2; ++i)
    std::tie(operands[i], zero_points[i]) = std::pair{args.tensor(), args.integer()};
  const double scales[] = {args.real(), args.real()};
  micro::Sum step{{0, 0, 0, 0, 0, {args.integer(), args.integer(), args.integer()}}, 0, 0, 0, 0};
  // Each factor and the start's part for the result then have at most 21 bits.
  int exponent = 0;
  std::frexp(std::max({scales[0], scales[1], 1.0}), &exponent);
  step.shift = 21 - exponent;
  constexpr int kLeastShift = 12;
  if (args.has_failed() || step.shift < kLeastShift) return false;
  const auto factor = [&](size_t i) {
    return static_cast<int32_t>(std::round(std::ldexp(scales[i], step.shift)));
  };
  step.start = (2 * step.levels.zero_point + 1) * (1 << (step.shift - 1)) - factor(0) * zero_points[0] -
               factor(1) * zero_points[1];
  return place_binary(graph, steps, operands, node.sole_result(), step,
                      [&](bool swaps, std::initializer_list<Use> uses) {
                        step.first_factor = factor(swaps ? 1 : 0);
                        step.second_factor = factor(swaps ? 0 : 1);
                        steps.add(WICK_MICRO_CALL(add), step, uses);
                      });
}

bool add_product(const Graph& graph, const Quantized& first, const Quantized& second, const Quantized& result,
                 StepList& steps) {
  const double scale = double{first.scale} * second.scale / result.scale;
  micro::Product step{{0, 0, 0, 0, 0, levels_of(result)},
                      first.zero_point,
                      second.zero_point,
                      scale_of(std::min(scale, 256.0))};
  return place_binary(graph, steps, {first.var, second.var}, result.var, step,
                      [&](bool swaps, std::initializer_list<Use> uses) {
                        if (swaps) std::swap(step.first_zero_point, step.second_zero_point);
                        steps.add(WICK_MICRO_CALL(multiply), step, uses);
                      });
}

}  // namespace wick::opt
