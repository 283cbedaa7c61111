#include "kernels/core/checks.h"

#include <algorithm>

#include "kernels/core/compute.h"

namespace wick {

Status unsupported_dtype(Context& ctx, DType dtype) {
  return WICK_FAIL(ctx, Unsupported,
                   "it does not take the dtype {}.\nCast the tensor in the model, and export it again.",
                   dtype);
}

Status wrap_dim(Context& ctx, int64_t dim, int rank, int& wrapped) {
  const int count = std::max(rank, 1);
  WICK_CHECK(ctx, dim >= -count && dim < count, InvalidArgument, "dimension {} is out of the range {} to {}",
             dim, -count, count - 1);
  wrapped = static_cast<int>(dim < 0 ? dim + count : dim);
  return Status::Ok;
}

Status wrap_dims(Context& ctx, const IntList& dims, int rank, uint32_t& mask) {
  mask = 0;
  for (const int64_t dim : dims) {
    int wrapped = 0;
    WICK_TRY(wrap_dim(ctx, dim, rank, wrapped));
    WICK_CHECK(ctx, (mask >> wrapped & 1) == 0, InvalidArgument, "dimension {} is listed twice", wrapped);
    mask |= 1U << wrapped;
  }
  return Status::Ok;
}

Status broadcast_with(Context& ctx, Shape& shape, const Shape& other) {
  const Shape& shorter = shape.rank() < other.rank() ? shape : other;
  Shape result = shape.rank() < other.rank() ? other : shape;
  for (int dim = 0; dim < shorter.rank(); ++dim) {
    int64_t& size = result[result.rank() - shorter.rank() + dim];
    WICK_CHECK(ctx, size == shorter[dim] || size == 1 || shorter[dim] == 1, InvalidArgument,
               "cannot broadcast {} with {}", shape, other);
    if (size == 1) size = shorter[dim];
  }
  shape = result;
  return Status::Ok;
}

Status check_broadcasts_to(Context& ctx, const Shape& from, const Shape& to) {
  Shape both = to;
  WICK_CHECK(ctx, broadcast_with(ctx, both, from) == Status::Ok && both == to, InvalidArgument,
             "cannot broadcast {} to {}", from, to);
  return Status::Ok;
}

Shape shape_from(const IntList& sizes) {
  Shape shape;
  for (const int64_t size : sizes) shape.push_back(size);
  return shape;
}

Status infer_view_shape(Context& ctx, const IntList& sizes, size_t numel, Shape& shape) {
  shape = shape_from(sizes);
  const auto inferred = static_cast<int>(std::find(shape.begin(), shape.end(), -1) - shape.begin());
  const auto count = static_cast<int64_t>(numel);
  if (inferred < shape.rank()) {
    shape[inferred] = 1;
    const int64_t known = shape.numel();
    shape[inferred] = known > 0 ? count / known : -1;
  }
  WICK_CHECK(ctx, shape.numel() == count, InvalidArgument, "cannot view {} elements as {}", numel,
             shape_from(sizes));
  return Status::Ok;
}

Status check_dtype(Context& ctx, const char* name, const Tensor& tensor, DType expected) {
  WICK_CHECK(ctx, tensor.dtype() == expected, Unsupported, "{} has dtype {}, expected {}", name,
             tensor.dtype(), expected);
  return Status::Ok;
}

Status check_rank(Context& ctx, const char* name, const Tensor& tensor, int lowest, int highest) {
  WICK_CHECK(ctx, tensor.rank() >= lowest && tensor.rank() <= highest, InvalidArgument,
             "{} has shape {}, expected rank {}{}", name, tensor.shape(),
             lowest == highest        ? ""
             : tensor.rank() < lowest ? "at least "
                                      : "at most ",
             tensor.rank() < lowest ? lowest : highest);
  return Status::Ok;
}

Status check_shape(Context& ctx, const char* name, const Tensor& tensor, const Shape& expected) {
  WICK_CHECK(ctx, tensor.shape() == expected, InvalidArgument, "{} has shape {}, expected {}", name,
             tensor.shape(), expected);
  return Status::Ok;
}

Status check_numeric(Context& ctx, DType dtype) {
  return is_numeric(dtype) ? Status::Ok : unsupported_dtype(ctx, dtype);
}

Status set_output(Context& ctx, Tensor& out, DType dtype, const Shape& shape) {
  WICK_TRY(check_dtype(ctx, "the output", out, dtype));
  return ctx.resize(out, shape);
}

Around::Around(const Tensor& tensor, int dim) {
  for (int i = 0; i < tensor.rank(); ++i)
    (i < dim ? outer : i == dim ? size : inner) *= static_cast<size_t>(tensor.size(i));
}

}  // namespace wick
