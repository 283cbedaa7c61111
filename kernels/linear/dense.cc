#include "kernels/linear/dense.h"

#include <algorithm>

#include "kernels/core/strided_copy.h"

namespace wick::linear {
namespace {

constexpr size_t kNoCopy = SIZE_MAX;

std::array<uint8_t, kMaxRank> dim_order_of(Layout layout, int rank) {
  std::array<uint8_t, kMaxRank> order{};
  const int innermost = layout == Layout::Planar ? rank - 1 : layout == Layout::ChannelsLast ? 1 : 0;
  for (int i = 0; i < rank; ++i)
    order[static_cast<size_t>(i)] = static_cast<uint8_t>(i == rank - 1   ? innermost
                                                         : i < innermost ? i
                                                                         : i + 1);
  return order;
}

Context::ScratchArray<uint8_t> reserve_copy(Context& ctx, const Tensor* tensor, Form form) {
  if (tensor == nullptr || (tensor->dtype() == form.dtype && has_layout(*tensor, form.layout)))
    return {kNoCopy};
  return ctx.reserve<uint8_t>(tensor->numel(), element_size(form.dtype));
}

}  // namespace

Strides strides_in(const Shape& shape, Layout layout) {
  return dense_strides(shape, dim_order_of(layout, shape.rank()).data());
}

bool has_layout(const Tensor& tensor, Layout layout) {
  return same_layout(tensor.shape(), tensor.dim_order(), dim_order_of(layout, tensor.rank()).data());
}

DenseInput::DenseInput(Context& ctx, const Tensor* tensor, Form form)
    : tensor_(tensor), copy_(reserve_copy(ctx, tensor, form)) {}

const void* DenseInput::read(const Context& ctx, Form form) const {
  if (copy_.offset == kNoCopy) return tensor_ != nullptr ? tensor_->data() : nullptr;
  copy_strided(ctx, tensor_->shape(), strided(*tensor_),
               {form.dtype, ctx[copy_], strides_in(tensor_->shape(), form.layout)});
  return ctx[copy_];
}

DenseOutput::DenseOutput(Context& ctx, Tensor& tensor, Form form)
    : tensor_(&tensor), copy_(reserve_copy(ctx, &tensor, form)) {}

void* DenseOutput::data(const Context& ctx) const {
  return copy_.offset == kNoCopy ? tensor_->mutable_data() : ctx[copy_];
}

void DenseOutput::commit(const Context& ctx, Form form) const {
  if (copy_.offset == kNoCopy) return;
  copy_strided(ctx, tensor_->shape(), {form.dtype, ctx[copy_], strides_in(tensor_->shape(), form.layout)},
               mutable_strided(*tensor_));
}

}  // namespace wick::linear
