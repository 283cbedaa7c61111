// Key and value caches, which are [batch, sequence, heads, head_dim].
#pragma once

#include <cstdint>

#include "runtime/context.h"

namespace wick::llm {

/// Checks that `count` positions from `start` on lie in a cache of `capacity`.
Status check_positions(Context& ctx, int64_t start, int64_t count, int64_t capacity);

/// Checks that `value` fits `cache` from the position `start` on.
Status check_cache_update(Context& ctx, const Tensor& value, const Tensor& cache, int64_t start);
void update_cache(const Tensor& value, Tensor& cache, int64_t start);

}  // namespace wick::llm
