// What the checks of a convolution hand to its three algorithms.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "kernels/linear/convolution_loops.h"
#include "kernels/linear/dense.h"
#include "kernels/linear/products.h"

namespace wick::linear {

struct ConvolutionShape : ConvolutionGeometry {
  size_t images, groups;
  /// Of one group.
  size_t in_channels, out_channels;
  /// The input and the output have the same one.
  Layout layout, weight_layout;
};

/// A convolution of at least one input and one output element, on dense arrays of the compute dtype.
struct Convolution : ConvolutionShape {
  DType dtype;
  const void* input;
  const void* weight;
  const void* bias;  ///< May be null.
  void* out;
};

struct IndexRange {
  int32_t begin, end;
  size_t size() const { return static_cast<size_t>(end - begin); }
};

/// The `i` below `count` for which `start + i * step` is at least 0 and below `limit`.
inline IndexRange steps_inside(int64_t start, int32_t step, int32_t count, int32_t limit) {
  const auto steps_to = [&](int64_t edge) {
    if (edge <= start) return int32_t{0};
    if (edge > start + int64_t{count - 1} * step) return count;
    return static_cast<int32_t>((edge - start + step - 1) / step);
  };
  return {steps_to(0), steps_to(limit)};
}

/// The taps for an output position that fall in the input, and not in its padding.
inline IndexRange taps_inside(const ConvolutionAxis& axis, int32_t position) {
  return steps_inside(axis.origin(position), axis.dilation, axis.kernel, axis.input);
}

// An algorithm reserves its scratch when the prepare step constructs it.

/// The weights times the matrix of patches, which is made block by block. Planar weights suit both layouts.
class PatchConvolution {
 public:
  PatchConvolution(Context& ctx, const ConvolutionShape& shape, DType compute);
  void run(const Context& ctx, const Convolution& conv) const;
  const Gemm& gemm() const { return gemm_; }

 private:
  Gemm gemm_;
};

/// For float32 groups of one input channel. Takes planar weights with a planar input, and FiltersLast ones,
/// one for each channel, with a channels-last input.
class DepthwiseConvolution {
 public:
  static bool takes(const Context& ctx, const ConvolutionShape& shape, DType compute);

  DepthwiseConvolution(Context& ctx, const ConvolutionShape& shape, DType compute);
  void run(const Context& ctx, const Convolution& conv) const;

 private:
  Context::ScratchArray<float> padded_;
};

/// Multiplies blocks of the input by the weights, and adds each result to the pixel that it reaches. All
/// planar.
class TransposedConvolution {
 public:
  TransposedConvolution(Context& ctx, const ConvolutionShape& shape, DType compute);
  void run(const Context& ctx, const Convolution& conv) const;
  const Gemm& gemm() const { return gemm_; }

 private:
  void run_channels(const Context& ctx, const Convolution& conv, size_t first, size_t count,
                    size_t thread) const;

  Gemm gemm_;
  Context::ScratchArray<uint8_t> tiles_;
};

}  // namespace wick::linear
