// Matrix products. Each operator checks its ranks and names the shape of its result; all are then
// beta * self + alpha * (a @ b).
#include <algorithm>

#include "kernels/core/checks.h"
#include "kernels/core/cursor.h"
#include "kernels/linear/dense.h"
#include "kernels/linear/products.h"

namespace wick::linear {
namespace {

/// What is added to a product, and how the two are scaled.
struct Blend {
  const Tensor* self = nullptr;
  Scalar beta = 1;
  Scalar alpha = 1;
};

enum class Reading : uint8_t {
  /// [m, k] @ [k, n], perhaps in batches. A vector is a row of `a` or a column of `b`.
  Plain,
  /// The products of the batches are added up.
  SumOfBatches,
  /// [..., k] @ the transpose of [n, k], with `a` in C order.
  Linear,
};

size_t size_of(const Tensor& tensor, int dim) { return static_cast<size_t>(tensor.size(dim)); }

/// A tensor of rank 1 to 3 as matrices, one `step` after the other.
struct Matrices {
  Matrices(const Tensor& tensor, const Strides& strides, int rank, bool is_row)
      : first{tensor.dtype(), tensor.data()}, step(rank == 3 ? strides[0] : 0) {
    const auto last = static_cast<size_t>(rank - 1);
    if (rank >= 1) first.column_stride = strides[last];
    if (rank >= 2) first.row_stride = strides[last - 1];
    if (rank == 1 && !is_row) first = first.transposed();
  }
  Matrices(const Tensor& tensor, bool is_row) : Matrices(tensor, tensor.strides(), tensor.rank(), is_row) {}
  Matrices() = default;

  Matrix operator[](size_t i) const {
    Matrix matrix = first;
    if (matrix.data != nullptr) matrix.data = element_at(first.data, first.dtype, as_offset(i) * step);
    return matrix;
  }

  Matrix first;
  ptrdiff_t step = 0;
};

struct Sizes {
  Sizes(const Tensor& a, const Tensor& b, Reading reading) : k(size_of(a, a.rank() - 1)) {
    if (reading == Reading::Linear) {
      m = Around(a, a.rank() - 1).outer;
      n = b.rank() == 2 ? size_of(b, 0) : 1;
      return;
    }
    if (a.rank() == 3) batches = size_of(a, 0);
    if (a.rank() >= 2) m = size_of(a, a.rank() - 2);
    if (b.rank() >= 2) n = size_of(b, b.rank() - 1);
  }

