// torch.nn.Bilinear, which is exported as _trilinear. It is one matrix product: the outer products of the two
// inputs' rows, made block by block, times the weights.
#include "kernels/core/checks.h"
#include "kernels/linear/dense.h"
#include "kernels/linear/products.h"

namespace wick::linear {
namespace {

template <class T>
void make_outer_products(const void* state, const Matrix& left, const Block& block, void* to) {
  const auto& right = *static_cast<const Matrix*>(state);
  const auto width = static_cast<size_t>(right.row_stride);
  T* product = static_cast<T*>(to);
  for (size_t row = block.row; row < block.row + block.rows; ++row) {
    for (size_t term = block.column; term < block.column + block.columns;) {
      const size_t count = std::min(width - term % width, block.column + block.columns - term);
      const T factor = *left.at<T>(row, term / width);
      const T* factors = right.at<T>(row, term % width);
      for (size_t i = 0; i < count; ++i) *product++ = multiply_add(factor, factors[i], T());
      term += count;
    }
  }
}

bool equals(const IntList& list, std::initializer_list<int64_t> values) {
  return shape_from(list) == Shape(values);
}

Status trilinear(Context& ctx, const Tensor& left, const Tensor& weight, const Tensor& right,
                 IntList left_dims, IntList weight_dims, IntList right_dims, IntList summed_dims,
                 int64_t /*unroll_dim*/, Tensor& out) {
  WICK_CHECK(ctx,
             equals(left_dims, {1, 3}) && equals(weight_dims, {0}) && equals(right_dims, {1, 2}) &&
                 equals(summed_dims, {2, 3}),
             Unsupported,
             "it expands {}, {} and {} and sums {}, but only the form that bilinear() uses is supported",
             shape_from(left_dims), shape_from(weight_dims), shape_from(right_dims), shape_from(summed_dims));
  if (!is_numeric(left.dtype()) || left.dtype() == DType::Bool) return unsupported_dtype(ctx, left.dtype());
  WICK_TRY(check_dtype(ctx, "weight", weight, left.dtype()));
  WICK_TRY(check_dtype(ctx, "input2", right, left.dtype()));
  WICK_TRY(check_rank(ctx, "input1", left, 2, 2));
  WICK_TRY(check_rank(ctx, "weight", weight, 3, 3));
  WICK_TRY(check_shape(ctx, "input1", left, {left.size(0), weight.size(1)}));
  WICK_TRY(check_shape(ctx, "input2", right, {left.size(0), weight.size(2)}));
  WICK_TRY(set_output(ctx, out, left.dtype(), {left.size(0), weight.size(0)}));

  const Form form{compute_dtype(left.dtype())};
  const Around filters(weight, 0);
  const Gemm gemm(ctx, form.dtype, filters.size, filters.inner, {true, weight.dtype() != form.dtype});
  const DenseInput lefts(ctx, &left, form);
  const DenseInput rights(ctx, &right, form);
  const DenseOutput result(ctx, out, form);
  return ctx.then([&weight, form, gemm, lefts, rights, result](Context& run) {
    const Around sizes(weight, 0);
    const Matrix first{form.dtype, lefts.read(run, form), static_cast<ptrdiff_t>(weight.size(1)), 1};
    const Matrix second{form.dtype, rights.read(run, form), static_cast<ptrdiff_t>(weight.size(2)), 1};
    GemmTask task{{static_cast<size_t>(lefts.tensor().size(0)),
                   sizes.size,
                   sizes.inner,
                   first,
                   {weight.dtype(), weight.data(), 1, as_offset(sizes.inner)},
                   {},
                   result.data(run),
                   as_offset(sizes.size)}};
    task.a_maker = with_compute_type(form.dtype, [&](auto zero) {
      return BlockMaker{make_outer_products<decltype(zero)>, &second};
    });
    gemm.run(run, 1, [&](size_t /*index*/) { return task; });
    result.commit(run, form);
  });
}

}  // namespace
}  // namespace wick::linear

namespace wick::ops {

extern constexpr Op kTrilinearOut = op<linear::trilinear>("aten::_trilinear.out");

}  // namespace wick::ops
