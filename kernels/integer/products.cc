// Convolutions and linear layers on 8-bit activations and int8 weights. A model on a host runs them on the
// kernel table. Firmware has the loops here, which need no scratch and read the weights where they lie.
#include <utility>

#include "kernels/core/parallel.h"
#include "kernels/integer/fixed_point.h"
#include "kernels/integer/windows.h"
#include "kernels/layers/integer_layer.h"

namespace wick::ops {
namespace {

using integer::Decoder;
using integer::kHeight;
using integer::Multiplier;
using integer::Reach;

struct Loop {
  ptrdiff_t count;
  ptrdiff_t input_step;
  ptrdiff_t weight_step;
};

int32_t inner_product(Decoder decode, const uint8_t* input, const int8_t* weights, Loop loop) {
  int32_t sum = 0;
  for (ptrdiff_t i = 0; i < loop.count; ++i)
    sum += decode(input[i * loop.input_step]) * weights[i * loop.weight_step];
  return sum;
}

int32_t inner_product(Decoder decode, const uint8_t* input, const int8_t* weights, Loop outer, Loop middle,
                      Loop inner) {
  // The longest goes innermost: a depthwise or a first convolution has few channels to sum over.
  if (middle.count > inner.count) std::swap(middle, inner);
  int32_t sum = 0;
  for (ptrdiff_t i = 0; i < outer.count; ++i) {
    for (ptrdiff_t j = 0; j < middle.count; ++j) {
      sum += inner_product(decode, input + i * outer.input_step + j * middle.input_step,
                           weights + i * outer.weight_step + j * middle.weight_step, inner);
    }
  }
  return sum;
}

// What the two operators share. The weight's first dimension is the output's channels.
struct Layer {
  const Tensor* input;
  const Tensor* weight;
  const Tensor* bias;
  const Tensor* scales;
  Tensor* out;
  Decoder decode = {};
  integer::Encoder encode = {};

  size_t channels() const { return static_cast<size_t>(weight->size(0)); }
  size_t products() const { return weight->numel() / channels(); }
  int64_t bias_of(size_t channel) const { return bias != nullptr ? bias->data<int32_t>()[channel] : 0; }
  Multiplier multiplier_of(size_t channel) const {
    return Multiplier(scales->data<float>()[scales->numel() > 1 ? channel : 0]);
  }

  Status prepare(Context& ctx, int64_t zero_point, int64_t out_zero_point, int64_t out_min, int64_t out_max) {
    WICK_TRY(decode.prepare(ctx, "input", *input, zero_point));
    WICK_TRY(encode.prepare(ctx, *out, out_zero_point, out_min, out_max));
    WICK_TRY(check_dtype(ctx, "weight", *weight, DType::Int8));
    WICK_CHECK(ctx, weight->numel() > 0 && products() <= integer::kMaxProducts, InvalidArgument,
               "the weight has shape {}, expected 1 to {} elements for each output channel", weight->shape(),
               integer::kMaxProducts);
    WICK_TRY(check_dtype(ctx, "scales", *scales, DType::Float32));
    WICK_TRY(check_shape(ctx, "scales", *scales, {scales->numel() == 1 ? 1 : weight->size(0)}));
    if (bias == nullptr) return Status::Ok;
    WICK_TRY(check_dtype(ctx, "bias", *bias, DType::Int32));
    return check_shape(ctx, "bias", *bias, {weight->size(0)});
  }

  layers::IntegerLayer for_table() const {
    const int excess = out->dtype() == DType::UInt8 ? 128 : 0;
    const auto level = [&](int own) { return static_cast<int8_t>(own - excess); };
    return {*input,
            *weight,
            bias,
            *scales,
            *out,
            decode.zero() - 128,
            {level(encode.zero_point()), level(encode.low()), level(encode.high()),
             static_cast<uint8_t>(excess)}};
  }

