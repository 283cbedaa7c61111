#include "kernels/layers/sum.h"

#include "kernels/core/checks.h"
#include "kernels/core/cursor.h"
#include "kernels/core/strided_copy.h"

namespace wick::layers {
namespace {

static_assert(kMaxRank <= 16);

bool is_ready(const Tensor& tensor, const Shape& product, linear::Layout layout) {
  return tensor.dtype() == DType::Float32 && tensor.shape() == product && linear::has_layout(tensor, layout);
}

}  // namespace

Status set_sum(Context& ctx, const Tensor& input, const Shape& product, const Tensor* residual, Tensor& out) {
  const DType dtype = input.dtype();
  if (dtype != DType::Float16 && dtype != DType::BFloat16)
    WICK_TRY(check_dtype(ctx, "input", input, DType::Float32));
  Shape shape = product;
  if (residual != nullptr) {
    WICK_TRY(check_dtype(ctx, "residual", *residual, dtype));
    WICK_TRY(check_rank(ctx, "residual", *residual, 0, product.rank()));
    WICK_TRY_AT(ctx, broadcast_with(ctx, shape, residual->shape()), "with its residual, ");
  }
  return set_output(ctx, out, dtype, shape);
}

Status check_features(Context& ctx, const Tensor& input, int64_t terms, int64_t channels,
                      const Tensor* residual, Shape& product, Tensor& out) {
  WICK_TRY(check_rank(ctx, "input", input, 1, kMaxRank));
  product = input.shape();
  int64_t& features = product[product.rank() - 1];
  WICK_CHECK(ctx, features == terms, InvalidArgument,
             "the input has shape {}, so {} features, but the weights take {}", product, features, terms);
  features = channels;
  return set_sum(ctx, input, product, residual, out);
}

Sum::Sum(Context& ctx, const Shape& product, const Tensor* residual, Tensor& out, linear::Layout layout)
    : residual_(residual),
      out_(&out),
      is_channels_last_(layout == linear::Layout::ChannelsLast),
      stages_result_(!is_ready(out, product, layout)),
      stages_addend_(residual != nullptr && !is_ready(*residual, product, layout)) {
  for (int dim = 0; dim < product.rank(); ++dim) {
    if (product[dim] != out.size(dim)) stretched_ |= static_cast<uint16_t>(1U << dim);
  }
  scratch_ = ctx.reserve<float>(product_size(), (stages_result_ ? 1U : 0U) + (stages_addend_ ? 1U : 0U));
}

Shape Sum::product_shape() const {
  Shape shape = out_->shape();
  for (int dim = 0; stretched_ >> dim != 0; ++dim) {
    if ((stretched_ >> dim & 1) != 0) shape[dim] = 1;
  }
  return shape;
}

ptrdiff_t Sum::offset_of(size_t part, const Strides& strides) const {
  ptrdiff_t offset = 0;
  for (int dim = 0; stretched_ >> dim != 0; ++dim) {
    if ((stretched_ >> dim & 1) == 0) continue;
    const auto size = static_cast<size_t>(out_->size(dim));
    offset += static_cast<ptrdiff_t>(part % size) * strides[static_cast<size_t>(dim)];
    part /= size;
  }
  return offset;
}

const float* Sum::gather(const Context& ctx, size_t part) const {
  if (!stages_addend_) return residual_ != nullptr ? residual_->data<float>() : nullptr;
  const Shape shape = product_shape();
  const Strides strides = broadcast_strides(*residual_, out_->shape());
  float* addend = ctx[scratch_] + (stages_result_ ? product_size() : 0);
  copy_strided(ctx, shape, {residual_->dtype(), row_of(*residual_, offset_of(part, strides)).data, strides},
               {DType::Float32, addend, linear::strides_in(shape, layout())});
  return addend;
}

void Sum::scatter(const Context& ctx, size_t part) const {
  const Shape shape = product_shape();
  const Strides strides = out_->strides();
  copy_strided(ctx, shape, {DType::Float32, ctx[scratch_], linear::strides_in(shape, layout())},
               {out_->dtype(), mutable_row_of(*out_, offset_of(part, strides)).data, strides});
}

}  // namespace wick::layers
