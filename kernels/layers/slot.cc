#include "kernels/layers/slot.h"

#include <cstring>

#include "kernels/core/checks.h"
#include "kernels/core/strided_copy.h"
#include "kernels/linear/dense.h"
#include "runtime/overlap.h"

namespace wick::layers {

constexpr linear::Layout kLayout = linear::Layout::ChannelsLast;

Status Slot::prepare(Context& ctx, const SlotArguments& arguments, const Shape& product,
                     std::initializer_list<const Tensor*> operands) {
  const auto& [rest, first, total, out] = arguments;
  WICK_CHECK(ctx, first >= 0 && total >= first && total <= INT32_MAX && product[1] <= total - first,
             InvalidArgument, "it cannot put {} channels from {} on into an image of {}", product[1], first,
             total);
  Shape whole = product;
  whole[1] = total;
  if (rest != nullptr) {
    WICK_TRY(check_dtype(ctx, "rest", *rest, out.dtype()));
    WICK_CHECK(ctx, rest->shape() == whole, InvalidArgument,
               "it makes its part of a `cat` of shape {}, but an earlier layer has made that as {}.\n"
               "Give an input at whose size the model's branches agree.",
               whole, rest->shape());
  }
  WICK_TRY(ctx.resize(out, whole));
  bool is_direct = linear::has_layout(out, kLayout) &&
                   (rest == nullptr || coincide(*rest, out) || !share_bytes(*rest, out));
  for (const Tensor* operand : operands) is_direct &= operand == nullptr || !share_bytes(*operand, out);
  out_ = &out;
  rest_ = rest;
  if (!is_direct) copy_ = ctx.reserve<uint8_t>(out.nbytes());
  first_ = static_cast<uint32_t>(first);
  channels_ = static_cast<uint32_t>(product[1]);
  return Status::Ok;
}

Shape Slot::product_shape() const {
  Shape shape = out_->shape();
  shape[1] = channels_;
  return shape;
}

void* Slot::open(const Context& ctx) const {
  const bool is_direct = copy_.offset == kNoCopy;
  uint8_t* whole = is_direct ? out_->mutable_data<uint8_t>() : ctx[copy_];
  const Shape shape = out_->shape();
  if (rest_ != nullptr && rest_->data() != whole) {
    copy_strided(ctx, shape, strided(*rest_), {out_->dtype(), whole, linear::strides_in(shape, kLayout)});
  } else if (!is_direct && channels_ < pitch()) {
    std::memset(whole, 0, out_->nbytes());
  }
  return whole + first_ * out_->element_bytes();
}

void Slot::commit(const Context& ctx) const {
  if (copy_.offset == kNoCopy) return;
  const Shape shape = out_->shape();
  copy_strided(ctx, shape, {out_->dtype(), ctx[copy_], linear::strides_in(shape, kLayout)},
               mutable_strided(*out_));
}

}  // namespace wick::layers
