#include "kernels/layers/loops.h"

#include <algorithm>

#include "kernels/core/fast_matmul.h"

namespace wick::layers {
namespace {

void depthwise_pixel(const DepthwiseBlock& block, size_t line, size_t pixel) {
  const auto& [y, x] = block.window;
  const float* weights = block.panels;
  float sums[kPanel];
  std::copy_n(block.bias, kPanel, sums);
  for (size_t row = 0; row < y.taps; ++row) {
    const float* in = block.input + (line * y.stride + row * y.dilation) * block.input_line_stride +
                      pixel * x.stride * kPanel;
    for (size_t tap = 0; tap < x.taps; ++tap, weights += kPanel) {
      for (size_t j = 0; j < kPanel; ++j) sums[j] += in[tap * x.dilation * kPanel + j] * weights[j];
    }
  }
  std::transform(sums, sums + block.channels, block.out.at(line, pixel),
                 [&](float sum) { return block.epilogue.activation.clamp(sum); });
}

void depthwise(const DepthwiseBlock& block) {
  for (size_t y = 0; y < block.height; ++y) {
    for (size_t x = 0; x < block.width; ++x) depthwise_pixel(block, y, x);
    block.epilogue.apply_curve(block.out.at(y, 0), block.width, block.out.stride, 0, block.channels);
  }
}

}  // namespace

const LayerLoops& loops_of(const Context& ctx) {
  static constexpr LayerLoops kPortable{kPanel, dot::apply_curve, depthwise, nullptr};
  const FastMatmul* fast = fast_matmul(ctx);
  return fast != nullptr ? *fast->layers : kPortable;
}

}  // namespace wick::layers
