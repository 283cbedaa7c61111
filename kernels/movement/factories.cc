// Operators that make a tensor from numbers. The dtype and the dim order are the output's.
#include <algorithm>
#include <cmath>

#include "kernels/core/checks.h"
#include "kernels/movement/generate.h"
#include "kernels/movement/region.h"

namespace wick::ops {
namespace {

using MemoryFormat = std::optional<int64_t>;

Status filled(Context& ctx, const Shape& shape, Scalar value, Tensor& out) {
  if (value.to_double() != 0) WICK_TRY(check_numeric(ctx, out.dtype()));
  WICK_TRY(ctx.resize(out, shape));
  return ctx.then([value, &out](Context& run) { fill_region(run, value, out, Region(out)); });
}

Status full(Context& ctx, IntList size, Scalar value, Tensor& out) {
  return filled(ctx, shape_from(size), value, out);
}

Status full_like(Context& ctx, const Tensor& self, Scalar value, MemoryFormat /*format*/, Tensor& out) {
  return filled(ctx, self.shape(), value, out);
}

Status fill_scalar(Context& ctx, const Tensor& self, Scalar value, Tensor& out) {
  WICK_TRY(check_dtype(ctx, "the output", out, self.dtype()));
  return filled(ctx, self.shape(), value, out);
}

Status scalar_tensor(Context& ctx, Scalar value, Tensor& out) { return filled(ctx, {}, value, out); }

// An "empty" tensor is zeros too, so that no result depends on what an arena held before.
template <int kValue, class... Unused>
struct Constant {
  static Status sized(Context& ctx, IntList size, Unused... /*unused*/, Tensor& out) {
    return full(ctx, size, kValue, out);
  }
  static Status like(Context& ctx, const Tensor& self, Unused... /*unused*/, Tensor& out) {
    return filled(ctx, self.shape(), kValue, out);
  }
};

Status new_empty_strided(Context& ctx, const Tensor& /*self*/, IntList size, IntList /*stride*/,
                         Tensor& out) {
  return full(ctx, size, 0, out);
}

// -1 if the step leads away from the end, or the length is no int64.
int64_t range_length(Scalar start, Scalar end, Scalar step) {
  if (start.is_double() || end.is_double() || step.is_double()) {
    const double steps = (end.to_double() - start.to_double()) / step.to_double();
    return steps >= 0 && steps < 0x1p63 ? static_cast<int64_t>(std::ceil(steps)) : -1;
  }
  const bool rises = step.as_int() > 0;
  const int64_t low = (rises ? start : end).as_int();
  const int64_t high = (rises ? end : start).as_int();
  if (step.as_int() == 0 || high < low) return -1;
  const uint64_t distance = static_cast<uint64_t>(high) - static_cast<uint64_t>(low);
  const uint64_t stride =
      rises ? static_cast<uint64_t>(step.as_int()) : 0 - static_cast<uint64_t>(step.as_int());
  return static_cast<int64_t>(distance / stride + (distance % stride != 0 ? 1 : 0));
}

Status check_real(Context& ctx, const Tensor& out) {
  return is_integer(out.dtype()) || is_floating(out.dtype()) ? Status::Ok
                                                             : unsupported_dtype(ctx, out.dtype());
}

Status arange(Context& ctx, Scalar start, Scalar end, Scalar step, Tensor& out) {
  WICK_TRY(check_real(ctx, out));
  const int64_t length = range_length(start, end, step);
  WICK_CHECK(ctx, length >= 0, InvalidArgument, "there is no range from {} to {} in steps of {}",
             start.to_double(), end.to_double(), step.to_double());
  WICK_TRY(ctx.resize(out, {length}));
  const auto count_in = [&](auto zero) {
    using T = decltype(zero);
    return ctx.then([first = scalar_as<T>(start), stride = scalar_as<T>(step), &out](Context& run) {
      generate(run, out, 1,
               [=](size_t i) { return wrapping_add(first, wrapping_mul(stride, static_cast<T>(i))); });
    });
  };
  return is_integer(out.dtype()) ? count_in(int64_t{0}) : count_in(0.0);
}

Status arange_to(Context& ctx, Scalar end, Tensor& out) { return arange(ctx, 0, end, 1, out); }

// Each half counts from its own end, so both ends are exact.
double point_between(double start, double end, size_t index, size_t count) {
  if (count == 1) return start;
  const double step = (end - start) / static_cast<double>(count - 1);
  return index < count / 2 ? start + step * static_cast<double>(index)
                           : end - step * static_cast<double>(count - 1 - index);
}

Status spaced(Context& ctx, double start, double end, int64_t steps, std::optional<double> base,
              Tensor& out) {
  if (!is_complex(out.dtype())) WICK_TRY(check_real(ctx, out));
  WICK_TRY(ctx.resize(out, {steps}));
  return ctx.then([start, end, base, &out](Context& run) {
    generate(run, out, base ? 32 : 4, [&](size_t i) {
      const double point = point_between(start, end, i, out.numel());
      return base ? std::pow(*base, point) : point;
    });
  });
}

Status linspace(Context& ctx, double start, double end, int64_t steps, Tensor& out) {
  if (is_integer(out.dtype())) return spaced(ctx, std::trunc(start), std::trunc(end), steps, {}, out);
  return spaced(ctx, start, end, steps, {}, out);
}

Status logspace(Context& ctx, double start, double end, int64_t steps, double base, Tensor& out) {
  return spaced(ctx, start, end, steps, base, out);
}

Status eye(Context& ctx, int64_t rows, int64_t columns, Tensor& out) {
  WICK_TRY(check_numeric(ctx, out.dtype()));
  WICK_TRY(ctx.resize(out, {rows, columns}));
  return ctx.then([&out](Context& run) {
    Region region(out);
    fill_region(run, 0, out, region);
    const ptrdiff_t step = region.stride(0) + region.stride(1);
    fill_region(run, 1, out, region.drop(3).append(std::min(out.size(0), out.size(1)), step));
  });
}

Status square_eye(Context& ctx, int64_t size, Tensor& out) { return eye(ctx, size, size, out); }

// The number of places in a matrix whose column is at most their row plus `offset`.
int64_t places_up_to(int64_t rows, int64_t columns, int64_t offset) {
  const int64_t first = std::clamp<int64_t>(-offset, 0, rows);          // The rows before it have none.
  const int64_t whole = std::clamp(columns - offset - 1, first, rows);  // From this one on, they have all.
  return (whole - first) * (first + whole + 2 * offset + 1) / 2 + (rows - whole) * columns;
}

template <bool kUpper>
Status triangle_indices(Context& ctx, int64_t rows, int64_t columns, int64_t offset, Tensor& out) {
  if (!is_integer(out.dtype())) return unsupported_dtype(ctx, out.dtype());
  WICK_CHECK(ctx, std::min(rows, columns) >= 0 && std::max(rows, columns) <= INT32_MAX, InvalidArgument,
             "there is no matrix of {} rows and {} columns", rows, columns);
  const int64_t last = std::clamp(offset, -rows, columns) - (kUpper ? 1 : 0);
  const int64_t lower = places_up_to(rows, columns, last);
  WICK_TRY(ctx.resize(out, {2, kUpper ? rows * columns - lower : lower}));
  return ctx.then([columns, last, &out](Context& /*run*/) {
    const auto count = static_cast<ptrdiff_t>(out.size(1));
    ptrdiff_t done = 0;
    for (int64_t row = kUpper ? 0 : std::max<int64_t>(-last, 0); done < count; ++row) {
      const int64_t edge = std::clamp<int64_t>(row + last + 1, 0, columns);
      for (int64_t column = kUpper ? edge : 0; column < (kUpper ? columns : edge); ++column) {
        const int64_t place[] = {row, column};
        store(place, mutable_row_of(out, done++, count), 2);
      }
    }
  });
}

}  // namespace

extern constexpr Op kFullOut = op<full>("aten::full.out", kAnyDimOrder);
extern constexpr Op kFullLikeOut = op<full_like>("aten::full_like.out", kAnyDimOrder);
extern constexpr Op kFillScalarOut = op<fill_scalar>("aten::fill.Scalar_out", kAnyDimOrder);
extern constexpr Op kScalarTensorOut = op<scalar_tensor>("aten::scalar_tensor.out");
extern constexpr Op kZerosOut = op<Constant<0>::sized>("aten::zeros.out", kAnyDimOrder);
extern constexpr Op kOnesOut = op<Constant<1>::sized>("aten::ones.out", kAnyDimOrder);
extern constexpr Op kEmptyOut = op<Constant<0, MemoryFormat>::sized>("aten::empty.out", kAnyDimOrder);
extern constexpr Op kEmptyStridedOut =
    op<Constant<0, IntList>::sized>("aten::empty_strided.out", kAnyDimOrder);
extern constexpr Op kNewEmptyStridedOut = op<new_empty_strided>("aten::new_empty_strided.out", kAnyDimOrder);
extern constexpr Op kEmptyPermutedOut =
    op<Constant<0, IntList>::sized>("aten::empty_permuted.out", kAnyDimOrder);
extern constexpr Op kEmptyDimOrderOut =
    op<Constant<0, std::optional<IntList>>::sized>("dim_order_ops::_empty_dim_order.out", kAnyDimOrder);
extern constexpr Op kZeroOut = op<Constant<0>::like>("aten::zero.out", kAnyDimOrder);
extern constexpr Op kZerosLikeOut = op<Constant<0, MemoryFormat>::like>("aten::zeros_like.out", kAnyDimOrder);
extern constexpr Op kOnesLikeOut = op<Constant<1, MemoryFormat>::like>("aten::ones_like.out", kAnyDimOrder);
extern constexpr Op kEmptyLikeOut = op<Constant<0, MemoryFormat>::like>("aten::empty_like.out", kAnyDimOrder);
extern constexpr Op kArangeStartOut = op<arange>("aten::arange.start_out");
extern constexpr Op kArangeOut = op<arange_to>("aten::arange.out");
extern constexpr Op kLinspaceOut = op<linspace>("aten::linspace.out");
extern constexpr Op kLogspaceOut = op<logspace>("aten::logspace.out");
extern constexpr Op kEyeOut = op<square_eye>("aten::eye.out", kAnyDimOrder);
extern constexpr Op kEyeMOut = op<eye>("aten::eye.m_out", kAnyDimOrder);
extern constexpr Op kTrilIndicesOut = op<triangle_indices<false>>("aten::tril_indices.out");
extern constexpr Op kTriuIndicesOut = op<triangle_indices<true>>("aten::triu_indices.out");

}  // namespace wick::ops
