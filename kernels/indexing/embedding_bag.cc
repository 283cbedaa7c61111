// The sum, mean or maximum of each of several lists of rows.
#include <algorithm>

#include "kernels/core/checks.h"
#include "kernels/core/compute.h"
#include "kernels/core/parallel.h"
#include "kernels/indexing/lookup.h"

namespace wick::ops {
namespace {

enum class Mode : uint8_t { Sum, Mean, Max };

template <class T>
class Bags {
 public:
  /// The last three serve the backward pass. `bag_of_index` may be empty.
  struct Outputs {
    Tensor *rows, *bag_of_index, *bag_size, *max_indices;
  };

  Bags(const Tensor& weight, Span<const int64_t> indices, Span<const int64_t> offsets, const Tensor* scales,
       int64_t padding, Mode mode, const Outputs& out)
      : weight_(weight),
        indices_(indices),
        offsets_(offsets),
        scales_(scales),
        padding_(padding),
        mode_(mode),
        out_(out) {}

  Status run(Context& ctx) const {
    for (size_t i = 0; i < offsets_.size(); ++i) {
      const int64_t lowest = i > 0 ? offsets_[i - 1] : 0;
      const auto highest = static_cast<int64_t>(i > 0 ? indices_.size() : 0);
      WICK_CHECK(ctx, offsets_[i] >= lowest && offsets_[i] <= highest, InvalidArgument,
                 "offset {} is {}, but must be from {} to {}", i, offsets_[i], lowest, highest);
    }
    for (const int64_t index : indices_)
      if (index < 0 || index >= weight_.size(0)) return index_error(ctx, index, 0, weight_.size(0));

    for (Tensor* extra : {out_.bag_of_index, out_.bag_size, out_.max_indices})
      if (extra->numel() > 0) fill(0, mutable_row_of(*extra), extra->numel());
    const auto bags = static_cast<size_t>(out_.rows->size(0));
    const size_t work =
        (indices_.size() / std::max<size_t>(bags, 1) + 1) * static_cast<size_t>(weight_.size(1));
    parallel_for(ctx, bags, work, [&](size_t begin, size_t end, size_t /*thread*/) {
      for (size_t bag = begin; bag < end; ++bag) reduce_bag(bag, ctx.fast_loops());
    });
    return Status::Ok;
  }

 private:
  static constexpr ptrdiff_t kWidth = kBlockBytes / sizeof(int64_t);

  void reduce_bag(size_t bag, const FastLoops* fast) const {
    const auto first = static_cast<ptrdiff_t>(offsets_[bag]);
    const auto last = static_cast<ptrdiff_t>(
        bag + 1 < offsets_.size() ? static_cast<size_t>(offsets_[bag + 1]) : indices_.size());
    const auto size = last - first - std::count(indices_.begin() + first, indices_.begin() + last, padding_);
    if (out_.bag_of_index->numel() > 0)
      fill(bag, mutable_row_of(*out_.bag_of_index, first), static_cast<size_t>(last - first));
    fill(size, mutable_row_of(*out_.bag_size, static_cast<ptrdiff_t>(bag)), 1);

    const auto columns = static_cast<ptrdiff_t>(weight_.size(1));
    for (ptrdiff_t column = 0; column < columns; column += kWidth) {
      const auto count = static_cast<size_t>(std::min(kWidth, columns - column));
      T result[kWidth] = {};
      T row[kWidth];
      int64_t winners[kWidth] = {};
      bool is_first = true;
      for (ptrdiff_t i = first; i < last; ++i) {
        const int64_t index = indices_.data()[i];
        if (index == padding_) continue;
        load(row_of(weight_, static_cast<ptrdiff_t>(index) * columns + column), row, count, fast);
        T scale = 1;
        if (scales_ != nullptr) load(row_of(*scales_, i), &scale, 1);
        if (mode_ != Mode::Max) {
          for (size_t k = 0; k < count; ++k) result[k] += scale * row[k];
          continue;
        }
        for (size_t k = 0; k < count; ++k) {
          if (!is_first && !(row[k] > result[k])) continue;
          result[k] = row[k];
          winners[k] = index;
        }
        is_first = false;
      }
      if (mode_ == Mode::Mean && size > 0)
        for (size_t k = 0; k < count; ++k) result[k] /= static_cast<T>(size);
      const ptrdiff_t place = static_cast<ptrdiff_t>(bag) * columns + column;
      store(result, mutable_row_of(*out_.rows, place), count, fast);
      if (mode_ == Mode::Max) store(winners, mutable_row_of(*out_.max_indices, place), count);
    }
  }

