// The checks that a convolution shares with its gradients.
#pragma once

#include "kernels/linear/convolution.h"
#include "runtime/arguments.h"

namespace wick::linear {

inline constexpr int kAxes = 3;

/// The arguments that the tensors' shapes do not tell, small enough for a closure.
struct ConvolutionOptions {
  int32_t stride[kAxes] = {1, 1, 1};
  int32_t padding[kAxes] = {0, 0, 0};
  int32_t dilation[kAxes] = {1, 1, 1};
  bool transposed = false;
  Layout layout = Layout::Planar;
  Layout weight_layout = Layout::Planar;
};

struct ConvolutionArguments {
  const Tensor& input;
  const Tensor& weight;
  const Tensor* bias;
  IntList stride, padding, dilation;
  bool transposed;
  IntList output_padding;
  int64_t groups;
};

/// Gives the options, with planar layouts, and the shape of the result.
Status check_convolution(Context& ctx, const ConvolutionArguments& arguments, ConvolutionOptions& options,
                         Shape& shape);

/// Checks that the loops can count the pixels of a plane.
Status check_pixels(Context& ctx, const char* name, const Tensor& images);

/// For tensors that are not empty, and have been checked.
ConvolutionShape shape_of(const Tensor& input, const Tensor& weight, const Tensor& out,
                          const ConvolutionOptions& options);

}  // namespace wick::linear
