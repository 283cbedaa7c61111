// The primitives that look at tensors: sizes, item(), views, and the stacking step of map and scan.
#include <algorithm>

#include "kernels/core/checks.h"
#include "kernels/core/compute.h"
#include "kernels/core/cursor.h"
#include "kernels/core/strided_copy.h"

namespace wick::ops {
namespace {

Status wrap_existing_dim(Context& ctx, const Tensor& self, int64_t dim, int& wrapped) {
  WICK_TRY(check_rank(ctx, "self", self, 1, kMaxRank));
  return wrap_dim(ctx, dim, self.rank(), wrapped);
}

Status sym_size(Context& ctx, const Tensor& self, int64_t dim, Value& result) {
  int wrapped = 0;
  WICK_TRY(wrap_existing_dim(ctx, self, dim, wrapped));
  result.assign(Value::of_int(self.size(wrapped)));
  return Status::Ok;
}

Status sym_stride(Context& ctx, const Tensor& self, int64_t dim, Value& result) {
  int wrapped = 0;
  WICK_TRY(wrap_existing_dim(ctx, self, dim, wrapped));
  result.assign(Value::of_int(self.strides()[static_cast<size_t>(wrapped)]));
  return Status::Ok;
}

Status sym_numel(Context& /*ctx*/, const Tensor& self, Value& result) {
  result.assign(Value::of_int(static_cast<int64_t>(self.numel())));
  return Status::Ok;
}

Status sym_storage_offset(Context& /*ctx*/, const Tensor& /*self*/, Value& result) {
  result.assign(Value::of_int(0));  // The format has no other.
  return Status::Ok;
}

Status sym_is_contiguous(Context& ctx, const Tensor& self, int64_t memory_format, Value& result) {
  // PyTorch numbers them contiguous, preserve, channels-last and channels-last 3-d.
  static constexpr uint8_t kChannelsLast[2][5] = {{0, 2, 3, 1}, {0, 2, 3, 4, 1}};
  WICK_CHECK(ctx, memory_format >= 0 && memory_format <= 3, InvalidArgument,
             "the memory format {} is unknown", memory_format);
  result.assign(Value::of_bool(
      memory_format < 2 ? self.is_contiguous()
                        : self.rank() == memory_format + 2 &&
                              same_layout(self.shape(), self.dim_order(), kChannelsLast[memory_format - 2])));
  return Status::Ok;
}

Status item(Context& ctx, const Tensor& self, Value& result) {
  if (!is_numeric(self.dtype()) || is_complex(self.dtype())) return unsupported_dtype(ctx, self.dtype());
  WICK_CHECK(ctx, self.numel() > 0, InvalidArgument, "a tensor of shape {} has no element to read",
             self.shape());
  return ctx.then([&self, &result](Context& /*run*/) {
    if (is_floating(self.dtype())) {
      double real = 0;
      load(row_of(self), &real, 1);
      result.assign(Value::of_double(real));
      return;
    }
    int64_t integer = 0;
    load(row_of(self), &integer, 1);
    result.assign(self.dtype() == DType::Bool ? Value::of_bool(integer != 0) : Value::of_int(integer));
  });
}

// Whether walking both in C order visits the same places in memory.
bool lie_alike(const Tensor& a, const Tensor& b) {
  return a.numel() == 0 || Cursor(a.shape(), a.strides()).walks_like(Cursor(b.shape(), b.strides()));
}

Status view(Context& ctx, const Tensor& self, IntList size, Tensor& out) {
  Shape shape;
  WICK_TRY(infer_view_shape(ctx, size, self.numel(), shape));
  WICK_TRY(check_dtype(ctx, "the view", out, self.dtype()));
  WICK_TRY(out.resize(shape, diagnostic_of(ctx)));  // Not ctx.resize(): a view of a constant is read-only.
  WICK_CHECK(ctx, lie_alike(self, out), InvalidArgument,
             "a view of {} as {} cannot share its memory, because of their dim orders.\n"
             "Call .contiguous() before the reshape, and export again.",
             self.shape(), shape);
  out.set_storage(self.storage());
  return Status::Ok;
}

Status copy_index(Context& ctx, Tensor& dest, const Tensor& src, int64_t index) {
  WICK_TRY(check_dtype(ctx, "the row", src, dest.dtype()));
  WICK_CHECK(ctx, index >= 0 && index < INT32_MAX, InvalidArgument, "the row index {} is out of range",
             index);
  Shape shape{index + 1};
  for (const int32_t size : src.sizes()) shape.push_back(size);
  // Exporters up to 1.0 make the result static, at its full size.
  if (!dest.is_dynamic() && dest.rank() > 0) shape[0] = std::max(shape[0], dest.size(0));
  WICK_TRY(ctx.resize(dest, shape));
  // In any other dim order, the rows that are there would move as the result grows.
  WICK_CHECK(ctx, dest.dim_order()[0] == 0, Unsupported,
             "the stacked dimension is not the outermost in memory");
  return ctx.then([&dest, &src, index](Context& run) {
    const Strides strides = dest.strides();
    Strided row{dest.dtype(), mutable_row_of(dest, static_cast<ptrdiff_t>(index) * strides[0]).data, {}};
    std::copy(strides.begin() + 1, strides.end(), row.strides.begin());
    copy_strided(run, src.shape(), strided(src), row);
  });
}

}  // namespace

extern constexpr Op kSymSizeInt = op<sym_size>("aten::sym_size.int", kScalarPrimitive);
extern constexpr Op kSymStrideInt = op<sym_stride>("aten::sym_stride.int", kScalarPrimitive);
extern constexpr Op kSymNumel = op<sym_numel>("aten::sym_numel", kScalarPrimitive);
extern constexpr Op kSymStorageOffset = op<sym_storage_offset>("aten::sym_storage_offset", kScalarPrimitive);
extern constexpr Op kSymIsContiguous = op<sym_is_contiguous>("aten::sym_is_contiguous", kScalarPrimitive);
extern constexpr Op kLocalScalarDense =
    op<item>("aten::_local_scalar_dense", kScalarPrimitive | kDataDependent);
extern constexpr Op kPrimView =
    op<view>("executorch_prim::et_view.default", kAnyDimOrder | kNoReturnSlot | kView);
extern constexpr Op kPrimCopyIndex =
    op<copy_index>("executorch_prim::et_copy_index.tensor", kAnyDimOrder | kNoReturnSlot | kUpdates);

}  // namespace wick::ops
