#include "kernels/window/pool.h"

#include <algorithm>
#include <limits>

#include "kernels/core/compute.h"
#include "kernels/core/fast_loops.h"
#include "kernels/core/parallel.h"
#include "kernels/window/fast_windows.h"
#include "kernels/window/filters.h"

namespace wick {
namespace {

// The part of a window that lies in the input, along one axis.
struct Reach {
  ptrdiff_t first, count;
  int64_t padded_count;
};

Reach sliding_reach(const Sliding& window, int axis, ptrdiff_t place, ptrdiff_t size) {
  const int64_t dilation = window.dilation[axis];
  int64_t first = window.start(axis, place);
  const int64_t end = first + window.span(axis) + 1;
  if (first >= 0 && end <= size)
    return {static_cast<ptrdiff_t>(first), window.kernel[axis], window.kernel[axis]};
  const int64_t padded_count = std::min(end, int64_t{size} + window.padding[axis]) - first;
  if (first < 0) first += (dilation - 1 - first) / dilation * dilation;
  const int64_t count = (std::min<int64_t>(end, size) - first + dilation - 1) / dilation;
  return {static_cast<ptrdiff_t>(first), static_cast<ptrdiff_t>(count), padded_count};
}

Reach adaptive_reach(int64_t place, int64_t places, int64_t size) {
  const int64_t first = place * size / places;
  const int64_t count = ((place + 1) * size + places - 1) / places - first;
  return {static_cast<ptrdiff_t>(first), static_cast<ptrdiff_t>(count), count};
}

// PyTorch works this out in the dtype of the sample, and rounding decides which elements are taken.
ptrdiff_t fractional_start(ConstRow sample_row, ptrdiff_t place, ptrdiff_t places, ptrdiff_t last_start) {
  if (place == places - 1) return last_start;
  const auto rounded = [&](double value) { return rounded_to(sample_row.dtype, value); };
  double sample = 0;
  load(sample_row, &sample, 1);
  const double stride =
      rounded(rounded(static_cast<double>(last_start)) / rounded(static_cast<double>(places - 1)));
  const double start = std::trunc(rounded(rounded(rounded(static_cast<double>(place)) + sample) * stride)) -
                       std::trunc(rounded(sample * stride));
  return start > 0 ? static_cast<ptrdiff_t>(std::min(start, static_cast<double>(last_start))) : 0;
}

// Some windows, and where their results go.
struct Group {
  Windows windows;
  ptrdiff_t out_offset, indices_offset;
  double divisor;
};

// Splits the output into groups: all channels of one place if they are dense, or else columns of one row.
class Walk {
 public:
  explicit Walk(const Pool& pool)
      : pool_(pool),
        in_(*pool.self, pool.dims),
        out_(*pool.out, pool.dims),
        indices_(pool.indices != nullptr ? *pool.indices : *pool.out, pool.dims) {
    const bool is_regular = pool.samples == nullptr;
    channels_ = is_regular && out_.has_dense_channels() && indices_.has_dense_channels() ? out_.channels : 1;
    groups_columns_ = is_regular && channels_ == 1 && out_.steps[kWidth] == 1 &&
                      indices_.steps[kWidth] == 1 && pool.window.kernel[kWidth] != Pool::kAdaptive;
  }

  template <class Visit>
  void for_each_group(const Context& ctx, const Visit& visit) const {
    const Visitor erased = [](const void* body, const Group& group) {
      (*static_cast<const Visit*>(body))(group);
    };
    walk(ctx, erased, &visit);
  }

 private:
  using Visitor = void (*)(const void* body, const Group& group);

  void walk(const Context& ctx, Visitor visit, const void* body) const {
    const size_t rows = RowIndex::count(out_, channels_);
    parallel_for(ctx, rows, 2 * std::max(pool_.self->numel(), pool_.out->numel()) / rows,
                 [&](size_t begin, size_t end, size_t /*thread*/) {
                   for (size_t row = begin; row < end; ++row) walk_row({out_, channels_, row}, visit, body);
                 });
  }

  Reach reach(const RowIndex& row, int axis, ptrdiff_t place) const {
    const int32_t kernel = pool_.window.kernel[axis];
    if (kernel == Pool::kAdaptive) return adaptive_reach(place, out_.sizes[axis], in_.sizes[axis]);
    if (pool_.samples == nullptr || axis < kAxes - pool_.dims)
      return sliding_reach(pool_.window, axis, place, in_.sizes[axis]);
    // In two dimensions the width's sample comes first.
    const Volume samples(*pool_.samples, 1);
    const ptrdiff_t offset = samples.offset(row.n, row.c, 0, 0, pool_.dims == 2 ? kWidth - axis : axis);
    return {
        fractional_start(row_of(*pool_.samples, offset), place, out_.sizes[axis], in_.sizes[axis] - kernel),
        kernel, kernel};
  }

