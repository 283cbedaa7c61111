// Reducing consecutive stretches of one dimension, given by their lengths or by their offsets.
#include <cmath>
#include <string_view>

#include "kernels/reduction/folds.h"
#include "kernels/reduction/lanes.h"

namespace wick::ops {
namespace {

struct Segments {
  const Tensor* data;
  const Tensor* limits;  // Its last dimension goes with the one that is cut.
  bool are_offsets;
  bool must_cover;
  Tensor* out;
  double initial = 0;
  double (*combine)(double, double) = nullptr;
  bool divides = false;
  bool is_undefined_when_empty = false;

  Status operator()(Context& ctx) const {
    const Around from(*data, limits->rank() - 1);
    const Around to(*out, limits->rank() - 1);
    const auto size = static_cast<int64_t>(from.size);
    size_t next = 0;
    const auto next_limit = [&] { return load_one<int64_t>(skip(row_of(*limits), next++)); };
    for (size_t outer = 0; outer < from.outer; ++outer) {
      int64_t begin = are_offsets ? next_limit() : 0;
      for (size_t segment = 0; segment < to.size; ++segment) {
        const int64_t end = wrapping_add(next_limit(), are_offsets ? 0 : begin);
        WICK_CHECK(ctx, begin >= 0 && begin <= end && end <= size, InvalidArgument,
                   "segment {} runs from {} to {}, but there are {} elements", segment, begin, end, size);
        const size_t first = (outer * from.size + static_cast<size_t>(begin)) * from.inner;
        reduce(first, static_cast<size_t>(end - begin), from.inner, (outer * to.size + segment) * to.inner);
        begin = end;
      }
      WICK_CHECK(ctx, !must_cover || begin == size, InvalidArgument,
                 "the lengths add up to {}, but there are {} elements", begin, size);
    }
    return Status::Ok;
  }

  void reduce(size_t first, size_t rows, size_t width, size_t target) const {
    double totals[kBlockLength<double>];
    double row[kBlockLength<double>];
    for (size_t done = 0; done < width; done += kBlockLength<double>) {
      const size_t count = std::min(kBlockLength<double>, width - done);
      std::fill_n(totals, count, rows == 0 && is_undefined_when_empty ? NAN : initial);
      for (size_t i = 0; i < rows; ++i) {
        load(skip(row_of(*data), first + i * width + done), row, count);
        for (size_t k = 0; k < count; ++k) totals[k] = combine(totals[k], row[k]);
      }
      for (size_t k = 0; divides && rows > 0 && k < count; ++k) totals[k] /= static_cast<double>(rows);
      store(totals, skip(mutable_row_of(*out), target + done), count);
    }
  }

  Status choose_rule(Context& ctx, std::string_view name, std::optional<double> given) {
    const auto use = [&](auto rule) {
      initial = given.value_or(rule.template identity<double>());
      combine = decltype(rule)::template combine<double>;
      return Status::Ok;
    };
    divides = name == "mean";
    is_undefined_when_empty = divides && !given;
    if (name == "sum" || divides) return use(Sum());
    if (name == "prod") return use(Product());
    if (name == "max" || name == "amax") return use(Max());
    if (name == "min" || name == "amin") return use(Min());
    return WICK_FAIL(ctx, Unsupported, "the reduction '{}' is unknown, expected sum, prod, mean, max or min",
                     name);
  }
};

Status segment_reduce(Context& ctx, const Tensor& data, std::string_view reduce, const Tensor* lengths,
                      const Tensor* indices, const Tensor* offsets, int64_t axis, bool unsafe,
                      std::optional<double> initial, Tensor& out) {
  WICK_TRY(check_floating(ctx, data.dtype()));
  WICK_CHECK(ctx, indices == nullptr && (lengths != nullptr || offsets != nullptr), Unsupported,
             "it needs lengths or offsets, and takes no indices");
  const bool are_offsets = offsets != nullptr;
  const Tensor& limits = are_offsets ? *offsets : *lengths;
  if (!is_integer(limits.dtype())) return unsupported_dtype(ctx, limits.dtype());
  int dim = 0;
  WICK_TRY(check_rank(ctx, "data", data, 1, kMaxRank));
  WICK_TRY(wrap_dim(ctx, axis, data.rank(), dim));
  Shape shape = data.shape();
  WICK_CHECK(
      ctx, limits.rank() == dim + 1 && std::equal(shape.begin(), shape.begin() + dim, limits.sizes().begin()),
      InvalidArgument, "segments of shape {} do not fit dimension {} of {}", limits.shape(), dim, shape);
  shape[dim] = limits.size(dim) - (are_offsets ? 1 : 0);
  WICK_TRY(set_output(ctx, out, data.dtype(), shape));
  Segments segments{&data, &limits, are_offsets, !are_offsets && !unsafe, &out};
  WICK_TRY(segments.choose_rule(ctx, reduce, initial));
  return limits.numel() > 0 ? ctx.then(segments) : Status::Ok;
}

}  // namespace

extern constexpr Op kSegmentReduceOut = op<segment_reduce>("aten::segment_reduce.out");

}  // namespace wick::ops
