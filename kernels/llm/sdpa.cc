// The attention operators of ExecuTorch's language model exports. None applies dropout.
#include <cmath>

#include "kernels/core/checks.h"
#include "kernels/core/compute.h"
#include "kernels/llm/attention.h"
#include "kernels/llm/cache.h"

namespace wick::llm {
namespace {

/// A query, key or value.
struct Operand {
  const Tensor* tensor;
  const Tensor* zero_points = nullptr;
  const Tensor* scales = nullptr;
};

/// Small enough for a closure, which an AttentionCall is not.
struct SdpaCall {
  Operand query, key, value;
  const Tensor* mask;  ///< May be null.
  Tensor* out;
  float scale;
  /// Without a mask, the keys after the query's last position are left out.
  int32_t start;
  bool is_causal;
  /// 1 or 2. The heads are in the other.
  uint8_t sequence_dim;

  size_t length(const Operand& of) const { return static_cast<size_t>(of.tensor->size(sequence_dim)); }
  size_t heads(const Operand& of) const { return static_cast<size_t>(of.tensor->size(3 - sequence_dim)); }
  size_t head_dim() const { return static_cast<size_t>(query.tensor->size(3)); }

  Vectors vectors(const Operand& of) const {
    const Strides strides = dense_strides(of.tensor->shape());
    const auto step = [&](int dim) { return static_cast<size_t>(strides[static_cast<size_t>(dim)]); };
    return {of.tensor, of.zero_points, of.scales, {0, step(0), step(3 - sequence_dim), step(sequence_dim)}};
  }

