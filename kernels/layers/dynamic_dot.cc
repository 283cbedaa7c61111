// A linear layer with int8 or 4-bit weights, whose input is quantized to int8 as it runs.
#include <algorithm>
#include <cmath>

#include "kernels/core/checks.h"
#include "kernels/integer/fixed_point.h"
#include "kernels/layers/filter.h"
#include "kernels/layers/sum.h"
#include "kernels/quantized/affine.h"
#include "kernels/reduction/fast_rows.h"

namespace wick::layers {
namespace {

using dot::RowEncoding;

const FastRows* fast_rows(const Context& ctx) {
  return ctx.fast_loops() != nullptr ? ctx.fast_loops()->rows : nullptr;
}

// As PyTorch chooses it: the range has 0, which is exact.
RowEncoding encoding_of(const FastRows* fast, const float* row, size_t count, float least_scale) {
  double low = 0;
  double high = 0;
  if (fast != nullptr) {
    const float center = 0;
    fast->min({row, 1, count, count, 1}, &center, &low);
    fast->max({row, 1, count, count, 1}, &center, &high);
  }
  for (size_t i = 0; i < count && fast == nullptr; ++i) {
    low = std::min<double>(low, row[i]);
    high = std::isnan(row[i]) ? row[i] : std::max<double>(high, row[i]);
  }
  const float scale = std::max(static_cast<float>(high - low) / 255, least_scale);
  // A row of zeros gives exactly the bias, and one with an infinity gives NaN.
  if (high == low || !std::isfinite(scale)) return {scale * 0, 0};
  return {scale, -128 - std::nearbyint(static_cast<float>(low) / scale)};
}

void store_row(const FastRows* fast, const dot::Levels& levels, const float* row, size_t count,
               const RowEncoding& encoding, uint8_t* to) {
  const Rounding<float> rounding{1 / encoding.scale, 0, encoding.zero_point, -128, 127};
  const size_t spread = levels.turn > 0 ? 2 : levels.bytes;
  uint8_t block[kBlockBytes];
  for (size_t first = 0; first < count; first += kBlockBytes) {
    const size_t some = std::min(kBlockBytes, count - first);
    (fast != nullptr ? fast->quantize : quantize_bytes)(row + first, rounding, block, some);
    levels.store(block, some, 0, to + first * spread);
  }
}

struct DynamicLayer {
  Operands operands;
  const dot::Kernel* kernel = nullptr;
  Filter filter = {};
  const Tensor* scales = nullptr;
  Context::ScratchArray<RowEncoding> encodings = {};
  Context::ScratchArray<uint8_t> levels = {};
  size_t terms = 0, columns = 0;
  float least_scale = 0;
  dot::Activation activation = {};
  bool by_row = false;

  size_t rows() const { return operands.input().numel() / terms; }
  size_t row_bytes() const { return terms * kernel->integers->levels.bytes; }

  void quantize(const Context& ctx, const float* input) const {
    const dot::Levels& form = kernel->integers->levels;
    const RowEncoding whole =
        by_row ? RowEncoding() : encoding_of(fast_rows(ctx), input, rows() * terms, least_scale);
    parallel_for(ctx, rows(), terms, [&](size_t begin, size_t end, size_t /*thread*/) {
      for (size_t row = begin; row < end; ++row) {
        const float* from = input + row * terms;
        const size_t second = form.turn > 0 ? row % 2 : 0;
        ctx[encodings][row] = by_row ? encoding_of(fast_rows(ctx), from, terms, least_scale) : whole;
        store_row(fast_rows(ctx), form, from, terms, ctx[encodings][row],
                  ctx[levels] + (row - second) * row_bytes() + second * form.turn);
      }
    });
  }

