#include "optimizer/lower/micro/residuals.h"

#include <algorithm>

namespace wick::opt {
namespace {

// Whether it has. The uses of a sum are its two operands and its result.
bool fuse(Step& layer, const Step& addition, const std::vector<int>& use_counts, Schedule& schedule) {
  if (!addition.is("add") || !(layer.is("convolve") || layer.is("depthwise"))) return false;
  const std::vector<BufferId> own = layer.constants.buffers();
  const std::vector<BufferId> added = addition.constants.buffers();
  micro::FilterAndSum step{layer.constants.get<micro::Filter>(), addition.constants.get<micro::Sum>()};
  const bool is_first = own[1] == added[0];
  if ((!is_first && own[1] != added[1]) || use_counts[own[1]] != 2 || step.sum.period != step.sum.count)
    return false;
  if (!is_first) std::swap(step.sum.first_factor, step.sum.second_factor);

  const BufferId in = own[0];
  const BufferId out = added[2];
  const BufferId residual = added[is_first ? 1 : 0];
  if (in == out) return false;  // It is state, which the sum may replace only after the layer has read it.
  std::vector<OverlapBuffer::Operand> may_overwrite = schedule.buffers[own[1]].may_overwrite;
  if (residual != in) may_overwrite.push_back({residual, 0});
  schedule.buffers[out].may_overwrite = std::move(may_overwrite);

  const bool is_depthwise = layer.is("depthwise");
  const BufferId pixels =
      schedule.add_buffer(int64_t{step.patches < 0 ? 1 : micro::kPatches} * step.out.channels);
  StepConstants constants(step, {{step.in.at, in},
                                 {step.out.at, out},
                                 {step.sum.second, residual},
                                 {step.sum.first, pixels},
                                 {step.scratch, own[2]},
                                 {step.patches, is_depthwise ? schedule.add_buffer(0) : own[3]}});
  constants.arrays = layer.constants.arrays;
  using Call = CompiledCall<micro::StepFunction>;
  layer.call =
      is_depthwise ? Call WICK_MICRO_CALL(depthwise_and_add) : Call WICK_MICRO_CALL(convolve_and_add);
  layer.constants = std::move(constants);
  return true;
}

}  // namespace

void fuse_residuals(Schedule& schedule) {
  const std::vector<int> use_counts = schedule.use_counts();
  std::vector<Step> steps;
  for (Step& step : schedule.steps) {
    if (steps.empty() || !fuse(steps.back(), step, use_counts, schedule)) steps.push_back(std::move(step));
  }
  schedule.steps = std::move(steps);
}

}  // namespace wick::opt
