// The curves and the depthwise loop of the fused operators, and the table of all their loops.
#include "kernels/simd/fused.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/fused.cc"
#include <hwy/foreach_target.h>  // Must come before highway.h.

#include <hwy/highway.h>

#include "kernels/simd/activation-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wick::simd::HWY_NAMESPACE::panel {
namespace {

using fused::Curve;
using fused::DepthwiseBlock;
using fused::kDepthwiseGroup;

template <Vector (*kCurve)(Vector)>
HWY_NOINLINE void apply(float* results, size_t rows, size_t stride, size_t columns) {
  if (stride == columns) columns *= std::exchange(rows, 1);
  const size_t bulk = columns - columns % kLanes;
  for (size_t i = 0; i < rows; ++i) {
    float* row = results + i * stride;
    for (size_t j = 0; j < bulk; j += kLanes) hn::StoreU(kCurve(hn::LoadU(d, row + j)), d, row + j);
    if (bulk < columns)
      hn::StoreN(kCurve(hn::LoadN(d, row + bulk, columns - bulk)), d, row + bulk, columns - bulk);
  }
}

HWY_INLINE Vector gelu(Vector x) { return math::gelu(d, x); }
HWY_INLINE Vector gelu_tanh(Vector x) { return math::gelu_tanh(d, x); }
HWY_INLINE Vector hard_swish(Vector x) { return hn::Mul(x, hard_sigmoid(x)); }
HWY_INLINE Vector sigmoid(Vector x) { return math::sigmoid(d, x); }
HWY_INLINE Vector silu(Vector x) { return math::gated(d, x, x); }
HWY_INLINE Vector tanh(Vector x) { return math::tanh(d, x); }

/// Makes one vector of channels for a line of pixels. With a constant width and stride, each input is loaded
/// once for all the sums that it is part of. A kWidth of 0 serves any.
template <size_t kWidth, size_t kStride>
HWY_NOINLINE void filter_line(const DepthwiseBlock& block, const float* line, size_t channel, float* out) {
  const size_t width = kWidth != 0 ? kWidth : block.kernel_width;
  const size_t stride = kWidth != 0 ? kStride : block.stride_x;
  const size_t out_stride = block.out.stride;
  const size_t channels = block.channels - channel;
  const bool clamps = block.activation.clamps();
  for (size_t x = 0; x < block.width; x += kDepthwiseGroup) {
    Vector sums[kDepthwiseGroup];
    const auto for_each_sum = [&](const auto& body) HWY_ATTR __attribute__((always_inline)) {
#pragma GCC unroll 8
      for (size_t i = 0; i < kDepthwiseGroup; ++i) body(sums[i], i);
    };
    const float* weights = block.filter_of(channel);
    for_each_sum([&](Vector& sum, size_t /*i*/) HWY_ATTR { sum = hn::LoadU(d, weights); });
    for (size_t row = 0; row < block.kernel_height; ++row, weights += width * kPanel) {
      const float* in = line + row * block.input_line_stride + x * stride * kStrip + channel;
      if constexpr (kWidth != 0) {
        Vector taps[kWidth];
#pragma GCC unroll 7
        for (size_t tap = 0; tap < kWidth; ++tap) taps[tap] = hn::LoadU(d, weights + (1 + tap) * kPanel);
#pragma GCC unroll 21
        for (size_t pixel = 0; pixel < (kDepthwiseGroup - 1) * kStride + kWidth; ++pixel) {
          const Vector input = hn::LoadU(d, in + pixel * kStrip);
          for_each_sum([&](Vector& sum, size_t i) HWY_ATTR {
            if (pixel - i * kStride < kWidth) math::accumulate(sum, input, taps[pixel - i * kStride]);
          });
        }
      } else {
        for (size_t tap = 0; tap < width; ++tap) {
          const Vector weight = hn::LoadU(d, weights + (1 + tap) * kPanel);
          for_each_sum([&](Vector& sum, size_t i) HWY_ATTR {
            sum = hn::MulAdd(hn::LoadU(d, in + (i * stride + tap) * kStrip), weight, sum);
          });
        }
      }
    }
    if (clamps) {
      const Vector low = hn::Set(d, block.activation.min);
      const Vector high = hn::Set(d, block.activation.max);
      for_each_sum([&](Vector& sum, size_t /*i*/) HWY_ATTR { sum = clamp(sum, low, high); });
    }
    const size_t pixels = block.width - x;
    float* to = out + x * out_stride;
    if (HWY_LIKELY(pixels >= kDepthwiseGroup && channels >= kLanes)) {
      for_each_sum([&](Vector sum, size_t i) HWY_ATTR { hn::StoreU(sum, d, to + i * out_stride); });
    } else {
      for_each_sum([&](Vector sum, size_t i) HWY_ATTR {
        if (i < pixels) store(sum, to + i * out_stride, channels);
      });
    }
  }
}

auto line_loop(const DepthwiseBlock& block) {
  const auto has = [&](size_t width, size_t stride) {
    return block.kernel_width == width && block.stride_x == stride;
  };
  if (has(3, 1)) return filter_line<3, 1>;
  if (has(3, 2)) return filter_line<3, 2>;
  if (has(5, 1)) return filter_line<5, 1>;
  if (has(5, 2)) return filter_line<5, 2>;
  if (has(7, 1)) return filter_line<7, 1>;
  return filter_line<0, 0>;
}

void depthwise(const DepthwiseBlock& block) {
  const auto loop = line_loop(block);
  for (size_t y = 0; y < block.height; ++y) {
    const float* line = block.input + y * block.stride_y * block.input_line_stride;
    float* out = block.out.at(y, 0);
    for (size_t channel = 0; channel < block.channels; channel += kLanes)
      loop(block, line, channel, out + channel);
    if (block.activation.curve != Curve::None)
      apply_curve(block.activation.curve, out, block.width, block.out.stride, block.channels);
  }
}

const fused::FusedLoops* fused_loops() {
  static const fused::FusedLoops all{kStrip,          best_panel_product(), depthwise,
                                     best_winograd(), best_nibbles(),       best_nibble_tiles()};
  return &all;
}

}  // namespace

void apply_curve(Curve curve, float* results, size_t rows, size_t stride, size_t columns) {
  switch (curve) {
    case Curve::None: return;
    case Curve::Gelu: return apply<gelu>(results, rows, stride, columns);
    case Curve::GeluTanh: return apply<gelu_tanh>(results, rows, stride, columns);
    case Curve::HardSigmoid: return apply<hard_sigmoid>(results, rows, stride, columns);
    case Curve::HardSwish: return apply<hard_swish>(results, rows, stride, columns);
    case Curve::Sigmoid: return apply<sigmoid>(results, rows, stride, columns);
    case Curve::Silu: return apply<silu>(results, rows, stride, columns);
    case Curve::Tanh: return apply<tanh>(results, rows, stride, columns);
  }
}

}  // namespace wick::simd::HWY_NAMESPACE::panel
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wick::simd {

HWY_EXPORT_T(kFusedLoops, panel::fused_loops);
const fused::FusedLoops* best_fused() { return HWY_DYNAMIC_DISPATCH_T(kFusedLoops)(); }

}  // namespace wick::simd
#endif