  AttentionCall in_full() const {
    const size_t keys = mask != nullptr ? length(key) : static_cast<size_t>(start) + length(query);
    return {static_cast<size_t>(query.tensor->size(0)),
            heads(query),
            heads(key),
            length(query),
            keys,
            head_dim(),
            head_dim(),
            vectors(query),
            vectors(key),
            vectors(value),
            {mask, nullptr, nullptr, {0, 0, 0, keys}},
            out,
            vectors(query).places,
            scale,
            is_causal && length(query) > 0 ? length(query) - 1 : 0};
  }
};

Status check_quantized(Context& ctx, const char* name, const Operand& vectors) {
  WICK_TRY(check_dtype(ctx, name, *vectors.tensor, DType::Int8));
  WICK_CHECK(ctx, vectors.zero_points != nullptr && vectors.scales != nullptr, InvalidArgument,
             "{} lacks its scales or its zero points", name);
  WICK_TRY(check_rank(ctx, name, *vectors.tensor, 4, 4));
  Shape shape = vectors.tensor->shape();
  shape[3] = 1;
  WICK_TRY_AT(ctx, check_dtype(ctx, "zero_points", *vectors.zero_points, DType::Int8), "{}: ", name);
  WICK_TRY_AT(ctx, check_dtype(ctx, "scales", *vectors.scales, DType::Float32), "{}: ", name);
  WICK_TRY_AT(ctx, check_shape(ctx, "zero_points", *vectors.zero_points, shape), "{}: ", name);
  WICK_TRY_AT(ctx, check_shape(ctx, "scales", *vectors.scales, shape), "{}: ", name);
  return Status::Ok;
}

Status check_vectors(Context& ctx, const SdpaCall& call) {
  const Tensor& query = *call.query.tensor;
  const Tensor& key = *call.key.tensor;
  WICK_TRY(check_dtype(ctx, "key", key, query.dtype()));
  WICK_TRY(check_dtype(ctx, "value", *call.value.tensor, query.dtype()));
  WICK_TRY(check_rank(ctx, "query", query, 4, 4));
  WICK_TRY(check_rank(ctx, "key", key, 4, 4));
  WICK_TRY(check_shape(ctx, "key", key, {query.size(0), key.size(1), key.size(2), query.size(3)}));
  WICK_TRY(check_shape(ctx, "value", *call.value.tensor, key.shape()));
  const size_t heads = call.heads(call.query);
  const size_t key_heads = call.heads(call.key);
  WICK_CHECK(ctx, key_heads > 0 && heads % key_heads == 0, InvalidArgument,
             "the query has {} heads, which is no multiple of the key's {}", heads, key_heads);
  return Status::Ok;
}

/// Takes a call that has its tensors and flags, checks it, sets its output and fills in the rest.
Status complete(Context& ctx, SdpaCall& call, int64_t start, std::optional<double> scale) {
  const Tensor& query = *call.query.tensor;
  const DType dtype = call.query.scales != nullptr ? DType::Float32 : query.dtype();
  if (compute_dtype(dtype) != DType::Float32) return unsupported_dtype(ctx, dtype);
  WICK_TRY(check_vectors(ctx, call));
  const int64_t length = query.size(call.sequence_dim);
  const int64_t keys = call.key.tensor->size(call.sequence_dim);
  if (call.mask != nullptr) {
    WICK_CHECK(ctx, !call.is_causal, InvalidArgument, "attn_mask and is_causal cannot be combined");
    if (call.mask->dtype() != dtype) WICK_TRY(check_dtype(ctx, "attn_mask", *call.mask, DType::Float32));
    WICK_TRY(check_shape(ctx, "attn_mask", *call.mask, {length, keys}));
  } else {
    WICK_TRY(check_positions(ctx, start, length, keys));
    call.start = static_cast<int32_t>(start);
  }
  call.scale = static_cast<float>(scale ? *scale : 1 / std::sqrt(static_cast<double>(call.head_dim())));
  return set_output(ctx, *call.out, dtype, query.shape());
}

// For the whole cache, so that the scratch does not grow as that fills.
Attention reserve(Context& ctx, const SdpaCall& call) {
  AttentionCall largest = call.in_full();
  largest.keys = call.length(call.key);
  return {ctx, largest};
}

Status plan(Context& ctx, const SdpaCall& call) {
  return ctx.then(
      [attention = reserve(ctx, call), call](Context& run) { attention.run(run, call.in_full()); });
}

Status custom_sdpa(Context& ctx, const Tensor& query, const Tensor& key, const Tensor& value, int64_t start,
                   const Tensor* mask, double /*dropout*/, bool is_causal, std::optional<double> scale,
                   Tensor& out) {
  SdpaCall call{{&query}, {&key}, {&value}, mask, &out, 0, 0, is_causal, 1};
  WICK_TRY(complete(ctx, call, start, scale));
  return plan(ctx, call);
}

Status custom_quantized_sdpa(Context& ctx, const Tensor& query, const Tensor& key, const Tensor& value,
                             int64_t start, const Tensor* mask, double /*dropout*/, bool is_causal,
                             std::optional<double> scale, const Tensor* query_zero_points,
                             const Tensor* query_scales, const Tensor* key_zero_points,
                             const Tensor* key_scales, const Tensor* value_zero_points,
                             const Tensor* value_scales, bool is_seq_at_dim_2, Tensor& out) {
  const Operand queries{&query, query_zero_points, query_scales};
  const Operand keys{&key, key_zero_points, key_scales};
  const Operand values{&value, value_zero_points, value_scales};
  WICK_TRY(check_quantized(ctx, "query", queries));
  WICK_TRY(check_quantized(ctx, "key", keys));
  WICK_TRY(check_quantized(ctx, "value", values));
  const uint8_t sequence_dim = is_seq_at_dim_2 ? 2 : 1;
  SdpaCall call{queries, keys, values, mask, &out, 0, 0, is_causal, sequence_dim};
  WICK_TRY(complete(ctx, call, start, scale));
  return plan(ctx, call);
}

Status sdpa_with_kv_cache(Context& ctx, const Tensor& query, const Tensor& key, const Tensor& value,
                          Tensor& key_cache, Tensor& value_cache, int64_t start, int64_t length,
                          const Tensor* mask, double /*dropout*/, bool is_causal, std::optional<double> scale,
                          Tensor& out) {
  WICK_TRY(check_cache_update(ctx, key, key_cache, start));
  WICK_TRY(check_cache_update(ctx, value, value_cache, start));
  WICK_TRY(check_positions(ctx, start, length, key_cache.size(1)));
  SdpaCall call{{&query}, {&key_cache}, {&value_cache}, mask, &out, 0, 0, is_causal, 1};
  WICK_TRY(complete(ctx, call, start, scale));
  const Attention attention = reserve(ctx, call);
  // The whole call would not fit the closure.
  return ctx.then([&query, &key, &value, &key_cache, &value_cache, &out, mask, attention, factor = call.scale,
                   first = static_cast<int32_t>(start), is_causal](Context& run) {
    update_cache(key, key_cache, first);
    update_cache(value, value_cache, first);
    const SdpaCall whole{{&query}, {&key_cache}, {&value_cache}, mask, &out, factor, first, is_causal, 1};
    attention.run(run, whole.in_full());
  });
}

}  // namespace
}  // namespace wick::llm

namespace wick::ops {

extern constexpr Op kCustomSdpaOut = op<llm::custom_sdpa>("llama::custom_sdpa.out");
extern constexpr Op kCustomQuantizedSdpaOut =
    op<llm::custom_quantized_sdpa>("llama::custom_quantized_sdpa.out");
extern constexpr Op kSdpaWithKvCacheOut =
    op<llm::sdpa_with_kv_cache>("llama::sdpa_with_kv_cache.out", kUpdates);

}  // namespace wick::ops
