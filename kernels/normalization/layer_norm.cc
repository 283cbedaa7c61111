#include "kernels/normalization/norms.h"

namespace wick::ops {
namespace {

template <class T>
struct LayerNorm {
  const Tensor* input;
  Reduction rows;
  InputAs<T> weight, bias;
  double eps;
  Tensor *out, *mean, *rstd;

  void operator()(Context& ctx) const {
    const auto loop = best_loop<NormalizeLoop<T>>(ctx, normalize_row<T>, &FastRows::normalize);
    const T* weights = weight.read(ctx);
    const T* biases = bias.read(ctx);
    rows.for_each_tile(ctx, [&](Tile& tile) {
      double means[Tile::kMaxLanes];
      double rstds[Tile::kMaxLanes];
      tile.moments<T>(means, rstds);
      const size_t length = tile.length();
      for (size_t lane = 0; lane < tile.lanes(); ++lane) {
        rstds[lane] = 1 / std::sqrt(rstds[lane] / static_cast<double>(length) + eps);
        if (length == 0) means[lane] = 0;
        const auto normalize = [&](const T* from, T* to, size_t done, size_t count) {
          loop(from, static_cast<T>(means[lane]), static_cast<T>(rstds[lane]),
               weights != nullptr ? weights + done : nullptr, biases != nullptr ? biases + done : nullptr, to,
               count);
        };
        map_stretch<T>(ctx, *input, *out, (tile.first() + lane) * length, length, normalize);
      }
      tile.store(means, *mean);
      tile.store(rstds, *rstd);
    });
  }
};

Status layer_norm(Context& ctx, const Tensor& input, IntList normalized_shape, const Tensor* weight,
                  const Tensor* bias, double eps, Tensor& out, Tensor& mean, Tensor& rstd) {
  const Shape shape = input.shape();
  const Shape row = shape_from(normalized_shape);
  WICK_CHECK(ctx,
             row.rank() > 0 && normalized_shape.size() <= input.sizes().size() &&
                 std::equal(row.begin(), row.end(), shape.end() - row.rank()),
             InvalidArgument, "the input has shape {}, which does not end in normalized_shape {}", shape,
             row);
  WICK_TRY(check_parameter(ctx, "weight", weight, row));
  WICK_TRY(check_parameter(ctx, "bias", bias, row));
  const Reduction rows(input, Reduction::kAllDims << (shape.rank() - row.rank()));
  return dispatch<float, double>(ctx, input.dtype(), [&](auto zero) {
    WICK_TRY(set_output(ctx, out, input.dtype(), shape));
    WICK_TRY(set_statistics(ctx, mean, rstd, rows.result_shape(true)));
    return ctx.then(
        LayerNorm<decltype(zero)>{&input, rows, {ctx, weight}, {ctx, bias}, eps, &out, &mean, &rstd});
  });
}

}  // namespace

extern constexpr Op kNativeLayerNormOut = op<layer_norm>("aten::native_layer_norm.out");

}  // namespace wick::ops
