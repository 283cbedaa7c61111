// A plan of one arena in which a result may be written over the part of an operand that has been read.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "optimizer/ir/lifetimes.h"

namespace wick::opt {

struct OverlapBuffer {
  struct Operand {
    size_t buffer;
    /// How far before the operand the result has to start, so that it never catches up with the reading.
    int64_t lead;
  };

  int64_t bytes = 0;
  Life life;
  /// Of the step that writes it. One counts only if that step is its last.
  std::vector<Operand> may_overwrite;
};

/// What a buffer takes of the arena.
inline int64_t in_words(int64_t bytes) { return (bytes + 3) / 4 * 4; }

/// The offset of each, from 0, and a multiple of 4.
std::vector<int64_t> plan_with_overlaps(const std::vector<OverlapBuffer>& buffers);

}  // namespace wick::opt