  // How many columns from this one on have windows of the same shape.
  ptrdiff_t columns_like(ptrdiff_t column, const Reach& across) const {
    if (!groups_columns_ || across.count < pool_.window.kernel[kWidth]) return 1;
    const auto room =
        in_.sizes[kWidth] - 1 - across.first - static_cast<ptrdiff_t>(pool_.window.span(kWidth));
    return std::min<ptrdiff_t>(room / pool_.window.stride[kWidth] + 1, out_.sizes[kWidth] - column);
  }

  void walk_row(const RowIndex& row, Visitor visit, const void* body) const {
    const ptrdiff_t index_steps[] = {in_.sizes[1] * in_.sizes[2], in_.sizes[2], 1};
    Reach reaches[] = {reach(row, 0, row.d), reach(row, 1, row.h), {}};
    for (ptrdiff_t column = 0; column < out_.sizes[kWidth];) {
      reaches[kWidth] = reach(row, kWidth, column);
      const ptrdiff_t columns = columns_like(column, reaches[kWidth]);
      const ptrdiff_t stride = columns > 1 ? pool_.window.stride[kWidth] : 0;
      Group group{{static_cast<size_t>(columns * channels_),
                   {},
                   {in_.offset(row.n, row.c, 0, 0),
                    channels_ > 1 ? in_.channel_step : stride * in_.steps[kWidth],
                    {}},
                   {0, stride, {}}},
                  out_.offset(row.n, row.c, row.d, row.h, column),
                  indices_.offset(row.n, row.c, row.d, row.h, column),
                  1};
      Windows& windows = group.windows;
      for (int axis = 0; axis < kAxes; ++axis) {
        const Reach& along = reaches[axis];
        const ptrdiff_t dilation = along.count > 1 ? pool_.window.dilation[axis] : 0;
        windows.taps[axis] = along.count;
        windows.offsets.first += along.first * in_.steps[axis];
        windows.offsets.steps[axis] = dilation * in_.steps[axis];
        windows.indices.first += along.first * index_steps[axis];
        windows.indices.steps[axis] = dilation * index_steps[axis];
        group.divisor *= static_cast<double>(pool_.counts_padding ? along.padded_count : along.count);
      }
      if (pool_.divisor != 0) group.divisor = static_cast<double>(pool_.divisor);
      visit(body, group);
      column += columns;
    }
  }

  const Pool& pool_;
  Volume in_, out_, indices_;
  ptrdiff_t channels_;
  bool groups_columns_;
};

// Integer sums wrap, and the quotient is truncated.
void average_integers(const int64_t* in, const Windows& windows, double divisor, int64_t* out) {
  const auto whole = scalar_as<int64_t>(divisor);
  for (size_t lane = 0; lane < windows.lanes; ++lane) {
    int64_t sum = 0;
    windows.for_each_tap(lane,
                         [&](ptrdiff_t offset, ptrdiff_t /*index*/) { sum = wrapping_add(sum, in[offset]); });
    out[lane] = whole == -1 ? wrapping_sub<int64_t>(0, sum) : sum / whole;
  }
}

template <class T>
T lowest_of(DType dtype) {
  if constexpr (std::is_integral_v<T>) {
    return dtype == DType::UInt8 ? 0 : INT64_MIN >> (64 - 8 * element_size(dtype));
  } else {
    return -std::numeric_limits<T>::infinity();
  }
}

template <class T>
void run_pool(const Context& ctx, const Pool& pool, const T* in, T* out) {
  auto max = max_windows<T>;
  auto average = [] {
    if constexpr (std::is_integral_v<T>) {
      return average_integers;
    } else {
      return average_windows<T>;
    }
  }();
  if constexpr (std::is_same_v<T, float>) {
    const FastWindows* fast = ctx.fast_loops() != nullptr ? ctx.fast_loops()->windows : nullptr;
    if (fast != nullptr && pool.self->numel() <= INT32_MAX) {
      max = fast->max;
      average = fast->average;
    }
  }
  const T lowest = lowest_of<T>(pool.self->dtype());
  int64_t* indices = pool.indices != nullptr ? pool.indices->mutable_data<int64_t>() : nullptr;
  Walk(pool).for_each_group(ctx, [&](const Group& group) {
    if (!pool.takes_maxima) return average(in, group.windows, group.divisor, out + group.out_offset);
    max(in, group.windows, lowest, out + group.out_offset,
        indices != nullptr ? indices + group.indices_offset : nullptr);
  });
}

}  // namespace

Status Pool::prepare(Context& ctx, const Shape& out_shape) const {
  const DType dtype = self->dtype();
  if (dtype == DType::Bool || dtype >= DType::UInt16) return unsupported_dtype(ctx, dtype);
  WICK_TRY(set_output(ctx, *out, dtype, out_shape));
  if (indices != nullptr) WICK_TRY(set_output(ctx, *indices, DType::Int64, out_shape));
  return dispatch<int64_t, float, double>(ctx, dtype, [&](auto zero) {
    using T = decltype(zero);
    if (out->numel() == 0) return Status::Ok;
    return ctx.then(
        [pool = *this, input = InputAs<T>(ctx, self), output = OutputAs<T>(ctx, *out)](Context& run) {
          run_pool(run, pool, input.read(run), output.data(run));
          output.commit(run);
        });
  });
}

}  // namespace wick
