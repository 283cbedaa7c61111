#include "kernels/llm/attention.h"

#include <algorithm>
#include <cmath>

#include "kernels/core/compute.h"
#include "kernels/core/parallel.h"
#include "kernels/linear/block_size.h"
#include "kernels/reduction/fast_rows.h"

namespace wick::llm {
namespace {

using linear::as_offset;
using linear::divide_up;
using linear::has_small_blocks;
using linear::Matrix;

size_t most_rows(const Context& ctx) { return has_small_blocks(ctx) ? 4 : 96; }
size_t most_keys(const Context& ctx) { return has_small_blocks(ctx) ? 16 : 256; }

float softmax_step(float* scores, size_t count, float& top) {
  for (size_t i = 0; i < count; ++i) top = std::max(top, scores[i]);
  const float shift = top == -INFINITY ? 0 : top;
  float sum = 0;
  for (size_t i = 0; i < count; ++i) sum += scores[i] = std::exp(scores[i] - shift);
  return sum;
}

void multiply(float* values, size_t count, float factor) {
  for (size_t i = 0; i < count; ++i) values[i] *= factor;
}

/// A row is one query vector. The heads that share a key head are adjacent rows, so each key is read once for
/// all of them.
struct Tiling {
  Tiling(const Context& ctx, const AttentionCall& call)
      : group(call.heads(call.query) / call.heads(call.key)),
        all_rows(call.length(call.query) * group),
        rows(std::min(all_rows, most_rows(ctx))),
        keys(std::clamp<size_t>(call.length(call.key), 1, most_keys(ctx))),
        converted_keys(call.key.tensor->dtype() != DType::Float32 ? keys : 0),
        head_dim(call.head_dim()) {}

  /// Those of one Tile.
  size_t floats() const {
    return linear::round_up((2 * rows + converted_keys) * head_dim + rows * (keys + 2) + keys,
                            kAlignment / sizeof(float));
  }

  size_t group, all_rows, rows, keys, converted_keys, head_dim;
};

/// Some rows of one key head, on their way through its keys.
class Tile {
 public:
  Tile(const Context& ctx, const AttentionCall& call, const Tiling& tiling, size_t index, float* scratch)
      : ctx_(ctx), call_(call), tiling_(tiling), width_(tiling.head_dim) {
    const size_t tiles = divide_up(tiling.all_rows, tiling.rows);
    batch_ = index / tiles / call.heads(call.key);
    key_head_ = index / tiles % call.heads(call.key);
    first_row_ = index % tiles * tiling.rows;
    rows_ = std::min(tiling.rows, tiling.all_rows - first_row_);
    queries_ = scratch;
    sums_ = queries_ + tiling.rows * width_;
    converted_ = sums_ + tiling.rows * width_;
    scores_ = converted_ + tiling.converted_keys * width_;
    mask_ = scores_ + tiling.rows * tiling.keys;
    tops_ = mask_ + tiling.keys;
    totals_ = tops_ + tiling.rows;
  }

  void run(const linear::Gemm& gemm, size_t thread) const {
    for (size_t row = 0; row < rows_; ++row)
      read_vector(call_.query, query_index(row), queries_ + row * width_);
    multiply(queries_, rows_ * width_, call_.scale);
    std::fill_n(sums_, rows_ * width_, 0.0F);
    std::fill_n(tops_, rows_, -INFINITY);
    std::fill_n(totals_, rows_, 0.0F);

    const Matrix queries{DType::Float32, queries_, as_offset(width_), 1};
    const Matrix sums{DType::Float32, sums_, as_offset(width_), 1};
    const size_t end = visible_keys(rows_ - 1);
    for (size_t first = 0; first < end; first += tiling_.keys) {
      const size_t count = std::min(tiling_.keys, end - first);
      const Matrix keys = read_block(call_.key, first, count).transposed();
      gemm.run_here(ctx_, {{rows_, count, width_, queries, keys, {}, scores_, as_offset(count)}}, thread);
      for (size_t row = 0; row < rows_; ++row) weigh(row, first, count);
      const Matrix weights{DType::Float32, scores_, as_offset(count), 1};
      const Matrix values = read_block(call_.value, first, count);
      gemm.run_here(ctx_, {{rows_, width_, count, weights, values, sums, sums_, as_offset(width_)}}, thread);
    }

    for (size_t row = 0; row < rows_; ++row) {
      // As in PyTorch, a row that sees no key gives zeros.
      multiply(sums_ + row * width_, width_, totals_[row] == 0 ? 0 : 1 / totals_[row]);
      store(sums_ + row * width_, mutable_row_of(*call_.out, as_offset(query_index(row) * width_)), width_,
            ctx_.fast_loops());
    }
  }

 private:
  size_t position(size_t row) const { return (first_row_ + row) / tiling_.group; }

