// Counting in blocks.
#pragma once

#include <cstddef>

#include "runtime/context.h"

namespace wick {

/// Blocks are sized for the caches of a host, and for the little memory of a microcontroller.
inline constexpr bool kSmallBlocks = sizeof(void*) < 8;

/// Without fast loops, a host takes a microcontroller's blocks too. A call then needs the same scratch on
/// every target, which is how `wick embed` can size it. Whatever sets a size of scratch must ask here.
inline bool has_small_blocks(const Context& ctx) { return kSmallBlocks || ctx.fast_loops() == nullptr; }

inline constexpr size_t kCacheLine = 64;

constexpr size_t divide_up(size_t count, size_t unit) { return (count + unit - 1) / unit; }
constexpr size_t round_up(size_t count, size_t unit) { return divide_up(count, unit) * unit; }
constexpr ptrdiff_t as_offset(size_t count) { return static_cast<ptrdiff_t>(count); }

/// The size of the fewest equal blocks of at most `most` that cover `count`, as a multiple of `unit`.
constexpr size_t even_block(size_t count, size_t most, size_t unit = 1) {
  return round_up(count <= most ? count : divide_up(count, divide_up(count, most)), unit);
}

}  // namespace wick