  void operator()(const Context& ctx) const {
    dot::Layer layer{*kernel, filter.panels, dot::ImageSize::of_rows(rows(), terms),
                     dot::ImageSize::of_rows(rows(), columns)};
    layer.epilogue = filter.epilogue(ctx, activation);
    layer.epilogue.encodings = ctx[encodings];
    layer.group = terms;
    if (scales->rank() == 2) {
      layer.group /= static_cast<size_t>(scales->size(1));
      layer.group_scales = scales->data<uint16_t>();
    } else {
      layer.epilogue.scales = scales->data<float>();
      layer.epilogue.scale_step = scales->numel() > 1 ? 1 : 0;
    }
    operands.run(ctx, layer.epilogue, [&](const float* input, float* out) {
      quantize(ctx, input);
      layer.run(ctx, ctx[levels], out, {});
    });
  }
};

Status check_weights(Context& ctx, const Tensor& weights, const Tensor& scales, int64_t& terms) {
  WICK_TRY(integer::check_bytes(ctx, "weights", weights));
  WICK_TRY(check_rank(ctx, "weights", weights, 2, 2));
  WICK_CHECK(ctx, weights.is_contiguous() && scales.is_contiguous(), InvalidArgument,
             "the weights or their scales are not in C order");
  const bool has_nibbles = weights.dtype() == DType::UInt8;
  const bool has_groups = has_nibbles && scales.rank() == 2;
  const int64_t groups = has_groups ? scales.size(1) : 1;
  terms = weights.size(1) * (has_nibbles ? 2 : 1);
  WICK_TRY(check_dtype(ctx, "scales", scales, has_groups ? DType::BFloat16 : DType::Float32));
  WICK_TRY(check_shape(
      ctx, "scales", scales,
      has_groups ? Shape{weights.size(0), groups} : Shape{scales.numel() == 1 ? 1 : weights.size(0)}));
  WICK_CHECK(ctx,
             weights.numel() > 0 && (has_nibbles || static_cast<uint64_t>(terms) <= integer::kMaxProducts),
             InvalidArgument, "the weights have shape {}, expected 1 to {} in each row", weights.shape(),
             integer::kMaxProducts);
  WICK_CHECK(ctx, !has_nibbles || (groups > 0 && terms % (groups * int64_t{dot::kNibbleBlock}) == 0),
             InvalidArgument,
             "the weights have shape {} and the scales {}, but a group must have a multiple of {} weights",
             weights.shape(), scales.shape(), dot::kNibbleBlock);
  return Status::Ok;
}

// If they cannot be packed, the portable row reads them where they lie.
Status pack(Context& ctx, const Tensor& weights, const Tensor& scales, const dot::Kernel*& kernel,
            const uint8_t*& panels) {
  const dot::Kernel& portable = weights.dtype() == DType::UInt8 ? dot::portable::kInt4 : dot::portable::kInt8;
  kernel = dot::can_pack(ctx, weights) && dot::can_pack(ctx, scales) ? &dot::best_kernel(ctx, portable)
                                                                     : &portable;
  panels = weights.data<uint8_t>();
  if (kernel == &portable) return Status::Ok;
  dot::Weights plain = dot::Weights::of(weights);
  plain.group = 2 * plain.inputs;
  if (scales.rank() == 2) {
    plain.group /= static_cast<size_t>(scales.size(1));
    plain.group_scales = scales.data<uint16_t>();
  }
  return dot::pack_integers(ctx, *kernel, weights, plain, panels);
}

Status fused_linear_dynamic(Context& ctx, const Tensor& input, const Tensor& weights, const Tensor& scales,
                            const Tensor* bias, bool by_row, double least_scale, const Tensor* residual,
                            std::string_view curve, double min, double max, Tensor& out) {
  int64_t terms = 0;
  Filter filter;
  const dot::Kernel* kernel = nullptr;
  dot::Activation activation;
  WICK_TRY(check_weights(ctx, weights, scales, terms));
  WICK_TRY(pack(ctx, weights, scales, kernel, filter.panels));
  WICK_TRY(read_floats(ctx, "bias", bias, weights.size(0), filter.bias));
  WICK_TRY(dot::read_activation(ctx, curve, min, max, activation));
  WICK_CHECK(ctx, least_scale >= 0x1p-126 && least_scale <= 1, InvalidArgument,
             "the least scale is {}, expected a normal float32 of at most 1", least_scale);
  Shape shape;
  WICK_TRY(check_features(ctx, input, terms, weights.size(0), residual, shape, out));
  if (out.numel() == 0) return ctx.then([](Context& /*run*/) {});

  DynamicLayer layer{{ctx, input, shape, residual, out, linear::Layout::Planar}, kernel, filter, &scales};
  layer.terms = static_cast<size_t>(terms);
  layer.columns = static_cast<size_t>(weights.size(0));
  layer.least_scale = static_cast<float>(least_scale);
  layer.activation = activation;
  layer.by_row = by_row;
  layer.encodings = ctx.reserve<RowEncoding>(layer.rows());
  // Rows may come in pairs, and the last step of a row may reach past it.
  layer.levels = ctx.reserve<uint8_t>(layer.row_bytes() + kAlignment, round_up(layer.rows(), 2));
  return ctx.then(layer);
}

}  // namespace
}  // namespace wick::layers

namespace wick::ops {

extern constexpr Op kFusedLinearDynamicOut =
    op<layers::fused_linear_dynamic>("wick::fused_linear_dynamic.out", kAnyDimOrder);

}  // namespace wick::ops