  size_t visible_keys(size_t row) const {
    if (call_.mask != nullptr) return call_.length(call_.key);
    return static_cast<size_t>(call_.start) +
           (call_.is_causal ? position(row) + 1 : call_.length(call_.query));
  }

  /// Counts vectors from the start of a tensor.
  size_t vector_index(const Vectors& of, size_t head, size_t at) const {
    return call_.sequence_dim == 1 ? (batch_ * call_.length(of) + at) * call_.heads(of) + head
                                   : (batch_ * call_.heads(of) + head) * call_.length(of) + at;
  }
  size_t query_index(size_t row) const {
    return vector_index(call_.query, key_head_ * tiling_.group + (first_row_ + row) % tiling_.group,
                        position(row));
  }

  void read_vector(const Vectors& of, size_t index, float* to) const {
    if (of.scales == nullptr)
      return load(row_of(*of.tensor, as_offset(index * width_)), to, width_, ctx_.fast_loops());
    const float zero_point = of.zero_points->data<int8_t>()[index];
    const float scale = of.scales->data<float>()[index];
    if (ctx_.fast_loops() != nullptr && ctx_.fast_loops()->rows != nullptr)
      return ctx_.fast_loops()->rows->dequantize(of.tensor->data<uint8_t>() + index * width_, true,
                                                 zero_point, scale, to, width_);
    const int8_t* from = of.tensor->data<int8_t>() + index * width_;
    for (size_t i = 0; i < width_; ++i) to[i] = (static_cast<float>(from[i]) - zero_point) * scale;
  }

  /// Keys or values as the rows of a matrix, which lasts until the next call.
  Matrix read_block(const Vectors& of, size_t first, size_t count) const {
    const size_t index = vector_index(of, key_head_, first);
    const size_t step = call_.sequence_dim == 1 ? call_.heads(of) : 1;
    if (of.tensor->dtype() == DType::Float32)
      return {DType::Float32, of.tensor->data<float>() + index * width_, as_offset(step * width_), 1};
    for (size_t i = 0; i < count; ++i) read_vector(of, index + i * step, converted_ + i * width_);
    return {DType::Float32, converted_, as_offset(width_), 1};
  }

  /// Turns a row's scores for a block of keys into weights. If they hold a new top, what the earlier blocks
  /// gave is scaled down to match.
  void weigh(size_t row, size_t first, size_t count) const {
    float* scores = scores_ + row * count;
    if (call_.mask != nullptr) {
      load(row_of(*call_.mask, as_offset(position(row) * call_.length(call_.key) + first)), mask_, count,
           ctx_.fast_loops());
      for (size_t i = 0; i < count; ++i) scores[i] += mask_[i];
    }
    const size_t visible = std::clamp(visible_keys(row), first, first + count) - first;
    std::fill(scores + visible, scores + count, 0.0F);

    const FastMatmul* fast = linear::fast_matmul(ctx_);
    const float old_top = tops_[row];
    const float total = (fast != nullptr ? fast->softmax_step : softmax_step)(scores, visible, tops_[row]);
    if (first > 0 && tops_[row] != old_top) {
      const float factor = std::exp(old_top - tops_[row]);
      multiply(sums_ + row * width_, width_, factor);
      totals_[row] *= factor;
    }
    totals_[row] += total;
  }

  const Context& ctx_;
  const AttentionCall& call_;
  const Tiling& tiling_;
  size_t width_, batch_, key_head_, first_row_, rows_;
  float *queries_, *sums_, *converted_, *scores_, *mask_, *tops_, *totals_;
};

size_t widest_side(const Tiling& tiling) { return std::max(tiling.keys, tiling.head_dim); }

}  // namespace

Attention::Attention(Context& ctx, const AttentionCall& call)
    : gemm_(ctx, DType::Float32, widest_side(Tiling(ctx, call)), widest_side(Tiling(ctx, call)),
            {false, false}),
      scratch_(
          ctx.reserve<float>(call.out->numel() > 0 ? Tiling(ctx, call).floats() : 0, ctx.thread_count())) {}

void Attention::run(const Context& ctx, const AttentionCall& call) const {
  if (call.out->numel() == 0) return;
  const Tiling tiling(ctx, call);
  const size_t tiles = static_cast<size_t>(call.query.tensor->size(0)) * call.heads(call.key) *
                       divide_up(tiling.all_rows, tiling.rows);
  const size_t keys = call.mask != nullptr ? call.length(call.key)
                                           : static_cast<size_t>(call.start) + call.length(call.query);
  const size_t work =
      std::min(keys, kWorkPerTask) * std::min(tiling.head_dim * divide_up(tiling.rows, 4), kWorkPerTask);
  parallel_for(ctx, tiles, work, [&](size_t begin, size_t end, size_t thread) {
    for (size_t i = begin; i < end; ++i)
      Tile(ctx, call, tiling, i, ctx[scratch_] + thread * tiling.floats()).run(gemm_, thread);
  });
}

}  // namespace wick::llm
