#include "kernels/llm/attention.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "kernels/core/compute.h"
#include "kernels/core/fast_matmul.h"
#include "kernels/core/parallel.h"
#include "kernels/dot/gemm.h"
#include "kernels/reduction/fast_rows.h"

namespace wick::llm {
namespace {

using dot::Matrix;

size_t most_rows(const Context& ctx) { return has_small_blocks(ctx) ? 4 : 200; }
size_t most_keys(const Context& ctx) { return has_small_blocks(ctx) ? 16 : 256; }

float softmax_step(float* scores, const float* mask, size_t count, float& top) {
  for (size_t i = 0; i < count && mask != nullptr; ++i)
    scores[i] = mask[i] == -INFINITY ? mask[i] : scores[i] + mask[i];
  for (size_t i = 0; i < count; ++i) top = std::max(top, scores[i]);
  const float shift = top == -INFINITY ? 0 : top;
  float sum = 0;
  for (size_t i = 0; i < count; ++i) sum += scores[i] = std::exp(scores[i] - shift);
  return sum;
}

void multiply(float* values, size_t count, float factor) {
  for (size_t i = 0; i < count; ++i) values[i] *= factor;
}

// False for negative positions too, whose differences could overflow. It has no branch, and so vectorizes.
bool has_rising_positions(const AttentionCall& call) {
  const Tensor* positions = call.key_positions.tensor;
  if (positions == nullptr || positions->numel() < 2) return true;
  const auto* at = positions->data<uint64_t>();
  uint64_t signs = at[0];
  for (size_t i = 1, count = positions->numel(); i < count; ++i) signs |= at[i] | (at[i] - at[i - 1]);
  return signs >> 63 == 0;
}

// For an estimate of the work. The last query stands for all.
size_t keys_in_use(const AttentionCall& call) {
  const Tensor* keys = call.key_positions.tensor;
  const Tensor* queries = call.query_positions.tensor;
  if (keys == nullptr || keys->numel() < 2) return call.keys;
  const int64_t* first = keys->data<int64_t>();
  return static_cast<size_t>(
      std::upper_bound(first, first + call.keys, queries->data<int64_t>()[queries->numel() - 1]) - first);
}

/// A row is one query vector. The heads that share a key head are adjacent rows, so each key is read once for
/// all of them.
struct Tiling {
  Tiling(const Context& ctx, const AttentionCall& call)
      : group(call.heads / call.key_heads),
        all_rows(call.queries * group),
        rows(rows_of_a_tile(ctx, all_rows, call.batches * call.key_heads)),
        keys(std::clamp<size_t>(call.keys, 1, most_keys(ctx))),
        converted_keys(call.key.tensor->dtype() != DType::Float32 ? keys : 0),
        width(std::max(call.width, call.value_width)) {}

  // Each tile packs the keys and values anew, so there are few, but as many for each thread.
  static size_t rows_of_a_tile(const Context& ctx, size_t rows, size_t heads) {
    const size_t tiles = divide_up(rows, most_rows(ctx));
    const bool is_uneven =
        heads * tiles % ctx.thread_count() != 0 && rows > 2 * dot::kThinRows * ctx.thread_count();
    if (rows == 0) return 1;
    return divide_up(rows, is_uneven ? round_up(tiles, ctx.thread_count()) : tiles);
  }

  /// Those of one Tile.
  size_t floats() const {
    return round_up((2 * rows + converted_keys) * width + rows * (keys + 2) + keys,
                    kAlignment / sizeof(float));
  }

  size_t group, all_rows, rows, keys, converted_keys, width;
};

/// Some rows of one key head, on their way through its keys.
class Tile {
 public:
  Tile(const Context& ctx, const AttentionCall& call, const Tiling& tiling, bool positions_rise, size_t index,
       float* scratch)
      : ctx_(ctx), call_(call), tiling_(tiling), positions_rise_(positions_rise) {
    const size_t tiles = divide_up(tiling.all_rows, tiling.rows);
    batch_ = index / tiles / call.key_heads;
    key_head_ = index / tiles % call.key_heads;
    first_row_ = index % tiles * tiling.rows;
    rows_ = std::min(tiling.rows, tiling.all_rows - first_row_);
    queries_ = scratch;
    sums_ = queries_ + tiling.rows * tiling.width;
    converted_ = sums_ + tiling.rows * tiling.width;
    scores_ = converted_ + tiling.converted_keys * tiling.width;
    mask_ = scores_ + tiling.rows * tiling.keys;
    tops_ = mask_ + tiling.keys;
    totals_ = tops_ + tiling.rows;
  }