  // Only the run step may read them.
  Status check_scales(Context& ctx) const {
    for (size_t i = 0; i < scales->numel(); ++i)
      WICK_TRY(integer::check_scale(ctx, "a scale", scales->data<float>()[i]));
    return Status::Ok;
  }
};

void convolve(const Layer& layer, const Sliding& window, const Volume& to, uint8_t* result_data, size_t begin,
              size_t end) {
  const int dims = layer.input->rank() - 2;
  const Volume from(*layer.input, dims);
  const Volume filter(*layer.weight, dims);
  const ptrdiff_t outputs_per_group = to.channels / (from.channels / filter.channels);
  const Loop depth{filter.channels, from.channel_step, filter.channel_step};
  for (size_t plane = begin; plane < end; ++plane) {
    const auto n = static_cast<ptrdiff_t>(plane) / to.channels;
    const auto c = static_cast<ptrdiff_t>(plane) % to.channels;
    const uint8_t* group =
        layer.input->data<uint8_t>() + from.offset(n, c / outputs_per_group * filter.channels, 0, 0);
    const int64_t bias = layer.bias_of(static_cast<size_t>(c));
    const Multiplier scaled = layer.multiplier_of(static_cast<size_t>(c));
    const auto result = [&](const Reach& rows, const Reach& columns, ptrdiff_t /*y*/, ptrdiff_t /*x*/) {
      const int32_t sum =
          inner_product(layer.decode, group + rows.offset + columns.offset,
                        layer.weight->data<int8_t>() + filter.offset(c, 0, 0, rows.first, columns.first),
                        {rows.count, rows.step, filter.steps[kHeight]},
                        {columns.count, columns.step, filter.steps[kWidth]}, depth);
      return layer.encode(scaled(bias + sum));
    };
    integer::fill_plane(window, from, to, result_data + to.offset(n, c, 0, 0), result);
  }
}

struct Convolution {
  Layer layer;
  Sliding window = {};

  // `shape` becomes that of the result.
  Status prepare(Context& ctx, const IntList& stride, const IntList& padding, const IntList& dilation,
                 int64_t groups, Shape& shape) {
    const Tensor& input = *layer.input;
    const Tensor& weight = *layer.weight;
    const int dims = weight.rank() - 2;
    WICK_CHECK(ctx, groups > 0 && weight.size(0) % groups == 0, InvalidArgument,
               "the weight {} cannot be split into {} groups", weight.shape(), groups);
    WICK_CHECK(ctx, input.size(1) == weight.size(1) * groups, InvalidArgument,
               "the input {} has {} channels, but the weight {} with groups={} takes {}", input.shape(),
               input.size(1), weight.shape(), groups, weight.size(1) * groups);
    for (int i = 0; i < dims; ++i) window.kernel[kAxes - dims + i] = static_cast<int32_t>(weight.size(2 + i));
    WICK_TRY(read_per_axis(ctx, "stride", stride, dims, 1, true, window.stride));
    WICK_TRY(read_per_axis(ctx, "padding", padding, dims, 0, true, window.padding));
    WICK_TRY(read_per_axis(ctx, "dilation", dilation, dims, 1, true, window.dilation));
    shape = input.shape();
    shape[1] = weight.size(0);
    return integer::place_windows(ctx, input, dims, window, false, shape);
  }

  layers::IntegerLayer for_table(int64_t groups) const {
    layers::IntegerLayer packed = layer.for_table();
    packed.window = {dot::Axis::of(window.along(kHeight)), dot::Axis::of(window.along(kWidth))};
    packed.groups = static_cast<size_t>(groups);
    return packed;
  }

