#pragma once

#include <cstdint>
#include <vector>

#include "memory_planner/planner.h"

namespace wick::planner {

/// Indices of buffers.
using Order = std::vector<uint32_t>;

/// Goes through time as malloc would, giving each of `members` the tightest free range above `base`.
/// It is n log n on any input. Returns the end of the highest buffer.
uint64_t place_in_time(const std::vector<Buffer>& buffers, Order members, uint64_t base,
                       std::vector<uint64_t>& offsets);

/// Puts each buffer in turn at the lowest offset that is free for all of its life. A step of `budget`
/// is spent on each pair of buffers that are live together; when it runs out, the rest go on top
/// with place_in_time(). Returns the end of the highest buffer.
uint64_t place_in_order(const std::vector<Buffer>& buffers, const Order& order, uint64_t& budget,
                        std::vector<uint64_t>& offsets);

}  // namespace wick::planner