  size_t batches = 1, m = 1, n = 1, k;
};

/// `self` as the addend of the product's own loops, or no matrices if they cannot take it.
Matrices as_addend(const Blend& blend, const Tensor& b, const Tensor& out, Reading reading) {
  const Tensor* self = blend.self;
  const bool is_unscaled = blend.alpha.to_double() == 1 && blend.beta.to_double() == 1;
  if (self == nullptr || !is_unscaled || self->dtype() != compute_dtype(out.dtype())) return {};
  if (reading == Reading::Linear && (self->rank() > 1 || b.rank() == 1)) return {};
  const Shape shape = reading == Reading::Linear ? Shape{1, b.size(0)} : out.shape();
  const Matrices addend(*self, broadcast_strides(*self, shape), shape.rank(), false);
  return addend.first.column_stride <= 1 ? addend : Matrices();
}

/// result = beta * self + alpha * result, on the output's elements in C order.
template <class T>
void apply_blend(const Blend& blend, const Tensor& out, T* result) {
  const T alpha = scalar_as<T>(blend.alpha);
  if (alpha != T(1)) {
    for (size_t i = 0; i < out.numel(); ++i) result[i] = multiply_add(alpha, result[i], T());
  }
  if (blend.self == nullptr) return;
  const T beta = scalar_as<T>(blend.beta);
  Cursor cursor(out.shape(), broadcast_strides(*blend.self, out.shape()));
  T block[kBlockBytes / sizeof(T)];
  for (size_t left = out.numel(); left > 0;) {
    const size_t count = std::min(std::size(block), cursor.left_in_run());
    load(row_of(*blend.self, cursor.offset(), cursor.step()), block, count);
    for (size_t i = 0; i < count; ++i) result[i] = multiply_add(beta, block[i], result[i]);
    cursor.advance(count);
    result += count;
    left -= count;
  }
}

void run_product(const Context& ctx, const Gemm& gemm, const Tensor& a, const Tensor& b, Reading reading,
                 const Blend& blend, const DenseOutput& output) {
  const Tensor& out = output.tensor();
  if (out.numel() == 0) return;
  const Sizes sizes(a, b, reading);
  const Matrices addend = as_addend(blend, b, out, reading);
  Matrices left;
  Matrices right(b, false);
  if (reading == Reading::Linear) {
    left.first = {a.dtype(), a.data(), as_offset(sizes.k), 1};
    if (b.rank() == 2) right.first = right.first.transposed();
  } else {
    left = Matrices(a, true);
  }

  void* result = output.data(ctx);
  // As in a BLAS, a zero alpha leaves the factors unread.
  const size_t terms = blend.alpha.to_double() == 0 || sizes.batches == 0 ? 0 : sizes.k;
  const auto product = [&](size_t i, const Matrix& plus, size_t place) {
    void* c = element_at(result, gemm.dtype(), as_offset(place * sizes.m * sizes.n));
    return GemmTask{{sizes.m, sizes.n, terms, left[i], right[i], plus, c, as_offset(sizes.n)}};
  };
  if (reading == Reading::SumOfBatches) {
    const Matrix so_far{gemm.dtype(), result, as_offset(sizes.n), 1};
    for (size_t i = 0; i < (terms > 0 ? sizes.batches : 1); ++i)
      gemm.run(ctx, 1, [&](size_t /*index*/) { return product(i, i == 0 ? addend[0] : so_far, 0); });
  } else {
    gemm.run(ctx, sizes.batches, [&](size_t i) { return product(i, addend[i], i); });
  }
  if (addend.first.data == nullptr) {
    with_compute_type(gemm.dtype(),
                      [&](auto zero) { apply_blend(blend, out, static_cast<decltype(zero)*>(result)); });
  }
  output.commit(ctx, {gemm.dtype()});
}

/// Takes over once the factors have been checked.
Status plan_product(Context& ctx, const Tensor& a, const Tensor& b, Reading reading, Blend blend, DType dtype,
                    const Shape& shape, Tensor& out) {
  if (blend.self != nullptr) {
    WICK_TRY(check_dtype(ctx, "the addend", *blend.self, dtype));
    WICK_TRY(check_broadcasts_to(ctx, blend.self->shape(), shape));
    // A zero beta leaves `self` unread, so that its NaNs do not spread.
    if (blend.beta.to_double() == 0) blend.self = nullptr;
  }
  WICK_TRY(set_output(ctx, out, dtype, shape));
  const DType compute = compute_dtype(dtype);
  const Sizes sizes(a, b, reading);
  const Gemm gemm(ctx, compute, sizes.n, sizes.k, {a.dtype() != compute, b.dtype() != compute});
  const DenseOutput output(ctx, out, {compute});
  return ctx.then([&a, &b, reading, blend, gemm, output](Context& run) {
    run_product(run, gemm, a, b, reading, blend, output);
  });
}

Status check_dtypes(Context& ctx, const Tensor& a, const Tensor& b) {
  if (!is_numeric(a.dtype()) || a.dtype() == DType::Bool) return unsupported_dtype(ctx, a.dtype());
  return check_dtype(ctx, "the second factor", b, a.dtype());
}

/// For a product that is not Linear.
Status check_and_plan(Context& ctx, const Tensor& a, int a_rank, const Tensor& b, int b_rank, Reading reading,
                      const Blend& blend, DType result, Tensor& out) {
  WICK_TRY(check_dtypes(ctx, a, b));
  WICK_TRY(check_rank(ctx, "the first factor", a, a_rank, a_rank));
  WICK_TRY(check_rank(ctx, "the second factor", b, b_rank, b_rank));
  const int64_t columns = a.size(a_rank - 1);
  const int64_t rows = b.size(std::max(b_rank - 2, 0));
  WICK_CHECK(ctx, columns == rows, InvalidArgument, "cannot multiply {} by {}: {} columns against {} rows",
             a.shape(), b.shape(), columns, rows);
  WICK_CHECK(ctx, a_rank < 3 || a.size(0) == b.size(0), InvalidArgument,
             "cannot multiply {} by {}: the batch sizes differ", a.shape(), b.shape());
  Shape shape;
  for (int dim = reading == Reading::SumOfBatches ? 1 : 0; dim < a_rank - 1; ++dim)
    shape.push_back(a.size(dim));
  if (b_rank >= 2) shape.push_back(b.size(b_rank - 1));
  return plan_product(ctx, a, b, reading, blend, result, shape, out);
}

template <int kARank, int kBRank>
Status product(Context& ctx, const Tensor& a, const Tensor& b, Tensor& out) {
  return check_and_plan(ctx, a, kARank, b, kBRank, Reading::Plain, {}, a.dtype(), out);
}

template <int kARank, int kBRank, Reading kReading = Reading::Plain>
Status add_product(Context& ctx, const Tensor& self, const Tensor& a, const Tensor& b, Scalar beta,
                   Scalar alpha, Tensor& out) {
  return check_and_plan(ctx, a, kARank, b, kBRank, kReading, {&self, beta, alpha}, a.dtype(), out);
}

Status int_mm(Context& ctx, const Tensor& a, const Tensor& b, Tensor& out) {
  WICK_TRY(check_dtype(ctx, "the first factor", a, DType::Int8));
  return check_and_plan(ctx, a, 2, b, 2, Reading::Plain, {}, DType::Int32, out);
}

Status linear_layer(Context& ctx, const Tensor& input, const Tensor& weight, const Tensor* bias,
                    Tensor& out) {
  WICK_TRY(check_dtypes(ctx, input, weight));
  WICK_TRY(check_rank(ctx, "input", input, 1, kMaxRank));
  WICK_TRY(check_rank(ctx, "weight", weight, 1, 2));
  const int64_t features = input.size(input.rank() - 1);
  WICK_CHECK(ctx, features == weight.size(weight.rank() - 1), InvalidArgument,
             "the input {} has {} features, but the weight {} takes {}", input.shape(), features,
             weight.shape(), weight.size(weight.rank() - 1));
  Shape shape;
  for (int dim = 0; dim < input.rank() - 1; ++dim) shape.push_back(input.size(dim));
  if (weight.rank() == 2) shape.push_back(weight.size(0));
  return plan_product(ctx, input, weight, Reading::Linear, {bias}, input.dtype(), shape, out);
}

}  // namespace
}  // namespace wick::linear

namespace wick::ops {

using namespace linear;

extern constexpr Op kDotOut = op<product<1, 1>>("aten::dot.out", kAnyDimOrder);
extern constexpr Op kMvOut = op<product<2, 1>>("aten::mv.out", kAnyDimOrder);
extern constexpr Op kMmOut = op<product<2, 2>>("aten::mm.out", kAnyDimOrder);
extern constexpr Op kBmmOut = op<product<3, 3>>("aten::bmm.out", kAnyDimOrder);
extern constexpr Op kAddmvOut = op<add_product<2, 1>>("aten::addmv.out", kAnyDimOrder);
extern constexpr Op kAddmmOut = op<add_product<2, 2>>("aten::addmm.out", kAnyDimOrder);
extern constexpr Op kBaddbmmOut = op<add_product<3, 3>>("aten::baddbmm.out", kAnyDimOrder);
extern constexpr Op kAddbmmOut =
    op<add_product<3, 3, Reading::SumOfBatches>>("aten::addbmm.out", kAnyDimOrder);
extern constexpr Op kIntMmOut = op<int_mm>("aten::_int_mm.out", kAnyDimOrder);
extern constexpr Op kLinearOut = op<linear_layer>("aten::linear.out");

}  // namespace wick::ops
