// The depthwise loop of float layers, and the table of the loops that go with it.
#include "kernels/simd/layer_loops.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/layer_loops.cc"
#include <hwy/foreach_target.h>  // Must come before highway.h.

#include <hwy/highway.h>

#include "kernels/simd/panel-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wick::simd::HWY_NAMESPACE::panel {
namespace {

using layers::DepthwiseBlock;
using layers::kDepthwiseGroup;

/// Makes one vector of channels for a line of pixels. With a constant width and stride, each input is loaded
/// once for all the sums that it is part of. A kWidth of 0 serves any.
template <size_t kWidth, size_t kStride>
HWY_NOINLINE void filter_line(const DepthwiseBlock& block, const float* line, size_t channel, float* out) {
  const size_t width = kWidth != 0 ? kWidth : block.window.x.taps;
  const size_t stride = kWidth != 0 ? kStride : block.window.x.stride;
  const size_t out_stride = block.out.stride;
  const size_t channels = block.channels - channel;
  const bool clamps = block.epilogue.activation.clamps();
  for (size_t x = 0; x < block.width; x += kDepthwiseGroup) {
    Vector sums[kDepthwiseGroup];
    const auto for_each_pixel = [&](const auto& body) HWY_ATTR __attribute__((always_inline)) {
#pragma GCC unroll 8
      for (size_t i = 0; i < kDepthwiseGroup; ++i) body(sums[i], i);
    };
    const float* weights = block.filter_of(channel);
    for_each_pixel([&](Vector& sum, size_t /*i*/)
                       HWY_ATTR { sum = math::load_anew(d, block.bias + channel); });
    for (size_t row = 0; row < block.window.y.taps; ++row, weights += width * kPanel) {
      const float* in =
          line + row * block.window.y.dilation * block.input_line_stride + x * stride * kStrip + channel;
      if constexpr (kWidth != 0) {
        Vector taps[kWidth];
#pragma GCC unroll 7
        for (size_t tap = 0; tap < kWidth; ++tap) taps[tap] = hn::LoadU(d, weights + tap * kPanel);
#pragma GCC unroll 21
        for (size_t pixel = 0; pixel < (kDepthwiseGroup - 1) * kStride + kWidth; ++pixel) {
          const Vector input = hn::LoadU(d, in + pixel * kStrip);
          for_each_pixel([&](Vector& sum, size_t i) HWY_ATTR {
            if (pixel - i * kStride < kWidth) math::accumulate(sum, input, taps[pixel - i * kStride]);
          });
        }
      } else {
        for (size_t tap = 0; tap < width; ++tap) {
          const Vector weight = hn::LoadU(d, weights + tap * kPanel);
          for_each_pixel([&](Vector& sum, size_t i) HWY_ATTR {
            sum = hn::MulAdd(hn::LoadU(d, in + (i * stride + tap * block.window.x.dilation) * kStrip), weight,
                             sum);
          });
        }
      }
    }
    if (clamps) {
      const Vector low = hn::Set(d, block.epilogue.activation.min);
      const Vector high = hn::Set(d, block.epilogue.activation.max);
      for_each_pixel([&](Vector& sum, size_t /*i*/) HWY_ATTR { sum = clamp(sum, low, high); });
    }
    const size_t pixels = block.width - x;
    float* to = out + x * out_stride;
    if (HWY_LIKELY(pixels >= kDepthwiseGroup && channels >= kLanes)) {
      for_each_pixel([&](Vector sum, size_t i) HWY_ATTR { hn::StoreU(sum, d, to + i * out_stride); });
    } else {
      for_each_pixel([&](Vector sum, size_t i) HWY_ATTR {
        if (i < pixels) store(sum, to + i * out_stride, channels);
      });
    }
  }
}

auto line_loop(const DepthwiseBlock& block) {
  const auto has = [&](size_t width, size_t stride) {
    return block.window.x.taps == width && block.window.x.stride == stride && block.window.x.dilation == 1;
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
    const float* line = block.input + y * block.window.y.stride * block.input_line_stride;
    float* out = block.out.at(y, 0);
    for (size_t channel = 0; channel < block.channels; channel += kLanes)
      loop(block, line, channel, out + channel);
    block.epilogue.apply_curve(out, block.width, block.out.stride, 0, block.channels);
  }
}

const layers::LayerLoops* layer_loops() {
  static const layers::LayerLoops all{kStrip, best_curves(), depthwise, best_winograd()};
  return &all;
}

}  // namespace
}  // namespace wick::simd::HWY_NAMESPACE::panel
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wick::simd {

HWY_EXPORT_T(kLayerLoops, panel::layer_loops);
const layers::LayerLoops* best_layer_loops() { return HWY_DYNAMIC_DISPATCH_T(kLayerLoops)(); }

}  // namespace wick::simd
#endif
