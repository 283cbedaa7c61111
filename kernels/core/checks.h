// What the prepare steps of all families check and work out.
//
// Report a dtype or an option that wick lacks as Unsupported, which refuses the model at load, and
// all that depends on sizes or data as InvalidArgument.
#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/op.h"

namespace wick {

/// Turns a dimension that may count from the end into an index. As in PyTorch, a 0-d tensor has
/// the dimensions -1 and 0.
Status wrap_dim(Context& ctx, int64_t dim, int rank, int& wrapped);

/// The dimensions in a list as a bit mask. None may appear twice.
Status wrap_dims(Context& ctx, const IntList& dims, int rank, uint32_t& mask);

/// Widens `shape` so that `other` broadcasts to it.
Status broadcast_with(Context& ctx, Shape& shape, const Shape& other);

/// Checks that `from` broadcasts to `to` as it is.
Status check_broadcasts_to(Context& ctx, const Shape& from, const Shape& to);

/// An invalid shape if the list is too long; Context::resize() reports it.
Shape shape_from(const IntList& sizes);

/// The shape that a view of `numel` elements has, given sizes of which one may be -1.
Status infer_view_shape(Context& ctx, const IntList& sizes, size_t numel, Shape& shape);

/// `name` is the argument's name in PyTorch.
Status check_dtype(Context& ctx, const char* name, const Tensor& tensor, DType expected);
Status check_rank(Context& ctx, const char* name, const Tensor& tensor, int lowest, int highest);
Status check_shape(Context& ctx, const char* name, const Tensor& tensor, const Shape& expected);
Status check_numeric(Context& ctx, DType dtype);

/// Checks an output's dtype and sets its shape.
Status set_output(Context& ctx, Tensor& out, DType dtype, const Shape& shape);

/// A tensor in C order seen as [outer, size, inner] around one dimension.
struct Around {
  /// A 0-d tensor counts as [1].
  Around(const Tensor& tensor, int dim);

  size_t outer = 1;
  size_t size = 1;
  size_t inner = 1;
};

}  // namespace wick
