// Quantizing and dequantizing by tensor, by channel and by token, and the quantized sum.
#include "kernels/core/cursor.h"
#include "kernels/core/parallel.h"
#include "kernels/quantized/affine.h"

namespace wick::ops {
namespace {

using OptionalDType = std::optional<int64_t>;

// One scale and zero point, given as numbers.
struct Pair {
  double scale = 0;
  int64_t zero_point = 0;

  Parameters parameters() const { return {{DType::Float64, &scale, 0}, {DType::Int64, &zero_point, 0}}; }
};

// The run step of all but the sum. It quantizes if the input is floating.
struct Conversion {
  const Tensor* input;
  Tensor* out;
  QuantizedRange limits = {};
  Arithmetic arithmetic = {};
  Pair pair = {};  // Serves if there is no tensor of scales.
  const Tensor* scales = nullptr;
  const Tensor* zero_points = nullptr;
  int first_dim = 0;  // The parameters vary along the dimensions from this one up to `end_dim`.
  int end_dim = 0;

  void operator()(Context& ctx) const {
    const Shape shape = out->shape();
    Strides strides{};
    ptrdiff_t stride = 1;
    for (int dim = end_dim - 1; dim >= first_dim && out->numel() > 0; --dim) {
      strides[static_cast<size_t>(dim)] = stride;
      stride *= static_cast<ptrdiff_t>(shape[dim]);
    }
    parallel_for(ctx, out->numel(), 1, [&](size_t begin, size_t end, size_t /*thread*/) {
      Cursor source(shape, input->strides(), out->dim_order(), begin);
      Cursor place(shape, strides, out->dim_order(), begin);
      while (begin < end) {
        const size_t count = std::min({end - begin, source.left_in_run(), place.left_in_run()});
        const ConstRow from = row_of(*input, source.offset(), source.step());
        const Row to = mutable_row_of(*out, static_cast<ptrdiff_t>(begin));
        const Parameters parameters = scales != nullptr
                                          ? parameters_at(*scales, zero_points, place.offset(), place.step())
                                          : pair.parameters();
        if (is_floating(from.dtype)) {
          quantize(ctx, from, parameters, limits, arithmetic, to, count);
        } else {
          dequantize(ctx, from, parameters, arithmetic, to, count);
        }
        source.advance(count);
        place.advance(count);
        begin += count;
      }
    });
  }

  Status check(Context& ctx, const Tensor& real, const Tensor& quantized, int64_t low, int64_t high,
               int64_t dtype) {
    WICK_TRY(check_floating(ctx, real.dtype()));
    WICK_TRY(check_limits(ctx, quantized.dtype(), low, high, limits));
    WICK_TRY(check_named_dtype(ctx, dtype, quantized));
    arithmetic.in_double = real.dtype() == DType::Float64;
    return ctx.resize(*out, input->shape());
  }
  Status check_quantize(Context& ctx, int64_t low, int64_t high, int64_t dtype) {
    return check(ctx, *input, *out, low, high, dtype);
  }
  Status check_dequantize(Context& ctx, int64_t low, int64_t high, int64_t dtype, OptionalDType out_dtype) {
    WICK_TRY(check_named_dtype(ctx, out_dtype, *out));
    return check(ctx, *out, *input, low, high, dtype);
  }

  // Each of these ends the prepare step.

