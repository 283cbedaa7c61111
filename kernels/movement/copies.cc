// Operators that keep every element, and change at most the dtype, the dim order or the shape.
#include <algorithm>
#include <cstring>

#include "kernels/core/checks.h"
#include "kernels/movement/region.h"

namespace wick::ops {
namespace {

// The output's own dim order decides, so these arguments are not needed.
using MemoryFormat = std::optional<int64_t>;
using DimOrder = std::optional<IntList>;

Status assign(Context& ctx, const Tensor& src, Tensor& out) {
  WICK_TRY(check_convertible(ctx, src.dtype(), out.dtype()));
  WICK_TRY(check_broadcasts_to(ctx, src.shape(), out.shape()));
  return ctx.then([&src, &out](Context& run) { copy_tensor(run, src, out); });
}

template <class... Unused>
struct Whole {
  static Status clone(Context& ctx, const Tensor& self, Unused... /*unused*/, Tensor& out) {
    WICK_TRY(set_output(ctx, out, self.dtype(), self.shape()));
    return assign(ctx, self, out);
  }
  static Status cast(Context& ctx, const Tensor& self, Unused... /*unused*/, Tensor& out) {
    WICK_TRY(ctx.resize(out, self.shape()));
    return assign(ctx, self, out);
  }
};

Status copy(Context& ctx, const Tensor& self, const Tensor& src, bool /*non_blocking*/, Tensor& out) {
  WICK_TRY(set_output(ctx, out, self.dtype(), self.shape()));
  return assign(ctx, src, out);
}

Status copy_in_place(Context& ctx, Tensor& self, const Tensor& src, bool /*non_blocking*/) {
  return assign(ctx, src, self);
}

Status fill_from_tensor(Context& ctx, const Tensor& self, const Tensor& value, Tensor& out) {
  WICK_TRY(check_rank(ctx, "value", value, 0, 0));
  return copy(ctx, self, value, false, out);
}

// Of a tensor in C order.
Region reshaped(const Tensor& tensor, const Shape& shape) {
  Region region(tensor);
  region.shape = shape;
  region.strides = dense_strides(shape);
  return region;
}

Status view(Context& ctx, const Tensor& self, IntList size, Tensor& out) {
  Shape shape;
  WICK_TRY(infer_view_shape(ctx, size, self.numel(), shape));
  WICK_TRY(set_output(ctx, out, self.dtype(), shape));
  return ctx.then([&self, &out](Context& run) {
    if (out.is_contiguous()) return copy_region(run, self, Region(self), out, reshaped(out, self.shape()));
    if (self.is_contiguous()) return copy_region(run, self, reshaped(self, out.shape()), out, Region(out));
    copy_in_order(run, self, Region(self), out, Region(out));
  });
}

// Copies as much of the memory as fits, and clears the rest.
Status copy_memory(Context& ctx, const Tensor& self, Tensor& out) {
  return ctx.then([&self, &out](Context& /*run*/) {
    const size_t kept = std::min(self.nbytes(), out.nbytes());
    if (kept > 0) std::memcpy(out.mutable_data(), self.data(), kept);
    if (kept < out.nbytes()) std::memset(out.mutable_data<uint8_t>() + kept, 0, out.nbytes() - kept);
  });
}

Status view_as_dtype(Context& ctx, const Tensor& self, int64_t dtype, Tensor& out) {
  WICK_CHECK(ctx, dtype == static_cast<int64_t>(out.dtype()), Unsupported,
             "the output has dtype {}, expected the one numbered {}", out.dtype(), dtype);
  Shape shape = self.shape();
  if (self.element_bytes() != out.element_bytes()) {
    WICK_TRY(check_rank(ctx, "self", self, 1, kMaxRank));
    int64_t& last = shape[shape.rank() - 1];
    const int64_t bytes = last * static_cast<int64_t>(self.element_bytes());
    const auto element = static_cast<int64_t>(out.element_bytes());
    WICK_CHECK(ctx, bytes % element == 0, InvalidArgument, "cannot view rows of {} bytes as {}", bytes,
               out.dtype());
    last = bytes / element;
  }
  WICK_TRY(ctx.resize(out, shape));
  return copy_memory(ctx, self, out);
}

// As in PyTorch, a new shape is laid over the memory as it is.
Status resize_to(Context& ctx, const Tensor& self, const Shape& shape, Tensor& out) {
  WICK_TRY(set_output(ctx, out, self.dtype(), shape));
  return shape == self.shape() ? assign(ctx, self, out) : copy_memory(ctx, self, out);
}

Status resize(Context& ctx, const Tensor& self, IntList size, MemoryFormat /*format*/, Tensor& out) {
  return resize_to(ctx, self, shape_from(size), out);
}

Status resize_as(Context& ctx, const Tensor& self, const Tensor& like, MemoryFormat /*format*/, Tensor& out) {
  return resize_to(ctx, self, like.shape(), out);
}

}  // namespace

extern constexpr Op kAliasCopyOut = op<Whole<>::clone>("aten::alias_copy.out", kElementwise);
extern constexpr Op kDetachCopyOut = op<Whole<>::clone>("aten::detach_copy.out", kElementwise);
extern constexpr Op kLiftFreshCopyOut = op<Whole<>::clone>("aten::lift_fresh_copy.out", kElementwise);
extern constexpr Op kFallbackOut = op<Whole<>::clone>("llama::fallback.out", kElementwise);
extern constexpr Op kCloneOut = op<Whole<MemoryFormat>::clone>("aten::clone.out", kElementwise);
extern constexpr Op kCloneDimOrderOut =
    op<Whole<bool, DimOrder>::clone>("dim_order_ops::_clone_dim_order.out", kElementwise);
extern constexpr Op kToCopyOut = op<Whole<bool, MemoryFormat>::cast>("aten::_to_copy.out", kElementwise);
extern constexpr Op kToDimOrderCopyOut =
    op<Whole<bool, DimOrder>::cast>("dim_order_ops::_to_dim_order_copy.out", kElementwise);
extern constexpr Op kCopyOut = op<copy>("aten::copy.out", kElementwise);
extern constexpr Op kCopyInPlace = op<copy_in_place>("aten::copy_", kElementwise | kInPlace);
extern constexpr Op kFillTensorOut = op<fill_from_tensor>("aten::fill.Tensor_out", kElementwise);
extern constexpr Op kViewCopyOut = op<view>("aten::view_copy.out", kAnyDimOrder);
extern constexpr Op kUnsafeViewOut = op<view>("aten::_unsafe_view.out", kAnyDimOrder);
extern constexpr Op kViewCopyDtypeOut = op<view_as_dtype>("aten::view_copy.dtype_out");
extern constexpr Op kResizeOut = op<resize>("aten::resize.out", kAnyDimOrder);
extern constexpr Op kResizeAsOut = op<resize_as>("aten::resize_as.out", kAnyDimOrder);

}  // namespace wick::ops
