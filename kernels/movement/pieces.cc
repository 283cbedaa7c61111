// Joining tensors along a dimension, and cutting one apart.
#include <algorithm>

#include "kernels/core/checks.h"
#include "kernels/core/dtypes.h"
#include "kernels/movement/region.h"

namespace wick::ops {
namespace {

// The output may be wider than the promoted dtype, but not of a lower category.
Status check_joinable(Context& ctx, const TensorList& tensors, const Tensor& out) {
  WICK_CHECK(ctx, !tensors.empty(), InvalidArgument, "the list of tensors is empty");
  for (const Tensor& tensor : tensors) {
    WICK_TRY(check_convertible(ctx, tensor.dtype(), out.dtype()));
    WICK_CHECK(ctx, can_cast(tensor.dtype(), out.dtype()), Unsupported,
               "an output of dtype {} cannot hold an input of dtype {}", out.dtype(), tensor.dtype());
  }
  return Status::Ok;
}

// For historical reasons, cat takes a tensor of shape [0] beside tensors of any shape.
bool is_placeholder(const Tensor& tensor) { return tensor.rank() == 1 && tensor.numel() == 0; }

Status cat(Context& ctx, TensorList tensors, int64_t dim, Tensor& out) {
  WICK_TRY(check_joinable(ctx, tensors, out));
  size_t first = 0;
  while (first < tensors.size() && is_placeholder(tensors[first])) ++first;
  if (first == tensors.size()) return ctx.resize(out, {0});

  int d = 0;
  WICK_TRY(check_rank(ctx, "a tensor to join", tensors[first], 1, kMaxRank));
  WICK_TRY(wrap_dim(ctx, dim, tensors[first].rank(), d));
  Shape shape = tensors[first].shape();
  int64_t total = 0;
  for (size_t i = first; i < tensors.size(); ++i) {
    if (is_placeholder(tensors[i])) continue;
    const Shape own = tensors[i].shape();
    if (own.rank() == shape.rank()) shape[d] = own[d];
    WICK_CHECK(ctx, own == shape, InvalidArgument, "cannot join {} (tensor {}) and {} along dimension {}",
               own, i, tensors[first].shape(), d);
    total += own[d];
  }
  shape[d] = total;
  WICK_TRY(ctx.resize(out, shape));
  return ctx.then([tensors, d, &out](Context& run) {
    int64_t start = 0;
    for (const Tensor& tensor : tensors) {
      if (tensor.numel() == 0) continue;
      copy_region(run, tensor, Region(tensor), out, Region(out).narrow(d, start, tensor.size(d)));
      start += tensor.size(d);
    }
  });
}

Status stack(Context& ctx, TensorList tensors, int64_t dim, Tensor& out) {
  WICK_TRY(check_joinable(ctx, tensors, out));
  Region whole(tensors[0]);
  for (const Tensor& tensor : tensors) WICK_TRY(check_shape(ctx, "a tensor to stack", tensor, whole.shape));
  int d = 0;
  WICK_TRY(wrap_dim(ctx, dim, whole.rank() + 1, d));
  WICK_TRY(ctx.resize(out, whole.insert(d, static_cast<int64_t>(tensors.size()), 0).shape));
  return ctx.then([tensors, d, &out](Context& run) {
    int64_t index = 0;
    for (const Tensor& tensor : tensors)
      copy_region(run, tensor, Region(tensor), out, Region(out).select(d, index++));
  });
}

Status wrap_cut_dim(Context& ctx, const Tensor& self, int64_t dim, int& wrapped) {
  WICK_TRY(check_rank(ctx, "self", self, 1, kMaxRank));
  return wrap_dim(ctx, dim, self.rank(), wrapped);
}

// Piece i has `length(i)` positions of `dim`. Outputs of a lower rank lack that dimension.
template <class Length>
Status cut(Context& ctx, const Tensor& self, int dim, int64_t count, const Length& length, bool keep_dim,
           OutTensorList outs) {
  WICK_CHECK(ctx, count == static_cast<int64_t>(outs.size()), InvalidArgument,
             "dimension {} of {} makes {} pieces, but the model was exported with {}", dim, self.shape(),
             count, outs.size());
  const uint32_t dropped = keep_dim ? 0 : 1U << dim;
  for (size_t i = 0; i < outs.size(); ++i)
    WICK_TRY(
        set_output(ctx, outs[i], self.dtype(), Region(self).narrow(dim, 0, length(i)).drop(dropped).shape));
  // One tensor that is listed twice has the shape of its last piece only.
  for (size_t i = 0; keep_dim && i < outs.size(); ++i)
    WICK_CHECK(ctx, outs[i].size(dim) == length(i), InvalidProgram, "output {} is listed twice", i);
  return ctx.then([&self, dim, dropped, outs](Context& run) {
    int64_t start = 0;
    for (Tensor& out : outs) {
      const int64_t size = dropped != 0 ? 1 : out.size(dim);
      copy_region(run, self, Region(self).narrow(dim, start, size).drop(dropped), out, Region(out));
      start += size;
    }
  });
}

Status split(Context& ctx, const Tensor& self, int64_t split_size, int64_t dim, OutTensorList outs) {
  int d = 0;
  WICK_TRY(wrap_cut_dim(ctx, self, dim, d));
  const int64_t size = self.size(d);
  WICK_CHECK(ctx, split_size > 0 || (split_size == 0 && size == 0), InvalidArgument,
             "cannot split a size of {} into pieces of {}", size, split_size);
  const auto length = [=](size_t i) {
    return std::min(split_size, size - static_cast<int64_t>(i) * split_size);
  };
  return cut(ctx, self, d, std::max<int64_t>(divide_up(size, split_size), 1), length, true, outs);
}

Status split_with_sizes(Context& ctx, const Tensor& self, IntList sizes, int64_t dim, OutTensorList outs) {
  int d = 0;
  WICK_TRY(wrap_cut_dim(ctx, self, dim, d));
  int64_t left = self.size(d);
  for (const int64_t size : sizes) left = size >= 0 && size <= left ? left - size : -1;
  WICK_CHECK(ctx, left == 0, InvalidArgument, "cannot split a size of {} into {}", self.size(d),
             shape_from(sizes));
  return cut(
      ctx, self, d, static_cast<int64_t>(sizes.size()), [&](size_t i) { return sizes[i]; }, true, outs);
}

Status unbind(Context& ctx, const Tensor& self, int64_t dim, OutTensorList outs) {
  int d = 0;
  WICK_TRY(wrap_cut_dim(ctx, self, dim, d));
  return cut(
      ctx, self, d, self.size(d), [](size_t /*i*/) { return 1; }, false, outs);
}

}  // namespace

extern constexpr Op kCatOut = op<cat>("aten::cat.out", kAnyDimOrder);
extern constexpr Op kStackOut = op<stack>("aten::stack.out", kAnyDimOrder);
extern constexpr Op kSplitCopyTensorOut = op<split>("aten::split_copy.Tensor_out", kAnyDimOrder);
extern constexpr Op kSplitWithSizesCopyOut =
    op<split_with_sizes>("aten::split_with_sizes_copy.out", kAnyDimOrder);
extern constexpr Op kUnbindCopyIntOut = op<unbind>("aten::unbind_copy.int_out", kAnyDimOrder);

}  // namespace wick::ops