  void run(const dot::Gemm& gemm, size_t thread) const {
    const size_t width = call_.width;
    const size_t value_width = call_.value_width;
    for (size_t row = 0; row < rows_; ++row)
      read(call_.query, place_of_row(call_.query.places, row), width, queries_ + row * width);
    multiply(queries_, rows_ * width, call_.scale);
    std::fill_n(sums_, rows_ * value_width, 0.0F);
    std::fill_n(tops_, rows_, -INFINITY);
    std::fill_n(totals_, rows_, 0.0F);

    const Matrix queries{DType::Float32, queries_, as_offset(width), 1};
    const Matrix sums{DType::Float32, sums_, as_offset(value_width), 1};
    const size_t end = keys_that_count();
    for (size_t first = 0; first < end; first += tiling_.keys) {
      const size_t count = std::min(tiling_.keys, end - first);
      const Matrix keys = read_block(call_.key, first, count, width).transposed();
      gemm.run_here(ctx_, {{rows_, count, width, queries, keys, {}, scores_, as_offset(count)}}, thread);
      for (size_t row = 0; row < rows_; ++row) weigh(row, first, count);
      const Matrix weights{DType::Float32, scores_, as_offset(count), 1};
      const Matrix values = read_block(call_.value, first, count, value_width);
      gemm.run_here(ctx_, {{rows_, value_width, count, weights, values, sums, sums_, as_offset(value_width)}},
                    thread);
    }

    const Places& out = call_.out_places;
    for (size_t row = 0; row < rows_; ++row) {
      float* result = sums_ + row * value_width;
      if (totals_[row] == 0 && call_.empty_row == EmptyRow::Mean) weigh_evenly(row);
      const float if_empty = call_.empty_row == EmptyRow::Zero ? 0 : NAN;
      multiply(result, value_width, totals_[row] == 0 ? if_empty : 1 / totals_[row]);
      store(result,
            mutable_row_of(*call_.out, as_offset(place_of_row(out, row)), as_offset(out.element_step)),
            value_width, ctx_.fast_loops());
    }
  }

 private:
  size_t position(size_t row) const { return (first_row_ + row) / tiling_.group; }
  size_t place_of_row(const Places& places, size_t row) const {
    return places.of(batch_, key_head_ * tiling_.group + (first_row_ + row) % tiling_.group, position(row));
  }

  bool is_ahead(size_t key, size_t row) const {
    const Vectors& keys = call_.key_positions;
    const Vectors& queries = call_.query_positions;
    return keys.tensor->data<int64_t>()[key * keys.places.element_step] >
           queries.tensor->data<int64_t>()[place_of_row(queries.places, row)];
  }

  /// No key from this one on is seen.
  size_t visible_keys(size_t row) const {
    size_t end = call_.keys - call_.hidden_keys + std::min(call_.hidden_keys, position(row));
    if (call_.key_positions.tensor == nullptr || !positions_rise_) return end;
    for (size_t seen = 0; seen < end;) {
      const size_t middle = seen + (end - seen) / 2;
      is_ahead(middle, row) ? end = middle : seen = middle + 1;
    }
    return end;
  }

  /// A mask that is causal, or hides the unused part of a cache, makes the last keys count for no row.
  size_t keys_that_count() const {
    const Vectors& mask = call_.mask;
    const bool has_floats = mask.tensor != nullptr && mask.tensor->dtype() == DType::Float32;
    size_t most = 0;
    for (size_t row = rows_; row-- > 0 && most < call_.keys;) {
      const float* elements =
          has_floats ? mask.tensor->data<float>() + place_of_row(mask.places, row) : nullptr;
      size_t count = visible_keys(row);
      while (has_floats && count > most && elements[(count - 1) * mask.places.element_step] == -INFINITY)
        --count;
      most = std::max(most, count);
    }
    return most;
  }

  void read(const Vectors& of, size_t place, size_t count, float* to) const {
    if (of.scales == nullptr) {
      return load(row_of(*of.tensor, as_offset(place), as_offset(of.places.element_step)), to, count,
                  ctx_.fast_loops());
    }
    const size_t index = place / count;
    const float zero_point = of.zero_points->data<int8_t>()[index];
    const float scale = of.scales->data<float>()[index];
    if (ctx_.fast_loops() != nullptr && ctx_.fast_loops()->rows != nullptr)
      return ctx_.fast_loops()->rows->dequantize(of.tensor->data<uint8_t>() + place, true, zero_point, scale,
                                                 to, count);
    const int8_t* from = of.tensor->data<int8_t>() + place;
    for (size_t i = 0; i < count; ++i) to[i] = (static_cast<float>(from[i]) - zero_point) * scale;
  }

