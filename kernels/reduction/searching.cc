// Looking values up among others. Both sides are first cast to their common dtype.
#include <algorithm>
#include <string_view>

#include "kernels/core/elementwise.h"
#include "kernels/core/parallel.h"
#include "kernels/reduction/keys.h"

namespace wick::ops {
namespace {

constexpr size_t kBlock = kBlockLength<Key>;
constexpr size_t kWorkPerSearch = 32;

Shape shape_of(const Operand& operand) {
  return operand.tensor() != nullptr ? operand.tensor()->shape() : Shape();
}

size_t count_of(const Operand& operand) { return static_cast<size_t>(shape_of(operand).numel()); }

Status common_dtype(Context& ctx, const Operand& a, const Operand& b, DType& dtype) {
  Promotion promotion;
  for (const Operand* operand : {&a, &b}) {
    if (operand->tensor() == nullptr) {
      promotion.add(operand->scalar());
    } else {
      WICK_TRY(check_sortable(ctx, operand->tensor()->dtype()));
      promotion.add(*operand->tensor());
    }
  }
  dtype = promotion.result();
  return Status::Ok;
}

void load_keys_as(DType dtype, const Operand& operand, size_t first, Key* keys, size_t count) {
  alignas(Key) uint8_t block[kBlock * sizeof(Key)];
  for (size_t done = 0; done < count; done += kBlock) {
    const size_t n = std::min(kBlock, count - done);
    if (operand.tensor() != nullptr) {
      convert(skip(row_of(*operand.tensor()), first + done), {dtype, block}, n);
    } else {
      fill(operand.scalar(), {dtype, block}, n);
    }
    load_keys({dtype, block}, keys + done, n);
  }
}

// Stores `answer(key, index)` for each of the values.
template <class Answer>
void answer_each(const Context& ctx, DType dtype, const Operand& values, Tensor& out, const Answer& answer) {
  parallel_for(ctx, out.numel(), kWorkPerSearch, [&](size_t begin, size_t end, size_t /*thread*/) {
    Key block[kBlock];
    for (; begin < end; begin += kBlock) {
      const size_t count = std::min(kBlock, end - begin);
      load_keys_as(dtype, values, begin, block, count);
      for (size_t i = 0; i < count; ++i) block[i] = answer(block[i], begin + i);
      store(block, skip(mutable_row_of(out), begin), count);
    }
  });
}

struct Search {
  const Tensor* sequence;
  const Tensor* sorter;  // May be null.
  Operand values;
  Tensor* out;
  bool right;
  DType dtype = DType::Bool;
  Context::ScratchArray<Key> keys = {};

