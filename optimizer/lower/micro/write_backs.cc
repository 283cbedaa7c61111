#include "optimizer/lower/micro/write_backs.h"

#include <algorithm>

namespace wick::opt {

Step whole_copy(const Schedule& schedule, BufferId from, BufferId to, std::string layer) {
  const micro::Copy copy = micro::Copy::of_bytes(static_cast<int32_t>(schedule.buffers[from].bytes));
  return {WICK_MICRO_CALL(copy), {copy, {{copy.in, from}, {copy.out, to}}}, std::move(layer)};
}

void add_write_backs(const std::vector<WriteBack>& write_backs, Schedule& schedule) {
  for (const WriteBack& own : write_backs) {
    const std::vector<OverlapBuffer> buffers = schedule.planned();
    const Life next = buffers[own.next].life;
    uint32_t last_read = 0;
    for (uint32_t i = 0; i < schedule.steps.size(); ++i) {
      const std::vector<BufferId> used = schedule.steps[i].constants.buffers();
      if (std::count(used.begin(), used.end(), own.state) > 0) last_read = i + 1;
    }
    const auto end = static_cast<uint32_t>(schedule.steps.size());
    const auto takes_the_same = [&](const WriteBack& other) { return other.next == own.next; };
    if (next.first > last_read && next.last <= end &&
        std::count_if(write_backs.begin(), write_backs.end(), takes_the_same) == 1) {
      // The old contents are done with before the new ones are made, so those can be made in their place.
      for (Step& step : schedule.steps) step.constants.redirect(own.next, own.state);
      continue;
    }
    const uint32_t after = std::min(std::max(last_read, next.last), end);
    schedule.steps.insert(schedule.steps.begin() + after,
                          whole_copy(schedule, own.next, own.state, "its state"));
  }
}

}  // namespace wick::opt
