// The operands of a float layer. Its result is its product plus a residual, which broadcast as in any sum.
#pragma once

#include <cstdint>

#include "kernels/dot/product.h"
#include "kernels/linear/dense.h"

namespace wick::layers {

/// Gives `out` the shape of the sum, and checks that all have the input's dtype. The residual may be null.
Status set_sum(Context& ctx, const Tensor& input, const Shape& product, const Tensor* residual, Tensor& out);

/// The same for a linear layer, whose `product` gets its shape.
Status check_features(Context& ctx, const Tensor& input, int64_t terms, int64_t channels,
                      const Tensor* residual, Shape& product, Tensor& out);

/// Construct it in the prepare step, after set_sum() has given a result that is not empty, and capture it by
/// value.
class Sum {
 public:
  /// The layer reads and writes dense float32 arrays in this layout.
  Sum(Context& ctx, const Shape& product, const Tensor* residual, Tensor& out, linear::Layout layout);

  Shape product_shape() const;
  linear::Layout layout() const {
    return is_channels_last_ ? linear::Layout::ChannelsLast : linear::Layout::Planar;
  }

  /// Calls `layer(addend, result)` with arrays of the product's shape. The addend may be null. If the
  /// residual stretches the product, that is once for each part of the residual.
  template <class Layer>
  void run(const Context& ctx, const Layer& layer) const {
    const size_t parts = stretched_ != 0 ? out_->numel() / product_size() : 1;
    for (size_t part = 0; part < parts; ++part) {
      layer(gather(ctx, part), stages_result_ ? ctx[scratch_] : out_->mutable_data<float>());
      if (stages_result_) scatter(ctx, part);
    }
  }

 private:
  size_t product_size() const { return static_cast<size_t>(product_shape().numel()); }
  ptrdiff_t offset_of(size_t part, const Strides& strides) const;
  const float* gather(const Context& ctx, size_t part) const;
  void scatter(const Context& ctx, size_t part) const;

  const Tensor* residual_;
  Tensor* out_;
  Context::ScratchArray<float> scratch_{};  // The staged result, and then the staged addend.
  uint16_t stretched_ = 0;  // A bit for each dimension in which the product has size 1, and `out` more.
  bool is_channels_last_ : 1;
  bool stages_result_ : 1;
  bool stages_addend_ : 1;
};

/// The same with the input.
class Operands {
 public:
  Operands(Context& ctx, const Tensor& input, const Shape& product, const Tensor* residual, Tensor& out,
           linear::Layout layout)
      : input_(ctx, &input, {DType::Float32, layout}), sum_(ctx, product, residual, out, layout) {}

  const Tensor& input() const { return input_.tensor(); }
  Shape product_shape() const { return sum_.product_shape(); }

  /// Sets the epilogue's addend, and calls `layer(input, result)`.
  template <class Layer>
  void run(const Context& ctx, dot::Epilogue& epilogue, const Layer& layer) const {
    const auto* input = static_cast<const float*>(input_.read(ctx, {DType::Float32, sum_.layout()}));
    sum_.run(ctx, [&](const float* addend, float* result) {
      epilogue.addend = reinterpret_cast<const uint8_t*>(addend);
      layer(input, result);
    });
  }

 private:
  linear::DenseInput input_;
  Sum sum_;
};

}  // namespace wick::layers