  Status operator()(Context& ctx) const {
    const auto length = static_cast<size_t>(sequence->size(sequence->rank() - 1));
    const int64_t* order = sorter != nullptr ? sorter->data<int64_t>() : nullptr;
    for (size_t i = 0; order != nullptr && i < sorter->numel(); ++i) {
      WICK_CHECK(ctx, order[i] >= 0 && order[i] < static_cast<int64_t>(length), InvalidArgument,
                 "sorter has the index {}, but the sequence has {} elements", order[i], length);
    }
    load_keys_as(dtype, *sequence, 0, ctx[keys], sequence->numel());
    const size_t per_row = sequence->rank() > 1 ? static_cast<size_t>(out->size(out->rank() - 1)) : SIZE_MAX;
    answer_each(ctx, dtype, values, *out, [&](Key key, size_t index) {
      const size_t row = index / per_row * length;
      size_t low = 0;
      for (size_t high = length; low < high;) {
        const size_t middle = low + (high - low) / 2;
        const Key bound =
            ctx[keys][row + (order != nullptr ? static_cast<size_t>(order[row + middle]) : middle)];
        // As in PyTorch, a NaN on either side sends the search to the right.
        if (bound < key || (right && bound == key) || is_nan_key(bound, dtype)) {
          low = middle + 1;
        } else {
          high = middle;
        }
      }
      return low;
    });
    return Status::Ok;
  }
};

Status search(Context& ctx, Search job, bool out_int32) {
  const Shape sequence = job.sequence->shape();
  const Shape shape = shape_of(job.values);
  WICK_TRY(check_rank(ctx, "the sequence", *job.sequence, 1, kMaxRank));
  WICK_CHECK(ctx,
             sequence.rank() == 1 || (sequence.rank() == shape.rank() &&
                                      std::equal(shape.begin(), shape.end() - 1, sequence.begin())),
             InvalidArgument, "the sequence has shape {} and the values {}; only their last sizes may differ",
             sequence, shape);
  if (job.sorter != nullptr) {
    WICK_TRY(check_dtype(ctx, "sorter", *job.sorter, DType::Int64));
    WICK_TRY(check_shape(ctx, "sorter", *job.sorter, sequence));
  }
  WICK_TRY(common_dtype(ctx, *job.sequence, job.values, job.dtype));
  WICK_TRY(set_output(ctx, *job.out, out_int32 ? DType::Int32 : DType::Int64, shape));
  job.keys = ctx.reserve<Key>(job.sequence->numel());
  return ctx.then(job);
}

template <class Values>
Status searchsorted(Context& ctx, const Tensor& sequence, Values values, bool out_int32, bool right,
                    std::optional<std::string_view> side, const Tensor* sorter, Tensor& out) {
  WICK_CHECK(ctx, !side || side == "right" || (side == "left" && !right), InvalidArgument,
             "side is '{}' and right is {}; side must be 'right', or 'left' with right false", *side, right);
  return search(ctx, {&sequence, sorter, values, &out, right || side == "right"}, out_int32);
}

template <class Values>
Status bucketize(Context& ctx, Values values, const Tensor& boundaries, bool out_int32, bool right,
                 Tensor& out) {
  WICK_TRY(check_rank(ctx, "boundaries", boundaries, 1, 1));
  return search(ctx, {&boundaries, nullptr, values, &out, right}, out_int32);
}

Status look_up(Context& ctx, const Operand& values, const Operand& set, bool invert, Tensor& out) {
  DType dtype = DType::Bool;
  WICK_TRY(common_dtype(ctx, values, set, dtype));
  WICK_TRY(set_output(ctx, out, DType::Bool, shape_of(values)));
  return ctx.then([values, set, dtype, invert, keys = ctx.reserve<Key>(count_of(set)), &out](Context& run) {
    Key* begin = run[keys];
    Key* end = begin + count_of(set);
    load_keys_as(dtype, set, 0, begin, count_of(set));
    std::sort(begin, end);
    answer_each(run, dtype, values, out, [&](Key key, size_t /*index*/) {
      return (!is_nan_key(key, dtype) && std::binary_search(begin, end, key)) != invert;
    });
  });
}

template <class Values, class Set>
Status isin(Context& ctx, Values values, Set set, bool /*assume_unique*/, bool invert, Tensor& out) {
  return look_up(ctx, values, set, invert, out);
}

}  // namespace

extern constexpr Op kSearchsortedTensorOut = op<searchsorted<const Tensor&>>("aten::searchsorted.Tensor_out");
extern constexpr Op kSearchsortedScalarOut = op<searchsorted<Scalar>>("aten::searchsorted.Scalar_out");
extern constexpr Op kBucketizeTensorOut = op<bucketize<const Tensor&>>("aten::bucketize.Tensor_out");
extern constexpr Op kBucketizeScalarOut = op<bucketize<Scalar>>("aten::bucketize.Scalar_out");
extern constexpr Op kIsinTensorTensorOut =
    op<isin<const Tensor&, const Tensor&>>("aten::isin.Tensor_Tensor_out");
extern constexpr Op kIsinTensorScalarOut = op<isin<const Tensor&, Scalar>>("aten::isin.Tensor_Scalar_out");
extern constexpr Op kIsinScalarTensorOut = op<isin<Scalar, const Tensor&>>("aten::isin.Scalar_Tensor_out");

}  // namespace wick::ops
