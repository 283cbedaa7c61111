// The gradients of a convolution. That of the input is the opposite kind of convolution, and the other two
// are matrix products.
#include <array>
#include <cstring>

#include "kernels/core/checks.h"
#include "kernels/core/compute.h"
#include "kernels/linear/convolution_arguments.h"

namespace wick::linear {
namespace {

enum Operand : uint8_t { kGradOutput, kInput, kWeight, kGradInput, kGradWeight, kGradBias, kOperands };

struct Tensors {
  std::array<const Tensor*, kGradInput> given;
  /// Null for those that are not asked for.
  std::array<Tensor*, kOperands - kGradInput> gradients;

  const Tensor* operator[](size_t i) const { return i < kGradInput ? given[i] : gradients[i - kGradInput]; }
  DType compute() const { return compute_dtype(given[kInput]->dtype()); }
  /// In floats. Only a 16-bit tensor has a copy.
  size_t copy_size(size_t i) const {
    return (*this)[i] != nullptr && is_half((*this)[i]->dtype()) ? (*this)[i]->numel() : 0;
  }
};

struct PatchRows {
  const ConvolutionShape& shape;
  size_t panel_width;
};

/// Writes panels of the matrix that has a row for each output pixel, and a column for each channel and tap.
void make_patch_rows(const void* state, const Matrix& image, const Block& block, void* to) {
  const auto& [shape, width] = *static_cast<const PatchRows*>(state);
  const size_t bytes = element_size(image.dtype);
  std::memset(to, 0, block.rows * round_up(block.columns, width) * bytes);
  Position tap(shape, &ConvolutionAxis::kernel, block.column);
  for (size_t j = 0; j < block.columns; ++j, tap.advance()) {
    const size_t top = j / width * width * block.rows + j % width;
    Position pixel(shape, &ConvolutionAxis::output, block.row);
    for (size_t i = 0; i < block.rows; ++i, pixel.advance()) {
      const int32_t z = shape.z.origin(pixel.z) + tap.z * shape.z.dilation;
      const int32_t y = shape.y.origin(pixel.y) + tap.y * shape.y.dilation;
      const int32_t x = shape.x.origin(pixel.x) + tap.x * shape.x.dilation;
      if (!shape.z.is_inside(z) || !shape.y.is_inside(y) || !shape.x.is_inside(x)) continue;
      std::memcpy(element_at(to, image.dtype, as_offset(top + i * width)),
                  image.from(tap.box, pixel_offset(shape, z, y, x)).data, bytes);
    }
  }
}

/// For a convolution that is not transposed, from `input` to `output`.
void weight_gradient(const Context& ctx, const Gemm& gemm, const ConvolutionShape& shape, const void* input,
                     const void* output, void* gradient) {
  const DType dtype = gemm.dtype();
  const PatchRows patches{shape, matmul_loops(ctx, dtype).panel_width};
  const Matrix inputs{dtype, input, as_offset(shape.input_pixels()), 1};
  const Matrix outputs{dtype, output, as_offset(shape.output_pixels()), 1};
  const size_t terms = shape.in_channels * shape.taps();
  for (size_t image = 0; image < shape.images; ++image) {
    gemm.run(ctx, shape.groups, [&](size_t group) {
      const size_t i = image * shape.groups + group;
      void* sums = element_at(gradient, dtype, as_offset(group * shape.out_channels * terms));
      const Matrix so_far{dtype, sums, as_offset(terms), 1};
      GemmTask task{{shape.out_channels, terms, shape.output_pixels(),
                     outputs.from(i * shape.out_channels, 0), inputs.from(i * shape.in_channels, 0), so_far,
                     sums, as_offset(terms)}};
      task.b_maker = {make_patch_rows, &patches};
      return task;
    });
  }
}

template <class T>
void bias_gradient(const Around& sizes, const void* output, void* gradient) {
  for (size_t channel = 0; channel < sizes.size; ++channel) {
    double sum = 0;
    for (size_t image = 0; image < sizes.outer; ++image) {
      const T* plane = static_cast<const T*>(output) + (image * sizes.size + channel) * sizes.inner;
      for (size_t i = 0; i < sizes.inner; ++i) sum += plane[i];
    }
    static_cast<T*>(gradient)[channel] = static_cast<T>(sum);
  }
}

/// `opposite` describes the convolution from the output's gradient to the input's.
template <class Algorithm>
void compute_gradients(const Context& ctx, const Algorithm& algorithm, const Tensors& t,
                       ConvolutionOptions opposite, const void* const* given, void* const* results) {
  if (results[kGradInput] != nullptr) {
    algorithm.run(ctx, {shape_of(*t[kGradOutput], *t[kWeight], *t[kInput], opposite), t.compute(),
                        given[kGradOutput], given[kWeight], nullptr, results[kGradInput]});
  }
  if (results[kGradWeight] != nullptr) {
    const Operand from = opposite.transposed ? kInput : kGradOutput;
    const Operand to = opposite.transposed ? kGradOutput : kInput;
    opposite.transposed = false;
    fill(0, {t.compute(), results[kGradWeight]}, t[kWeight]->numel());
    weight_gradient(ctx, algorithm.gemm(), shape_of(*t[from], *t[kWeight], *t[to], opposite), given[from],
                    given[to], results[kGradWeight]);
  }
  if (results[kGradBias] != nullptr) {
    (t.compute() == DType::Float32 ? bias_gradient<float> : bias_gradient<double>)(Around(*t[kGradOutput], 1),
                                                                                   given[kGradOutput],
                                                                                   results[kGradBias]);
  }
}

template <class Algorithm>
Status plan(Context& ctx, const Tensors& t, const ConvolutionOptions& opposite) {
  const Algorithm algorithm(ctx, shape_of(*t[kGradOutput], *t[kWeight], *t[kInput], opposite), t.compute());
  // The copies follow one another, as a closure has no room for six handles.
  const auto copies = ctx.reserve<float>(t.copy_size(0));
  for (size_t i = 1; i < kOperands; ++i) ctx.reserve<float>(t.copy_size(i));
  return ctx.then([algorithm, t, copies, opposite](Context& run) {
    const void* given[kOperands] = {};
    void* results[kOperands] = {};
    float* copy = run[copies];
    for (size_t i = 0; i < kOperands; copy += t.copy_size(i++)) {
      const bool is_copied = t.copy_size(i) > 0;
      if (i < kGradInput) {
        if (is_copied) load(row_of(*t[i]), copy, t[i]->numel(), run.fast_loops());
        given[i] = is_copied ? copy : t[i]->data();
      } else if (t[i] != nullptr) {
        results[i] = is_copied ? copy : t.gradients[i - kGradInput]->mutable_data();
      }
    }
    compute_gradients(run, algorithm, t, opposite, given, results);
    for (size_t i = kGradInput; i < kOperands; ++i) {
      if (t.copy_size(i) == 0) continue;
      store(static_cast<const float*>(results[i]), mutable_row_of(*t.gradients[i - kGradInput]),
            t[i]->numel(), run.fast_loops());
    }
  });
}

Status convolution_backward(Context& ctx, const Tensor& grad_output, const Tensor& input,
                            const Tensor& weight, std::optional<IntList> /*bias_sizes*/, IntList stride,
                            IntList padding, IntList dilation, bool transposed, IntList output_padding,
                            int64_t groups, Span<const uint8_t> output_mask, Tensor& grad_input,
                            Tensor& grad_weight, Tensor& grad_bias) {
  if (!is_floating(input.dtype())) return unsupported_dtype(ctx, input.dtype());
  ConvolutionOptions options;
  Shape shape;
  WICK_TRY(check_convolution(
      ctx, {input, weight, nullptr, stride, padding, dilation, transposed, output_padding, groups}, options,
      shape));
  WICK_TRY(check_dtype(ctx, "grad_output", grad_output, input.dtype()));
  WICK_TRY(check_shape(ctx, "grad_output", grad_output, shape));
  WICK_CHECK(ctx, output_mask.size() == 3, InvalidArgument, "output_mask has {} values, expected 3",
             output_mask.size());

  Tensors t{{&grad_output, &input, &weight}, {&grad_input, &grad_weight, &grad_bias}};
  const Shape shapes[] = {input.shape(), weight.shape(), {shape[1]}};
  for (size_t i = 0; i < output_mask.size(); ++i) {
    if (output_mask[i] != 0) {
      WICK_TRY(set_output(ctx, *t.gradients[i], input.dtype(), shapes[i]));
    } else {
      t.gradients[i] = nullptr;
    }
  }
  if (grad_output.numel() == 0) {
    return ctx.then([t](Context& /*run*/) {
      for (Tensor* gradient : t.gradients) {
        if (gradient != nullptr) fill(0, mutable_row_of(*gradient), gradient->numel());
      }
    });
  }
  WICK_TRY(check_pixels(ctx, "the input", input));
  WICK_TRY(check_pixels(ctx, "grad_output", grad_output));
  options.transposed = !transposed;
  if (!transposed) return plan<TransposedConvolution>(ctx, t, options);
  for (int dim = 2; dim < input.rank(); ++dim) {
    const int64_t padded = shape[dim] + int64_t{2} * options.padding[kAxes - input.rank() + dim];
    WICK_CHECK(ctx, padded <= INT32_MAX, InvalidArgument,
               "the padded output has size {} in dimension {}, over {}", padded, dim, INT32_MAX);
  }
  return plan<PatchConvolution>(ctx, t, options);
}

}  // namespace
}  // namespace wick::linear

namespace wick::ops {

extern constexpr Op kConvolutionBackwardOut =
    op<linear::convolution_backward>("aten::convolution_backward.out");

}  // namespace wick::ops
