#pragma once

#include "optimizer/lower/micro/schedule.h"

namespace wick::opt {

/// A buffer of state, and another buffer with its next contents, which lie alike.
struct WriteBack {
  BufferId state, next;
};

/// A step that copies all of one buffer to another of its size.
Step whole_copy(const Schedule& schedule, BufferId from, BufferId to, std::string layer);

/// Replaces each state as soon as the last step has read it. No `next` may be state itself.
void add_write_backs(const std::vector<WriteBack>& write_backs, Schedule& schedule);

}  // namespace wick::opt
