// The steps are cut into stretches, each a single step or a chain in bands. The bytes in use during one can
// be estimated by itself, so the best cuts are a shortest path. Only a few of those are then really planned.
#include "optimizer/lower/micro/save_memory.h"

#include <algorithm>
#include <numeric>

#include "optimizer/lower/micro/chain.h"
#include "optimizer/lower/micro/residuals.h"

namespace wick::opt {
namespace {

constexpr size_t kLongestChain = 8;
constexpr int32_t kMostBands = 32;
// A step takes about 128 bytes of flash, and a microcontroller has some four times as much of that as of RAM.
constexpr int64_t kWorthOfAStep = 32;
// Less than this share of the arena is not worth any time.
constexpr int64_t kLeastShare = 16;

struct Stretch {
  size_t first;
  int32_t height;  // Of a chain's bands.
  int64_t bytes;
  size_t step_count;
};

class Cutter {
 public:
  explicit Cutter(const Schedule& schedule)
      : schedule_(schedule),
        buffers_(schedule.planned()),
        born_by_(schedule.steps.size() + 2),
        dead_by_(born_by_.size()) {
    for (const OverlapBuffer& buffer : buffers_) {
      if (!buffer.life.exists()) continue;
      born_by_[buffer.life.first] += buffer.bytes;
      dead_by_[buffer.life.last] += buffer.bytes;
    }
    std::partial_sum(born_by_.begin(), born_by_.end(), born_by_.begin());
    std::partial_sum(dead_by_.begin(), dead_by_.end(), dead_by_.begin());
    const std::vector<int> use_counts = schedule.use_counts();
    for (size_t last = 0; last < schedule.steps.size(); ++last) find_stretches(last, use_counts);
  }

  /// The fewest bytes that any cuts need.
  int64_t least_bytes() const {
    std::vector<int64_t> least{0};
    for (const std::vector<Stretch>& choices : stretches_) {
      int64_t best = INT64_MAX;
      for (const Stretch& stretch : choices)
        best = std::min(best, std::max(least[stretch.first], stretch.bytes));
      least.push_back(best);
    }
    return least.back();
  }

  /// With the fewest steps that need at most `bytes`, which is least_bytes() or more.
  Schedule within(int64_t bytes) const {
    constexpr size_t kNever = SIZE_MAX / 2;
    std::vector<size_t> fewest(stretches_.size() + 1, kNever);
    std::vector<const Stretch*> ending(fewest.size());
    fewest[0] = 0;
    for (size_t end = 1; end < fewest.size(); ++end) {
      for (const Stretch& stretch : stretches_[end - 1]) {
        if (stretch.bytes > bytes || fewest[stretch.first] + stretch.step_count >= fewest[end]) continue;
        fewest[end] = fewest[stretch.first] + stretch.step_count;
        ending[end] = &stretch;
      }
    }
    Schedule result = schedule_;
    for (size_t end = stretches_.size(); end > 0; end = ending[end]->first) {
      const Stretch& stretch = *ending[end];
      if (stretch.first + 1 == end) continue;
      const std::vector<Step> steps = Chain::of(layers_of(stretch.first, end), stretch.height)->apply(result);
      const auto start = result.steps.begin();
      const auto place = result.steps.erase(start + static_cast<ptrdiff_t>(stretch.first),
                                            start + static_cast<ptrdiff_t>(end));
      result.steps.insert(place, steps.begin(), steps.end());
    }
    return result;
  }

 private:
  std::vector<LineLayer> layers_of(size_t first, size_t end) const {
    std::vector<LineLayer> layers;
    for (size_t i = first; i < end; ++i) layers.push_back(*layers_[i]);
    return layers;
  }

  // Of all the buffers that are in use at any of these steps.
  int64_t bytes_during(size_t first, size_t last) const { return born_by_[last + 1] - dead_by_[first]; }

  // What a result that is made at step `last` can share with an operand that is not needed after that.
  int64_t overlap(BufferId result, const std::vector<OverlapBuffer::Operand>& operands, size_t last) const {
    int64_t most = 0;
    for (const auto& [operand, lead] : operands) {
      if (buffers_[result].life.first == last + 1 && buffers_[operand].life.last <= last + 1)
        most = std::max(most, std::min(buffers_[result].bytes - lead, buffers_[operand].bytes));
    }
    return most;
  }

  void find_stretches(size_t last, const std::vector<int>& use_counts) {
    const Step& step = schedule_.steps[last];
    layers_.push_back(LineLayer::of(step));
    int64_t shared = 0;
    for (const BufferId buffer : step.constants.buffers())
      shared = std::max(shared, overlap(buffer, buffers_[buffer].may_overwrite, last));
    std::vector<Stretch>& choices = stretches_.emplace_back();
    choices.push_back({last, 0, bytes_during(last, last) - shared, 1});

    for (size_t first = last; first-- > 0 && last - first < kLongestChain;) {
      const std::optional<LineLayer>& before = layers_[first];
      const std::optional<LineLayer>& after = layers_[first + 1];
      if (!before || !after || !after->follows(*before) || use_counts[before->out] != 2) return;
      for (int32_t bands = 2; bands <= kMostBands; bands *= 2) {
        const int32_t height = (layers_[last]->out_lines + bands - 1) / bands;
        const std::optional<Chain> chain = Chain::of(layers_of(first, last + 1), height);
        if (!chain) break;
        const int64_t saved = chain->bytes_saved(schedule_) + overlap(chain->result(), chain->leads(), last);
        choices.push_back({first, height, bytes_during(first, last) - saved, chain->step_count()});
      }
    }
  }

  const Schedule& schedule_;
  std::vector<OverlapBuffer> buffers_;
  std::vector<int64_t> born_by_, dead_by_;        // Bytes, by time.
  std::vector<std::optional<LineLayer>> layers_;  // By step.
  std::vector<std::vector<Stretch>> stretches_;   // By their last step.
};

}  // namespace

void save_memory(Schedule& schedule) {
  const int64_t plain_bytes = schedule.arena_bytes();
  Schedule fused = schedule;
  fuse_residuals(fused);
  const Cutter cutter(fused);
  const int64_t least = cutter.least_bytes();
  int64_t best = plain_bytes - plain_bytes / kLeastShare;
  for (const int64_t bytes :
       {INT64_MAX, 2 * least, least + least / 2, least + least / 4, least + least / 8, least}) {
    Schedule cut = cutter.within(bytes);
    const auto more_steps =
        static_cast<int64_t>(std::max(cut.steps.size(), fused.steps.size()) - fused.steps.size());
    const int64_t cost = cut.arena_bytes() + kWorthOfAStep * more_steps;
    if (cost >= best) continue;
    best = cost;
    schedule = std::move(cut);
  }
}

}  // namespace wick::opt