  void run(const Context& ctx, const Volume& to, uint8_t* result) const {
    const auto pixels = static_cast<size_t>(to.sizes[kHeight] * to.sizes[kWidth]);
    parallel_for(ctx, static_cast<size_t>(to.batch * to.channels),
                 std::min(pixels, kWorkPerTask) * layer.products(),
                 [&](size_t begin, size_t end, size_t /*thread*/) {
                   convolve(layer, window, to, result, begin, end);
                 });
  }
};

Status convolution(Context& ctx, const Tensor& input, int64_t zero_point, const Tensor& weight,
                   const Tensor* bias, IntList stride, IntList padding, IntList dilation, int64_t groups,
                   const Tensor& scales, int64_t out_zero_point, int64_t out_min, int64_t out_max,
                   Tensor& out) {
  WICK_TRY(check_rank(ctx, "weight", weight, 3, 4));
  WICK_TRY(check_spatial(ctx, input, weight.rank() - 2, true));
  Convolution conv{{&input, &weight, bias, &scales, &out}};
  WICK_TRY(conv.layer.prepare(ctx, zero_point, out_zero_point, out_min, out_max));
  Shape shape;
  WICK_TRY(conv.prepare(ctx, stride, padding, dilation, groups, shape));
  WICK_TRY(ctx.resize(out, shape));
  if constexpr (!kSmallBlocks) {
    if (const layers::IntegerLayer packed = conv.for_table(groups); packed.suits_table(ctx))
      return packed.plan(ctx);
  }
  return ctx.then([conv](Context& run) {
    WICK_TRY(conv.layer.check_scales(run));
    Tensor& result = *conv.layer.out;
    conv.run(run, Volume(result, result.rank() - 2), result.mutable_data<uint8_t>());
    return Status::Ok;
  });
}

Status convolution_part(Context& ctx, const Tensor& input, int64_t zero_point, const Tensor& weight,
                        const Tensor* bias, IntList stride, IntList padding, IntList dilation, int64_t groups,
                        const Tensor& scales, int64_t out_zero_point, int64_t out_min, int64_t out_max,
                        const Tensor* rest, int64_t first, int64_t total, Tensor& out) {
  WICK_TRY(check_rank(ctx, "weight", weight, 4, 4));
  WICK_TRY(check_spatial(ctx, input, 2, true));
  Convolution conv{{&input, &weight, bias, &scales, &out}};
  WICK_TRY(conv.layer.prepare(ctx, zero_point, out_zero_point, out_min, out_max));
  Shape shape;
  WICK_TRY(conv.prepare(ctx, stride, padding, dilation, groups, shape));
  layers::Slot slot;
  WICK_TRY(slot.prepare(ctx, {rest, first, total, out}, shape, {&input, &weight, bias, &scales}));
  if (out.numel() == 0) return ctx.then([](Context& /*run*/) {});
  if constexpr (!kSmallBlocks) {
    layers::IntegerLayer packed = conv.for_table(groups);
    packed.slot = &slot;
    if (packed.suits_table(ctx)) return packed.plan(ctx);
  }
  return ctx.then([conv, slot](Context& run) {
    WICK_TRY(conv.layer.check_scales(run));
    Volume to(slot.tensor(), 2);
    to.steps[kWidth] = to.channels;
    to.steps[kHeight] = to.sizes[kWidth] * to.channels;
    to.batch_step = to.sizes[kHeight] * to.steps[kHeight];
    to.channel_step = 1;
    to.channels = static_cast<ptrdiff_t>(conv.layer.channels());
    conv.run(run, to, static_cast<uint8_t*>(slot.open(run)));
    slot.commit(run);
    return Status::Ok;
  });
}

Status linear(Context& ctx, const Tensor& input, int64_t zero_point, const Tensor& weight, const Tensor* bias,
              const Tensor& scales, int64_t out_zero_point, int64_t out_min, int64_t out_max, Tensor& out) {
  WICK_TRY(check_rank(ctx, "weight", weight, 2, 2));
  WICK_TRY(check_rank(ctx, "input", input, 1, kMaxRank));
  Layer layer{&input, &weight, bias, &scales, &out};
  WICK_TRY(layer.prepare(ctx, zero_point, out_zero_point, out_min, out_max));
  Shape shape = input.shape();
  int64_t& features = shape[shape.rank() - 1];
  WICK_CHECK(ctx, features == weight.size(1), InvalidArgument,
             "the input {} has {} features, but the weight {} takes {}", input.shape(), features,
             weight.shape(), weight.size(1));
  features = weight.size(0);
  WICK_TRY(ctx.resize(out, shape));
  if constexpr (!kSmallBlocks) {
    if (const layers::IntegerLayer packed = layer.for_table(); packed.suits_table(ctx))
      return packed.plan(ctx);
  }
  return ctx.then([layer](Context& run) {
    WICK_TRY(layer.check_scales(run));
    const size_t depth = layer.products();
    parallel_for(run, layer.out->numel(), depth, [&](size_t begin, size_t end, size_t /*thread*/) {
      for (size_t i = begin; i < end; ++i) {
        const size_t c = i % layer.channels();
        const int32_t sum =
            inner_product(layer.decode, layer.input->data<uint8_t>() + i / layer.channels() * depth,
                          layer.weight->data<int8_t>() + c * depth, {static_cast<ptrdiff_t>(depth), 1, 1});
        layer.out->mutable_data<uint8_t>()[i] = layer.encode(layer.multiplier_of(c)(layer.bias_of(c) + sum));
      }
    });
    return Status::Ok;
  });
}

}  // namespace

extern constexpr Op kIntegerConvolutionOut = op<convolution>("wick::integer_convolution.out", kAnyDimOrder);
extern constexpr Op kIntegerConvolutionPartOut =
    op<convolution_part>("wick::integer_convolution.part_out", kAnyDimOrder | kMindsOverlap);
extern constexpr Op kIntegerLinearOut = op<linear>("wick::integer_linear.out");

}  // namespace wick::ops