  /// Keys or values as the rows of a matrix, which lasts until the next call.
  Matrix read_block(const Vectors& of, size_t first, size_t count, size_t width) const {
    const Places& places = of.places;
    if (of.tensor->dtype() == DType::Float32) {
      return {DType::Float32, of.tensor->data<float>() + places.of(batch_, key_head_, first),
              as_offset(places.position_step), as_offset(places.element_step)};
    }
    for (size_t i = 0; i < count; ++i)
      read(of, places.of(batch_, key_head_, first + i), width, converted_ + i * width);
    return {DType::Float32, converted_, as_offset(width), 1};
  }

  // The queries have been used by then, so their room is free.
  void weigh_evenly(size_t row) const {
    float* sum = sums_ + row * call_.value_width;
    for (size_t key = 0; key < call_.keys; ++key) {
      read(call_.value, call_.value.places.of(batch_, key_head_, key), call_.value_width, queries_);
      std::transform(sum, sum + call_.value_width, queries_, sum, std::plus<>());
    }
    totals_[row] = static_cast<float>(call_.keys);
  }

  /// Null without a mask. It lasts until the next call.
  const float* read_mask(size_t row, size_t first, size_t count) const {
    const Vectors& mask = call_.mask;
    if (mask.tensor == nullptr && positions_rise_) return nullptr;
    const size_t place = place_of_row(mask.places, row) + first * mask.places.element_step;
    if (mask.tensor == nullptr) {
      std::fill_n(mask_, count, 0.0F);
    } else if (positions_rise_ && mask.tensor->dtype() == DType::Float32 && mask.places.element_step == 1) {
      return mask.tensor->data<float>() + place;
    } else {
      read(mask, place, count, mask_);
    }
    for (size_t i = 0; i < count && !positions_rise_; ++i) {
      if (is_ahead(first + i, row)) mask_[i] = -INFINITY;
    }
    return mask_;
  }

  /// Turns a row's scores for a block of keys into weights. If they hold a new top, what the earlier blocks
  /// gave is scaled down to match.
  void weigh(size_t row, size_t first, size_t count) const {
    float* scores = scores_ + row * count;
    const size_t visible = std::clamp(visible_keys(row), first, first + count) - first;
    std::fill(scores + visible, scores + count, 0.0F);

    const FastMatmul* fast = fast_matmul(ctx_);
    const SoftmaxStep step = fast != nullptr ? fast->softmax_step : softmax_step;
    const float old_top = tops_[row];
    const float total = step(scores, read_mask(row, first, count), visible, tops_[row]);
    if (first > 0 && tops_[row] != old_top) {
      const float factor = std::exp(old_top - tops_[row]);
      multiply(sums_ + row * call_.value_width, call_.value_width, factor);
      totals_[row] *= factor;
    }
    totals_[row] += total;
  }

  const Context& ctx_;
  const AttentionCall& call_;
  const Tiling& tiling_;
  bool positions_rise_;
  size_t batch_, key_head_, first_row_, rows_;
  float *queries_, *sums_, *converted_, *scores_, *mask_, *tops_, *totals_;
};

size_t widest_side(const Tiling& tiling) { return std::max(tiling.keys, tiling.width); }

}  // namespace

Attention::Attention(Context& ctx, const AttentionCall& call)
    : gemm_(ctx, DType::Float32, widest_side(Tiling(ctx, call)), widest_side(Tiling(ctx, call)),
            {false, false}),
      scratch_(
          ctx.reserve<float>(call.out->numel() > 0 ? Tiling(ctx, call).floats() : 0, ctx.thread_count())) {}

void Attention::run(const Context& ctx, const AttentionCall& call) const {
  if (call.out->numel() == 0) return;
  const Tiling tiling(ctx, call);
  const size_t tiles = call.batches * call.key_heads * divide_up(tiling.all_rows, tiling.rows);
  const bool positions_rise = has_rising_positions(call);
  const size_t keys = positions_rise ? keys_in_use(call) : call.keys;
  const size_t work = std::clamp<size_t>(keys, 1, kWorkPerTask) *
                      std::min(tiling.width * divide_up(tiling.rows, 4), kWorkPerTask);
  parallel_for(ctx, tiles, work, [&](size_t begin, size_t end, size_t thread) {
    for (size_t i = begin; i < end; ++i)
      Tile(ctx, call, tiling, positions_rise, i, ctx[scratch_] + thread * tiling.floats()).run(gemm_, thread);
  });
}

}  // namespace wick::llm
