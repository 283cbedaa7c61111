// aten::convolution: the choice of an algorithm and a layout.
#include "kernels/core/checks.h"
#include "kernels/core/dtypes.h"
#include "kernels/linear/convolution_arguments.h"

namespace wick::linear {
namespace {

template <class Algorithm>
Status plan(Context& ctx, const Tensor& input, const Tensor& weight, const Tensor* bias,
            const ConvolutionOptions& options, Tensor& out) {
  const DType compute = compute_dtype(input.dtype());
  const Algorithm algorithm(ctx, shape_of(input, weight, out, options), compute);
  const DenseInput images(ctx, &input, {compute, options.layout});
  const DenseInput filters(ctx, &weight, {compute, options.weight_layout});
  const DenseInput biases(ctx, bias, {compute});
  const DenseOutput result(ctx, out, {compute, options.layout});
  return ctx.then([algorithm, images, filters, biases, result, options](Context& run) {
    const DType dtype = compute_dtype(images.tensor().dtype());
    algorithm.run(
        run, {shape_of(images.tensor(), filters.tensor(), result.tensor(), options), dtype,
              images.read(run, {dtype, options.layout}), filters.read(run, {dtype, options.weight_layout}),
              biases.read(run, {dtype}), result.data(run)});
    result.commit(run, {dtype, options.layout});
  });
}

/// The output's layout decides. An input in another one is copied, which costs little beside the arithmetic.
Status choose_algorithm(Context& ctx, const Tensor& input, const Tensor& weight, const Tensor* bias,
                        ConvolutionOptions options, Tensor& out) {
  if (options.transposed) return plan<TransposedConvolution>(ctx, input, weight, bias, options, out);
  const ConvolutionShape shape = shape_of(input, weight, out, options);
  const bool channels_last = has_layout(out, Layout::ChannelsLast) &&
                             !(has_layout(out, Layout::Planar) && has_layout(input, Layout::Planar));
  if (DepthwiseConvolution::takes(ctx, shape, compute_dtype(input.dtype()))) {
    if (channels_last && shape.out_channels == 1) {
      options.layout = Layout::ChannelsLast;
      options.weight_layout = Layout::FiltersLast;
    }
    return plan<DepthwiseConvolution>(ctx, input, weight, bias, options, out);
  }
  if (channels_last) {
    options.layout = Layout::ChannelsLast;
    if (has_layout(weight, Layout::ChannelsLast)) options.weight_layout = Layout::ChannelsLast;
  }
  return plan<PatchConvolution>(ctx, input, weight, bias, options, out);
}

Status convolution(Context& ctx, const Tensor& input, const Tensor& weight, const Tensor* bias,
                   IntList stride, IntList padding, IntList dilation, bool transposed, IntList output_padding,
                   int64_t groups, Tensor& out) {
  ConvolutionOptions options;
  Shape shape;
  WICK_TRY(check_convolution(
      ctx, {input, weight, bias, stride, padding, dilation, transposed, output_padding, groups}, options,
      shape));
  WICK_TRY(set_output(ctx, out, input.dtype(), shape));
  if (out.numel() == 0) return ctx.then([](Context& /*run*/) {});
  WICK_TRY(check_pixels(ctx, "the input", input));
  return choose_algorithm(ctx, input, weight, bias, options, out);
}

}  // namespace
}  // namespace wick::linear

namespace wick::ops {

using namespace linear;

extern constexpr Op kConvolutionOut = op<convolution>("aten::convolution.out", kAnyDimOrder);

}  // namespace wick::ops