  Status per_tensor(Context& ctx, Pair numbers) {
    pair = numbers;
    return ctx.then(*this);
  }
  Status along(Context& ctx, const Tensor& scale_tensor, const Tensor* zero_point_tensor, int first,
               int end) {
    scales = &scale_tensor;
    zero_points = zero_point_tensor;
    first_dim = first;
    end_dim = end;
    size_t count = 1;
    for (int dim = first; dim < end; ++dim) count *= static_cast<size_t>(input->size(dim));
    WICK_TRY(check_parameters(ctx, "scales", scales, count));
    WICK_TRY(check_parameters(ctx, "zero points", zero_points, count));
    return ctx.then(*this);
  }
  Status per_channel(Context& ctx, const Tensor& scale_tensor, const Tensor* zero_point_tensor,
                     int64_t axis) {
    int dim = 0;
    WICK_TRY(check_rank(ctx, "the input", *input, 1, kMaxRank));
    WICK_TRY(wrap_dim(ctx, axis, input->rank(), dim));
    // These are read by index, which in more dimensions would depend on their dim order.
    WICK_TRY(check_rank(ctx, "scales", scale_tensor, 0, 1));
    if (zero_point_tensor != nullptr) WICK_TRY(check_rank(ctx, "zero_points", *zero_point_tensor, 0, 1));
    arithmetic.in_double |= scale_tensor.dtype() == DType::Float64;
    return along(ctx, scale_tensor, zero_point_tensor, dim, dim + 1);
  }
  Status per_token(Context& ctx, const Tensor& scale_tensor, const Tensor& zero_point_tensor) {
    arithmetic.in_double |= scale_tensor.dtype() == DType::Float64;
    arithmetic.rounds_last = true;
    return along(ctx, scale_tensor, &zero_point_tensor, 0, input->rank() - 1);
  }
};

Status quantize_per_tensor(Context& ctx, const Tensor& input, double scale, int64_t zero_point, int64_t low,
                           int64_t high, int64_t dtype, Tensor& out) {
  Conversion conversion{&input, &out};
  WICK_TRY(conversion.check_quantize(ctx, low, high, dtype));
  return conversion.per_tensor(ctx, {scale, zero_point});
}

Status quantize_per_tensor_tensor(Context& ctx, const Tensor& input, const Tensor& scale,
                                  const Tensor& zero_point, int64_t low, int64_t high, int64_t dtype,
                                  Tensor& out) {
  Conversion conversion{&input, &out};
  WICK_TRY(conversion.check_quantize(ctx, low, high, dtype));
  return conversion.along(ctx, scale, &zero_point, 0, 0);
}

Status quantize_per_channel(Context& ctx, const Tensor& input, const Tensor& scales,
                            const Tensor& zero_points, int64_t axis, int64_t low, int64_t high, int64_t dtype,
                            Tensor& out) {
  Conversion conversion{&input, &out};
  WICK_TRY(conversion.check_quantize(ctx, low, high, dtype));
  return conversion.per_channel(ctx, scales, &zero_points, axis);
}

Status quantize_per_token(Context& ctx, const Tensor& input, const Tensor& scales, const Tensor& zero_points,
                          int64_t low, int64_t high, int64_t dtype, Tensor& out) {
  Conversion conversion{&input, &out};
  WICK_TRY(conversion.check_quantize(ctx, low, high, dtype));
  return conversion.per_token(ctx, scales, zero_points);
}

Status dequantize_per_tensor(Context& ctx, const Tensor& input, double scale, int64_t zero_point, int64_t low,
                             int64_t high, int64_t dtype, OptionalDType out_dtype, Tensor& out) {
  Conversion conversion{&input, &out};
  WICK_TRY(conversion.check_dequantize(ctx, low, high, dtype, out_dtype));
  return conversion.per_tensor(ctx, {scale, zero_point});
}

Status dequantize_per_tensor_tensor(Context& ctx, const Tensor& input, const Tensor& scale,
                                    const Tensor& zero_point, int64_t low, int64_t high, int64_t dtype,
                                    OptionalDType out_dtype, Tensor& out) {
  Conversion conversion{&input, &out};
  WICK_TRY(conversion.check_dequantize(ctx, low, high, dtype, out_dtype));
  return conversion.along(ctx, scale, &zero_point, 0, 0);
}

Status dequantize_per_channel(Context& ctx, const Tensor& input, const Tensor& scales,
                              const Tensor* zero_points, int64_t axis, int64_t low, int64_t high,
                              int64_t dtype, OptionalDType out_dtype, Tensor& out) {
  Conversion conversion{&input, &out};
  WICK_TRY(conversion.check_dequantize(ctx, low, high, dtype, out_dtype));
  return conversion.per_channel(ctx, scales, zero_points, axis);
}

Status dequantize_per_token(Context& ctx, const Tensor& input, const Tensor& scales,
                            const Tensor& zero_points, int64_t low, int64_t high, int64_t dtype,
                            int64_t out_dtype, Tensor& out) {
  Conversion conversion{&input, &out};
  WICK_TRY(conversion.check_dequantize(ctx, low, high, dtype, out_dtype));
  return conversion.per_token(ctx, scales, zero_points);
}

Status add(Context& ctx, const Tensor& a, double a_scale, int64_t a_zero_point, int64_t a_low, int64_t a_high,
           const Tensor& b, double b_scale, int64_t b_zero_point, int64_t b_low, int64_t b_high, double scale,
           int64_t zero_point, int64_t low, int64_t high, Tensor& out) {
  QuantizedRange limits;
  WICK_TRY(check_limits(ctx, a.dtype(), a_low, a_high, limits));
  WICK_TRY(check_limits(ctx, b.dtype(), b_low, b_high, limits));
  WICK_TRY(check_limits(ctx, out.dtype(), low, high, limits));
  WICK_TRY(check_shape(ctx, "b", b, a.shape()));
  WICK_TRY(ctx.resize(out, a.shape()));
  const Pair a_pair{a_scale, a_zero_point};
  const Pair b_pair{b_scale, b_zero_point};
  return ctx.then([&a, a_pair, &b, b_pair, pair = Pair{scale, zero_point}, limits, &out](Context& run) {
    parallel_for(run, out.numel(), 4, [&](size_t begin, size_t end, size_t /*thread*/) {
      float sums[kBlockLength<float>];
      float others[kBlockLength<float>];
      for (; begin < end; begin += kBlockLength<float>) {
        const size_t count = std::min(kBlockLength<float>, end - begin);
        const auto first = static_cast<ptrdiff_t>(begin);
        dequantize(run, row_of(a, first), a_pair.parameters(), {}, {DType::Float32, sums}, count);
        dequantize(run, row_of(b, first), b_pair.parameters(), {}, {DType::Float32, others}, count);
        for (size_t i = 0; i < count; ++i) sums[i] += others[i];
        quantize(run, {DType::Float32, sums}, pair.parameters(), limits, {}, mutable_row_of(out, first),
                 count);
      }
    });
  });
}

}  // namespace

extern constexpr Op kQuantizePerTensorOut =
    op<quantize_per_tensor>("quantized_decomposed::quantize_per_tensor.out", kAnyDimOrder);
extern constexpr Op kQuantizePerTensorTensorOut =
    op<quantize_per_tensor_tensor>("quantized_decomposed::quantize_per_tensor.Tensor_out", kAnyDimOrder);
extern constexpr Op kQuantizePerChannelOut =
    op<quantize_per_channel>("quantized_decomposed::quantize_per_channel.out", kAnyDimOrder);
extern constexpr Op kQuantizePerTokenOut =
    op<quantize_per_token>("quantized_decomposed::quantize_per_token.out");
extern constexpr Op kDequantizePerTensorOut =
    op<dequantize_per_tensor>("quantized_decomposed::dequantize_per_tensor.out", kAnyDimOrder);
extern constexpr Op kDequantizePerTensorTensorOut =
    op<dequantize_per_tensor_tensor>("quantized_decomposed::dequantize_per_tensor.Tensor_out", kAnyDimOrder);
extern constexpr Op kDequantizePerChannelOut =
    op<dequantize_per_channel>("quantized_decomposed::dequantize_per_channel.out", kAnyDimOrder);
extern constexpr Op kDequantizePerTokenOut =
    op<dequantize_per_token>("quantized_decomposed::dequantize_per_token.out");
extern constexpr Op kQuantizedAddOut = op<add>("quantized_decomposed::add.out");

}  // namespace wick::ops
