#pragma once

#include <cstddef>

#include "kernels/core/fast_loops.h"
#include "runtime/context.h"

namespace wick {

namespace dot {
struct MatmulLoops;
}  // namespace dot
namespace linear {
struct ConvolutionLoops;
}  // namespace linear
namespace layers {
struct LayerLoops;
}  // namespace layers

/// One step of a softmax over a row that comes in pieces. Adds the mask, if there is one, raises `top` to the
/// largest score, replaces each with exp(score - top), and returns their sum. While `top` is minus infinity
/// they become 0.
using SoftmaxStep = float (*)(float* scores, const float* mask, size_t count, float& top);

/// The float32 loops that go with the kernel table.
struct FastMatmul {
  const dot::MatmulLoops* matmul;
  const linear::ConvolutionLoops* convolution;
  SoftmaxStep softmax_step;
  const layers::LayerLoops* layers;
};

/// Null if the portable loops must do.
inline const FastMatmul* fast_matmul(const Context& ctx, DType compute = DType::Float32) {
  return compute == DType::Float32 && ctx.fast_loops() != nullptr ? ctx.fast_loops()->matmul : nullptr;
}

}  // namespace wick
