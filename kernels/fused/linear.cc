#include "kernels/core/checks.h"
#include "kernels/fused/panels.h"

namespace wick::fused {
namespace {

Status fused_linear(Context& ctx, const Tensor& input, const Tensor& weights, int64_t channels,
                    const Tensor* residual, std::string_view curve, double min, double max, Tensor& out) {
  size_t terms = 0;
  Activation activation;
  WICK_TRY(check_dtype(ctx, "input", input, DType::Float32));
  WICK_TRY(check_rank(ctx, "input", input, 1, kMaxRank));
  WICK_TRY(check_panels(ctx, "weights", weights, channels, terms));
  WICK_TRY(read_activation(ctx, curve, min, max, activation));
  Shape shape = input.shape();
  int64_t& features = shape[shape.rank() - 1];
  WICK_CHECK(ctx, static_cast<size_t>(features) == terms, InvalidArgument,
             "the input has shape {}, so {} features, but the weights take {}", shape, features, terms);
  features = channels;
  if (residual != nullptr) {
    WICK_TRY(check_dtype(ctx, "residual", *residual, DType::Float32));
    WICK_TRY(check_shape(ctx, "residual", *residual, shape));
  }
  WICK_TRY(set_output(ctx, out, DType::Float32, shape));
  return ctx.then([&input, &weights, residual, &out, activation, terms, channels](Context& run) {
    const Layer layer{input.numel() / terms,
                      static_cast<size_t>(channels),
                      input.data<float>(),
                      weights,
                      residual != nullptr ? residual->data<float>() : nullptr,
                      out.mutable_data<float>(),
                      activation};
    layer.run(run);
  });
}

}  // namespace
}  // namespace wick::fused

namespace wick::ops {

extern constexpr Op kFusedLinearOut = op<fused::fused_linear>("wick::fused_linear.out");

}  // namespace wick::ops