  const Tensor& weight_;
  Span<const int64_t> indices_, offsets_;
  const Tensor* scales_;
  int64_t padding_;
  Mode mode_;
  Outputs out_;
};

// PyTorch gives an output that only the backward pass reads one of two shapes, depending on its code path.
Status set_extra_output(Context& ctx, Tensor& out, const Shape& usual, const Shape& other) {
  WICK_TRY(check_index_dtype(ctx, "an output", out));
  const bool is_other = out.bounds() == other && (!out.is_dynamic() || other.numel() == 0);
  return ctx.resize(out, is_other ? other : usual);
}

Status embedding_bag(Context& ctx, const Tensor& weight, const Tensor& indices, const Tensor& offsets,
                     bool /*scale_grad_by_freq*/, int64_t mode_number, bool /*sparse*/, const Tensor* scales,
                     bool include_last_offset, int64_t padding, Tensor& rows, Tensor& bag_of_index,
                     Tensor& bag_size, Tensor& max_indices) {
  WICK_TRY(check_rank(ctx, "weight", weight, 2, 2));
  WICK_TRY(check_rank(ctx, "indices", indices, 1, 1));
  WICK_TRY(check_rank(ctx, "offsets", offsets, 1, 1));
  WICK_TRY(check_index_dtype(ctx, "indices", indices));
  WICK_TRY(check_index_dtype(ctx, "offsets", offsets));
  WICK_CHECK(ctx, mode_number >= 0 && mode_number <= 2, Unsupported, "the mode {} is unknown", mode_number);
  const auto mode = static_cast<Mode>(mode_number);
  if (scales != nullptr) {
    WICK_CHECK(ctx, mode == Mode::Sum, Unsupported, "only the mode 'sum' takes per_sample_weights");
    WICK_TRY(check_dtype(ctx, "per_sample_weights", *scales, weight.dtype()));
    WICK_TRY(check_shape(ctx, "per_sample_weights", *scales, indices.shape()));
  }
  const int64_t bags = offsets.size(0) - (include_last_offset ? 1 : 0);
  WICK_CHECK(ctx, bags >= 0, InvalidArgument, "include_last_offset needs at least one offset");
  WICK_TRY(set_output(ctx, rows, weight.dtype(), {bags, weight.size(1)}));
  WICK_TRY(set_extra_output(ctx, bag_of_index, indices.shape(), {0}));
  WICK_TRY(set_extra_output(ctx, bag_size, {bags}, offsets.shape()));
  WICK_TRY(mode == Mode::Max ? set_extra_output(ctx, max_indices, rows.shape(), rows.shape())
                             : set_extra_output(ctx, max_indices, {bags}, offsets.shape()));

  const InputAs<int64_t> index_list(ctx, indices);
  const InputAs<int64_t> offset_list(ctx, offsets);
  return dispatch<float, double>(ctx, weight.dtype(), [&](auto zero) {
    using Reducer = Bags<decltype(zero)>;
    const typename Reducer::Outputs out{&rows, &bag_of_index, &bag_size, &max_indices};
    return ctx.then([&weight, index_list, offset_list, scales, padding, mode, out](Context& run) {
      return Reducer(weight, {index_list.read(run), index_list.tensor().numel()},
                     {offset_list.read(run), offset_list.tensor().numel()}, scales, padding, mode, out)
          .run(run);
    });
  });
}

}  // namespace

extern constexpr Op kEmbeddingBagOut = op<embedding_bag>("aten::_embedding_bag.out");
extern constexpr Op kEmbeddingBagForwardOnlyOut = op<embedding_bag>("aten::_embedding_bag_forward_only.out");

}  // namespace wick::ops
