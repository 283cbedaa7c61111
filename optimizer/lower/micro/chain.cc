#include "optimizer/lower/micro/chain.h"

#include <algorithm>
#include <map>

namespace wick::opt {
namespace {

constexpr int kMostTurns = 64;

int64_t scratch_bytes(const LineLayer& layer, const Schedule& schedule) {
  int64_t bytes = 0;
  for (const BufferId buffer : layer.scratch) bytes += in_words(schedule.buffers[buffer].bytes);
  return bytes;
}

// One layer runs at a time, so they share it.
int64_t shared_scratch_bytes(const std::vector<LineLayer>& layers, const Schedule& schedule) {
  int64_t bytes = 0;
  for (const LineLayer& layer : layers) bytes = std::max(bytes, scratch_bytes(layer, schedule));
  return bytes;
}

}  // namespace

std::optional<LineLayer> LineLayer::of(const Step& step) {
  if (!step.slides()) return std::nullopt;
  const auto w = step.constants.get<micro::Window>();
  if (w.count != 1 || w.in.pixel != w.in.channels || w.out.pixel != w.out.channels) return std::nullopt;
  const bool is_signal = w.in.height == 1 && w.out.height == 1;
  const auto lines = [&](const micro::Images& images) { return is_signal ? images.width : images.height; };
  const auto bytes = [&](const micro::Images& images) {
    return (is_signal ? 1 : images.width) * images.pixel;
  };
  const std::vector<BufferId> used = step.constants.buffers();
  const auto residual = step.has_residual() ? std::optional(used[2]) : std::nullopt;
  return LineLayer{&step,
                   is_signal,
                   is_signal ? w.x : w.y,
                   lines(w.in),
                   lines(w.out),
                   bytes(w.in),
                   bytes(w.out),
                   used[0],
                   used[1],
                   residual,
                   {used.begin() + (residual ? 3 : 2), used.end()}};
}

bool LineLayer::follows(const LineLayer& before) const {
  return in == before.out && in_lines == before.out_lines && in_line_bytes == before.out_line_bytes;
}

// How far each layer has to get for the last to get to `end`. That may be negative: the earlier layers then
// make their head start a band at a time too.
std::vector<int64_t> Chain::ends_for(int64_t end) const {
  std::vector<int64_t> ends(layers_.size());
  for (size_t i = layers_.size(); i-- > 0;) {
    ends[i] = end;
    end = std::clamp<int64_t>(layers_[i].end_read(end - 1), INT32_MIN, INT32_MAX);
  }
  return ends;
}

std::optional<Chain> Chain::of(std::vector<LineLayer> layers, int32_t height) {
  Chain chain;
  chain.layers_ = std::move(layers);
  const std::vector<LineLayer>& all = chain.layers_;
  const auto reads_result = [&](const LineLayer& layer) {
    return layer.in == chain.result() || layer.residual == chain.result();
  };
  if (std::any_of(all.begin(), all.end(), reads_result)) return std::nullopt;

  int turns = (all.back().out_lines + height - 1) / height;
  int64_t end = 0;
  for (; turns <= kMostTurns; end -= height, ++turns) {
    const std::vector<int64_t> ends = chain.ends_for(end);
    if (*std::max_element(ends.begin(), ends.end()) <= 0) break;
  }
  if (turns > kMostTurns) return std::nullopt;

  std::vector<int32_t> first_held(all.size());
  std::vector<int32_t> made(all.size());
  while (turns-- > 0) {
    const std::vector<int64_t> ends = chain.ends_for(end += height);
    for (size_t i = 0; i < all.size(); ++i) {
      const auto own_end = static_cast<int32_t>(std::min<int64_t>(ends[i], all[i].out_lines));
      if (own_end <= made[i]) continue;
      const int64_t needed = i + 1 < all.size() ? all[i + 1].first_read(made[i + 1]) : 0;
      const auto kept = static_cast<int32_t>(std::clamp<int64_t>(needed, first_held[i], made[i]));
      chain.bands_.push_back({i, made[i], own_end, i > 0 ? first_held[i - 1] : 0,
                              i > 0 ? made[i - 1] : all[0].in_lines, kept, kept - first_held[i]});
      first_held[i] = kept;
      made[i] = own_end;
    }
  }
  return chain;
}

size_t Chain::step_count() const {
  const auto moves =
      std::count_if(bands_.begin(), bands_.end(), [](const Band& band) { return band.moves_lines(); });
  return bands_.size() + static_cast<size_t>(moves);
}

int64_t Chain::held_bytes(size_t layer) const {
  int64_t lines = 0;
  for (const Band& band : bands_) {
    if (band.layer == layer) lines = std::max<int64_t>(lines, band.end - band.out_begin);
  }
  return lines * layers_[layer].out_line_bytes;
}

int64_t Chain::bytes_saved(const Schedule& schedule) const {
  int64_t bytes = -shared_scratch_bytes(layers_, schedule);
  for (size_t i = 0; i < layers_.size(); ++i) {
    bytes += scratch_bytes(layers_[i], schedule);
    if (i + 1 < layers_.size()) bytes += schedule.buffers[layers_[i].out].bytes - held_bytes(i);
  }
  return bytes;
}

// The last layer reads each element of its own residual just before it writes the result's.
std::vector<OverlapBuffer::Operand> Chain::leads() const {
  std::map<BufferId, int64_t> leads{{layers_[0].in, 0}};
  for (const LineLayer& layer : layers_) {
    if (layer.residual) leads[*layer.residual] = 0;
  }
  std::vector<int64_t> made(layers_.size());
  for (const Band& band : bands_) {
    made[band.layer] = band.end;
    if (band.layer + 1 < layers_.size()) continue;
    const auto keep_clear = [&](BufferId buffer, int64_t first_unread) {
      const int64_t written = int64_t{band.end} * layers_.back().out_line_bytes;
      leads[buffer] = std::max(leads[buffer], written - first_unread);
    };
    for (size_t i = 0; i + 1 < layers_.size(); ++i) {
      const LineLayer& layer = layers_[i];
      if (made[i] == layer.out_lines) continue;
      if (i == 0) keep_clear(layer.in, std::max<int64_t>(layer.first_read(made[i]), 0) * layer.in_line_bytes);
      if (layer.residual) keep_clear(*layer.residual, made[i] * layer.out_line_bytes);
    }
  }
  std::vector<OverlapBuffer::Operand> operands;
  operands.reserve(leads.size());
  for (const auto& [buffer, lead] : leads) operands.push_back({buffer, lead});
  return operands;
}

// The same step on smaller images, with as much padding as puts the window in its place.
Step Chain::step_of(const Band& band) const {
  const LineLayer& layer = layers_[band.layer];
  Step step = *layer.step;
  auto w = step.constants.get<micro::Window>();
  (layer.is_signal ? w.in.width : w.in.height) = band.in_end - band.in_begin;
  (layer.is_signal ? w.out.width : w.out.height) = band.end - band.begin;
  (layer.is_signal ? w.x : w.y).pad_before =
      static_cast<int32_t>(band.in_begin - layer.first_read(band.begin));
  w.out.at += (band.begin - band.out_begin) * layer.out_line_bytes;
  step.constants.set(w);
  if (layer.residual) {
    auto fused = step.constants.get<micro::FilterAndSum>();
    fused.sum.second += band.begin * layer.out_line_bytes;
    step.constants.set(fused);
  }
  return step;
}

std::vector<Step> Chain::apply(Schedule& schedule) const {
  const BufferId scratch = schedule.add_buffer(shared_scratch_bytes(layers_, schedule));
  std::vector<Step> steps;
  for (const Band& band : bands_) {
    const LineLayer& layer = layers_[band.layer];
    if (band.moves_lines()) {
      micro::Copy move = micro::Copy::of_bytes((band.begin - band.out_begin) * layer.out_line_bytes);
      move.in = band.dropped * layer.out_line_bytes;
      steps.push_back({WICK_MICRO_CALL(copy), {move, {{move.in, layer.out}, {move.out, layer.out}}}, ""});
    }
    Step& step = steps.emplace_back(step_of(band));
    int64_t offset = 0;
    for (const BufferId own : layer.scratch) {
      step.constants.redirect(own, scratch, static_cast<int32_t>(offset));
      offset += in_words(schedule.buffers[own].bytes);
    }
  }
  for (Step& step : steps) step.continues = &step != steps.data();
  steps[0].layer = layers_[0].step->layer + ", in bands with the layers after it";
  for (size_t i = 0; i + 1 < layers_.size(); ++i) schedule.buffers[layers_[i].out] = {held_bytes(i), {}, {}};
  schedule.buffers[result()].may_overwrite = leads();
  return steps;
}

}  // namespace wick::opt
