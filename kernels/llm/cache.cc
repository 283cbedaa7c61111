#include "kernels/llm/cache.h"

#include <cstring>

#include "kernels/core/checks.h"

namespace wick::llm {
namespace {

Status check_entries(Context& ctx, const Tensor& value, const Tensor& cache) {
  WICK_TRY(check_dtype(ctx, "value", value, cache.dtype()));
  WICK_TRY(check_rank(ctx, "cache", cache, 4, 4));
  WICK_TRY(check_rank(ctx, "value", value, 4, 4));
  return check_shape(ctx, "value", value, {cache.size(0), value.size(1), cache.size(2), cache.size(3)});
}

void copy_entries(const Tensor& value, Tensor& cache, size_t batch, size_t from, size_t to, size_t count) {
  if (value.numel() == 0) return;
  const Around source(value, 1);
  const size_t bytes = source.inner * value.element_bytes();
  std::memcpy(cache.mutable_data<uint8_t>() + (batch * static_cast<size_t>(cache.size(1)) + to) * bytes,
              value.data<uint8_t>() + (batch * source.size + from) * bytes, count * bytes);
}

// The `out` of these two only gives the exporter a result to order the call by.

Status update_cache_out(Context& ctx, const Tensor& value, Tensor& cache, int64_t start, Tensor& /*out*/) {
  WICK_TRY(check_cache_update(ctx, value, cache, start));
  return ctx.then([&value, &cache, start](Context& /*run*/) { update_cache(value, cache, start); });
}

Status update_cache_with_indices(Context& ctx, const Tensor& value, Tensor& cache, int64_t /*start*/,
                                 const Tensor& indices, Tensor& /*out*/) {
  WICK_TRY(check_entries(ctx, value, cache));
  WICK_TRY(check_dtype(ctx, "indices", indices, DType::Int64));
  WICK_TRY(check_shape(ctx, "indices", indices, {value.size(0), value.size(1)}));
  return ctx.then([&value, &cache, &indices](Context& run) {
    const auto* positions = indices.data<int64_t>();
    // All are checked first, so that a failure leaves the cache as it was.
    for (size_t i = 0; i < indices.numel(); ++i) {
      WICK_CHECK(run, positions[i] >= 0 && positions[i] < cache.size(1), InvalidArgument,
                 "index {} is outside the cache, which holds {} positions", positions[i], cache.size(1));
    }
    const auto length = static_cast<size_t>(value.size(1));
    for (size_t i = 0; i < indices.numel(); ++i)
      copy_entries(value, cache, i / length, i % length, static_cast<size_t>(positions[i]), 1);
    return Status::Ok;
  });
}

}  // namespace

Status check_positions(Context& ctx, int64_t start, int64_t count, int64_t capacity) {
  WICK_CHECK(ctx, start >= 0, InvalidArgument, "start_pos is {}, expected at least 0", start);
  WICK_CHECK(ctx, count >= 0 && count <= capacity - start, InvalidArgument,
             "{} positions from start_pos {} do not fit the cache, which holds {}.\n"
             "Shorten the sequence, or export again with a longer context.",
             count, start, capacity);
  return Status::Ok;
}

Status check_cache_update(Context& ctx, const Tensor& value, const Tensor& cache, int64_t start) {
  WICK_TRY(check_entries(ctx, value, cache));
  return check_positions(ctx, start, value.size(1), cache.size(1));
}

void update_cache(const Tensor& value, Tensor& cache, int64_t start) {
  if (value.numel() == 0) return;
  const Around sizes(value, 1);
  for (size_t batch = 0; batch < sizes.outer; ++batch)
    copy_entries(value, cache, batch, 0, static_cast<size_t>(start), sizes.size);
}

}  // namespace wick::llm

namespace wick::ops {

extern constexpr Op kUpdateCacheOut = op<llm::update_cache_out>("llama::update_cache.out", kUpdates);
extern constexpr Op kUpdateCacheWithIndicesOut =
    op<llm::update_cache_with_indices>("llama::update_cache_with_indices.out", kUpdates);

}  // namespace wick::ops
