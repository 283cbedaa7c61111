#include "api/c/values.h"

#include <algorithm>

#include "api/session/signature.h"

namespace wick::c {

static_assert(static_cast<int>(Kind::Int) == WICK_KIND_INT &&
              static_cast<int>(Kind::Bool) == WICK_KIND_BOOL &&
              static_cast<int>(Kind::Double) == WICK_KIND_DOUBLE &&
              static_cast<int>(Kind::Tensor) == WICK_KIND_TENSOR &&
              static_cast<int>(Kind::String) == WICK_KIND_STRING);

Status read_tensor(const wick_tensor& tensor, TensorView& view, Diagnostic& diag) {
  const size_t element = wick_dtype_size(tensor.dtype);
  WICK_CHECK(diag, element > 0, InvalidArgument, "has the dtype {}, which is none of wick_dtype",
             tensor.dtype);
  WICK_CHECK(diag, tensor.rank >= 0 && tensor.rank <= kMaxRank, InvalidArgument,
             "has rank {}, but a tensor has 0 to {} dimensions", tensor.rank, kMaxRank);
  WICK_CHECK(diag, tensor.sizes != nullptr || tensor.rank == 0, InvalidArgument, "has rank {}, but no sizes",
             tensor.rank);
  const auto rank = static_cast<size_t>(tensor.rank);
  view = {static_cast<DType>(tensor.dtype),
          tensor.data,
          Shape(Span<const int64_t>(tensor.sizes, rank)),
          {tensor.dim_order, tensor.dim_order != nullptr ? rank : 0}};
  // What takes the tensor refuses an impossible shape, by its dimension.
  const auto elements = static_cast<uint64_t>(std::max<int64_t>(view.shape().numel(), 0));
  WICK_CHECK(diag, elements <= tensor.bytes / element, InvalidArgument,
             "is {} {}, which has {} elements, but its {} bytes hold only {}", view.dtype(), view.shape(),
             elements, tensor.bytes, tensor.bytes / element);
  return Status::Ok;
}

Status read_value(const wick_value& value, ValueView& view, Diagnostic& diag) {
  switch (value.kind) {
    case WICK_KIND_NONE: view = {}; break;
    case WICK_KIND_INT: view = value.integer; break;
    case WICK_KIND_BOOL: view = value.integer != 0; break;
    case WICK_KIND_DOUBLE: view = value.real; break;
    case WICK_KIND_STRING:
      WICK_CHECK(diag, value.text != nullptr, InvalidArgument, "is a string, but its text is null");
      view = value.text;
      break;
    case WICK_KIND_TENSOR: {
      TensorView tensor;
      WICK_TRY(read_tensor(value.tensor, tensor, diag));
      view = tensor;
      break;
    }
    default:
      return WICK_FAIL(diag, InvalidArgument, "has the kind {}, which is none of wick_kind", value.kind);
  }
  return Status::Ok;
}

wick_value value_of(const ValueView& view, const char* name) {
  wick_value value{};
  value.name = name;
  value.kind = view.kind() <= Kind::String ? static_cast<wick_kind>(view.kind()) : WICK_KIND_NONE;
  value.integer = view.kind() == Kind::Bool ? int64_t{view.as_bool()} : view.as_int();
  value.real = view.as_double();
  if (view.kind() == Kind::String) value.text = view.as_string().empty() ? "" : view.as_string().data();
  if (view.kind() != Kind::Tensor) return value;
  const TensorView& tensor = view.tensor();
  value.tensor = {tensor.data(),          tensor.data() != nullptr ? tensor.nbytes() : 0,
                  tensor.shape().begin(), is_in_c_order(tensor) ? nullptr : tensor.dim_order().data(),
                  tensor.shape().rank(),  static_cast<wick_dtype>(tensor.dtype())};
  return value;
}

}  // namespace wick::c
