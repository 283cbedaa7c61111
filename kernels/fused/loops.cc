#include "kernels/fused/loops.h"

#include <algorithm>

namespace wick::fused {
namespace {

void multiply_row(const PanelProduct& p, size_t line, size_t row, size_t column) {
  const size_t panel = column / kPanel * p.panel_stride;
  const float* weights = p.weights + panel + line * p.weights_line_stride;
  float sums[kPanel] = {};
  if (p.bias != nullptr) std::copy_n(p.bias + panel, kPanel, sums);
  for (size_t segment = 0; segment < p.segments; ++segment) {
    const float* a = p.a.at(line, row) + segment * p.segment_stride;
    for (size_t term = 0; term < p.depth; ++term, weights += kPanel) {
#pragma GCC unroll 16
      for (size_t j = 0; j < kPanel; ++j) sums[j] += a[term] * weights[j];
    }
  }
  float* c = p.c.at(line, row) + column;
  const float* addend = p.addend != nullptr ? p.addend + (c - p.c.data) : nullptr;
  for (size_t j = 0; j < std::min(kPanel, p.columns - column); ++j)
    c[j] = p.activation(sums[j] + (addend != nullptr ? addend[j] : 0));
}

void multiply(const PanelProduct& p) {
  for (size_t column = 0; column < p.columns; column += kPanel) {
    for (size_t line = 0; line < p.lines; ++line) {
      for (size_t row = 0; row < p.rows; ++row) multiply_row(p, line, row, column);
    }
  }
}

void depthwise_pixel(const DepthwiseBlock& block, size_t y, size_t x) {
  const float* weights = block.panels;
  float sums[kPanel];
  std::copy_n(weights, kPanel, sums);
  for (size_t row = 0; row < block.kernel_height; ++row) {
    const float* in =
        block.input + (y * block.stride_y + row) * block.input_line_stride + x * block.stride_x * kPanel;
    for (size_t tap = 0; tap < block.kernel_width; ++tap, in += kPanel) {
      weights += kPanel;
      for (size_t j = 0; j < kPanel; ++j) sums[j] += in[j] * weights[j];
    }
  }
  std::transform(sums, sums + block.channels, block.out.at(y, x), block.activation);
}

void depthwise(const DepthwiseBlock& block) {
  for (size_t y = 0; y < block.height; ++y) {
    for (size_t x = 0; x < block.width; ++x) depthwise_pixel(block, y, x);
  }
}

}  // namespace

const FusedLoops& loops_of(const Context& ctx) {
  static constexpr FusedLoops kPortable{kPanel, multiply, depthwise, nullptr, nullptr, nullptr};
  const FastMatmul* fast = linear::fast_matmul(ctx);
  return fast != nullptr ? *fast->fused : kPortable;
}

}  // namespace wick::fused
