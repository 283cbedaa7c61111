// Distances between tensors, or between the rows of matrices, in any p-norm.
#include <cmath>
#include <utility>

#include "kernels/core/cursor.h"
#include "kernels/core/parallel.h"
#include "kernels/core/strided_copy.h"
#include "kernels/reduction/lanes.h"
#include "kernels/reduction/p_norm.h"

namespace wick::ops {
namespace {

template <class T>
auto distance(const T* a, const T* b, size_t length, double p) {
  const auto gap = [=](size_t i) { return std::abs(a[i] - b[i]); };
  return static_cast<decltype(gap(0))>(p_norm(length, p, gap));
}

// Between rows, PyTorch's count of differences is NaN if one of them is.
template <class T>
T row_distance(const T* a, const T* b, size_t length, double p) {
  return p == 0 && is_nan(distance(a, b, length, 1)) ? NAN : distance(a, b, length, p);
}

template <class T>
Status dist_as(Context& ctx, const Tensor& self, const Tensor& other, size_t count, double p, Tensor& out) {
  return ctx.then([&self, &other, count, p, copies = ctx.reserve<T>(count, 2), &out](Context& run) {
    Shape shape = self.shape();
    WICK_TRY(broadcast_with(run, shape, other.shape()));
    T* a = run[copies];
    T* b = a + count;
    for (const auto& [tensor, copy] : {std::pair(&self, a), std::pair(&other, b)}) {
      copy_strided(run, shape, {tensor->dtype(), tensor->data(), broadcast_strides(*tensor, shape)},
                   {kDType<T>, copy, dense_strides(shape)});
    }
    fill(distance(a, b, count, p), mutable_row_of(out), 1);
    return Status::Ok;
  });
}

Status dist(Context& ctx, const Tensor& self, const Tensor& other, double p, Tensor& out) {
  WICK_TRY(check_numeric(ctx, self.dtype()));
  WICK_TRY(check_numeric(ctx, other.dtype()));
  const DType dtype = Promotion().add(self).add(other).result();
  WICK_TRY(check_floating(ctx, real_dtype(dtype)));
  WICK_TRY(set_output(ctx, out, real_dtype(dtype), {}));
  Shape shape = self.shape();
  WICK_TRY(broadcast_with(ctx, shape, other.shape()));
  WICK_CHECK(ctx, shape.numel() >= 0 && shape.numel() <= PTRDIFF_MAX, InvalidArgument,
             "the broadcast shape {} is too large", shape);
  const auto prepare = is_complex(dtype)         ? dist_as<Complex128>
                       : dtype == DType::Float64 ? dist_as<double>
                                                 : dist_as<float>;
  return prepare(ctx, self, other, static_cast<size_t>(shape.numel()), p, out);
}

Status check_power(Context& ctx, double p) {
  WICK_CHECK(ctx, p >= 0, InvalidArgument, "p is {}, expected 0 or more", p);
  return Status::Ok;
}

size_t row_length(const Tensor& tensor) { return static_cast<size_t>(tensor.size(tensor.rank() - 1)); }

Shape batch_of(const Tensor& tensor) {
  return Shape(Span<const int32_t>(tensor.sizes().data(), tensor.sizes().size() - 2));
}

template <class T>
void all_pairs(Context& ctx, const InputAs<T>& x1, const InputAs<T>& x2, double p, const OutputAs<T>& out) {
  const T* a = x1.read(ctx);
  const T* b = x2.read(ctx);
  const size_t length = row_length(x1.tensor());
  const size_t columns = row_length(out.tensor());
  // There is a row of results for each row of x1, against one whole matrix of x2.
  Shape rows = out.tensor().shape();
  const Strides a_strides = broadcast_strides(x1.tensor(), rows);
  Strides b_strides = broadcast_strides(x2.tensor(), rows);
  b_strides[static_cast<size_t>(rows.rank() - 2)] = 0;
  rows[rows.rank() - 1] = 1;
  const auto each = [&](size_t begin, size_t end, size_t /*thread*/) {
    Cursor a_row(rows, a_strides, kCOrder, begin);
    Cursor b_matrix(rows, b_strides, kCOrder, begin);
    for (size_t row = begin; row < end; ++row, a_row.advance(1), b_matrix.advance(1)) {
      T* results = out.data(ctx) + row * columns;
      for (size_t j = 0; j < columns; ++j)
        results[j] =
            length > 0 ? row_distance(a + a_row.offset(), b + b_matrix.offset() + j * length, length, p) : 0;
    }
  };
  parallel_for(ctx, out.tensor().numel() / columns, 4 * columns * length, each);
  out.commit(ctx);
}

Status cdist(Context& ctx, const Tensor& x1, const Tensor& x2, double p,
             std::optional<int64_t> /*compute_mode*/, Tensor& out) {
  WICK_TRY(check_power(ctx, p));
  WICK_TRY(check_rank(ctx, "x1", x1, 2, kMaxRank));
  WICK_TRY(check_rank(ctx, "x2", x2, 2, kMaxRank));
  WICK_TRY(check_dtype(ctx, "x2", x2, x1.dtype()));
  WICK_CHECK(ctx, row_length(x1) == row_length(x2), InvalidArgument,
             "the rows of shapes {} and {} differ in length", x1.shape(), x2.shape());
  Shape shape = batch_of(x1);
  WICK_TRY(broadcast_with(ctx, shape, batch_of(x2)));
  shape.push_back(x1.size(x1.rank() - 2));
  shape.push_back(x2.size(x2.rank() - 2));
  WICK_TRY(set_output(ctx, out, x1.dtype(), shape));
  return dispatch<float, double>(ctx, x1.dtype(), [&](auto zero) {
    using T = decltype(zero);
    if (out.numel() == 0) return Status::Ok;
    return ctx.then([a = InputAs<T>(ctx, x1), b = InputAs<T>(ctx, x2), p,
                     result = OutputAs<T>(ctx, out)](Context& run) { all_pairs(run, a, b, p, result); });
  });
}

template <class T>
void later_pairs(Context& ctx, const InputAs<T>& self, double p, const OutputAs<T>& out) {
  const T* data = self.read(ctx);
  const auto rows = static_cast<size_t>(self.tensor().size(0));
  const size_t length = row_length(self.tensor());
  parallel_for(ctx, rows, 2 * rows * length, [&](size_t begin, size_t end, size_t /*thread*/) {
    T* result = out.data(ctx) + begin * (2 * rows - begin - 1) / 2;
    for (size_t i = begin; i < end; ++i) {
      for (size_t j = i + 1; j < rows; ++j)
        *result++ = row_distance(data + i * length, data + j * length, length, p);
    }
  });
  out.commit(ctx);
}

Status pdist(Context& ctx, const Tensor& self, double p, Tensor& out) {
  WICK_TRY(check_power(ctx, p));
  WICK_TRY(check_rank(ctx, "self", self, 2, 2));
  WICK_TRY(set_output(ctx, out, self.dtype(), {self.size(0) * (self.size(0) - 1) / 2}));
  return dispatch<float, double>(ctx, self.dtype(), [&](auto zero) {
    using T = decltype(zero);
    return ctx.then([rows = InputAs<T>(ctx, self), p, result = OutputAs<T>(ctx, out)](Context& run) {
      later_pairs(run, rows, p, result);
    });
  });
}

}  // namespace

extern constexpr Op kDistOut = op<dist>("aten::dist.out", kAnyDimOrder);
extern constexpr Op kCdistForwardOut = op<cdist>("aten::_cdist_forward.out");
extern constexpr Op kPdistForwardOut = op<pdist>("aten::_pdist_forward.out");

}  // namespace wick::ops
