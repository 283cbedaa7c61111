// Distances between the rows of matrices, in any p-norm.
#include <cmath>

#include "kernels/core/cursor.h"
#include "kernels/core/parallel.h"
#include "kernels/reduction/folds.h"
#include "kernels/reduction/lanes.h"

namespace wick::ops {
namespace {

template <class T>
T distance(const T* a, const T* b, size_t length, double p) {
  const auto sum_of = [&](auto term) {
    double sum = 0;
    for (size_t i = 0; i < length; ++i) sum += term(std::abs(a[i] - b[i]));
    return sum;
  };
  if (p == 0) return static_cast<T>(sum_of([](T x) { return std::min(std::ceil(x), T(1)); }));
  if (p == 1) return static_cast<T>(sum_of([](T x) { return x; }));
  if (p == 2) return static_cast<T>(std::sqrt(sum_of([](T x) { return x * x; })));
  if (!std::isinf(p))
    return static_cast<T>(std::pow(sum_of([p](double x) { return std::pow(x, p); }), 1 / p));
  T largest = 0;
  for (size_t i = 0; i < length; ++i) largest = Max::combine(largest, std::abs(a[i] - b[i]));
  return largest;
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
            length > 0 ? distance(a + a_row.offset(), b + b_matrix.offset() + j * length, length, p) : 0;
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
        *result++ = distance(data + i * length, data + j * length, length, p);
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

extern constexpr Op kCdistForwardOut = op<cdist>("aten::_cdist_forward.out");
extern constexpr Op kPdistForwardOut = op<pdist>("aten::_pdist_forward.out");

}  // namespace wick::ops
