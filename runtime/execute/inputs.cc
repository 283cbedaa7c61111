#include "runtime/execute/inputs.h"

#include <cmath>

#include "runtime/file/verify.h"
#include "runtime/message.h"

namespace wick {
namespace {

Status check_dimension(int dim, int64_t size, int64_t declared, bool dynamic, Diagnostic& diag) {
  WICK_CHECK(diag, size >= 0, InvalidArgument, "has the negative size {} in dimension {}", size, dim);
  WICK_CHECK(diag, dynamic || size == declared, InvalidArgument,
             "has size {} in dimension {}, but the model was exported with the static size {}.\n"
             "Pass exactly that size, or export again with a dynamic Dim for that dimension.",
             size, dim, declared);
  WICK_CHECK(diag, size <= declared, InvalidArgument,
             "has size {} in dimension {}, but the model was exported for at most {}.\n"
             "Shorten the input, or export again with a larger max for that Dim.",
             size, dim, declared);
  return Status::Ok;
}

Status check_tensor(const TensorView& given, const ValueInfo& info, Diagnostic& diag) {
  const TensorView& declared = info.declared.tensor();
  const int rank = given.shape().rank();
  WICK_CHECK(diag, given.dtype() == declared.dtype(), InvalidArgument,
             "has dtype {}, but the model takes {}.\nConvert it to {}.", given.dtype(), declared.dtype(),
             declared.dtype());
  WICK_CHECK(diag, rank == declared.shape().rank(), InvalidArgument,
             "has rank {} (shape {}), but the model takes rank {} ({} {}).\nReshape it{}.", rank,
             given.shape(), declared.shape().rank(), info.dynamic ? "at most" : "shape", declared.shape(),
             rank + 1 == declared.shape().rank() ? "; it may lack the batch dimension" : "");
  for (int dim = 0; dim < rank; ++dim) {
    WICK_TRY(check_dimension(dim, given.shape()[dim], declared.shape()[dim], info.dynamic, diag));
  }
  WICK_CHECK(diag, given.shape().numel() >= 0, InvalidArgument, "has more than {} dimensions", kMaxRank);
  const Bytes order = given.dim_order();
  WICK_CHECK(diag, order.empty() || (order.size() == static_cast<size_t>(rank) && is_permutation(order)),
             InvalidArgument, "has a dim order that does not list each of its {} dimensions once", rank);
  WICK_CHECK(diag, given.data() != nullptr || given.numel() == 0, InvalidArgument,
             "has shape {}, but no data", given.shape());
  return Status::Ok;
}

// The tolerance allows for a number that has been through text or a float.
bool is_close(double given, double declared) {
  if (std::isnan(declared)) return std::isnan(given);
  if (std::isinf(declared)) return given == declared;
  return std::fabs(given - declared) <= 1e-5 * std::fabs(declared);
}

Status check_kind(Kind given, Kind declared, Diagnostic& diag) {
  WICK_CHECK(diag, given == declared, InvalidArgument, "is of kind {}, but the model takes {}", given,
             declared);
  return Status::Ok;
}

template <class T>
Status check_frozen(bool matches, T given, T declared, Diagnostic& diag) {
  WICK_CHECK(
      diag, matches, InvalidArgument,
      "is {}, but the export fixed it at {}.\nPass that value, or export again with the input as a tensor.",
      given, declared);
  return Status::Ok;
}

}  // namespace

Status check_tensor_input(const ValueView& given, const ValueInfo& info, Diagnostic& diag) {
  WICK_TRY(check_kind(given.kind(), Kind::Tensor, diag));
  return check_tensor(given.tensor(), info, diag);
}

Status check_input(const ValueView& given, const ValueInfo& info, Diagnostic& diag) {
  const ValueView& declared = info.declared;
  const bool int_for_double = given.kind() == Kind::Int && declared.kind() == Kind::Double;
  if (!int_for_double) WICK_TRY(check_kind(given.kind(), declared.kind(), diag));
  switch (declared.kind()) {
    case Kind::Tensor: return check_tensor(given.tensor(), info, diag);
    case Kind::Int:
      return check_frozen(given.as_int() == declared.as_int(), given.as_int(), declared.as_int(), diag);
    case Kind::Bool:
      return check_frozen(given.as_bool() == declared.as_bool(), given.as_bool(), declared.as_bool(), diag);
    case Kind::String:
      return check_frozen(given.as_string() == declared.as_string(), given.as_string(), declared.as_string(),
                          diag);
    case Kind::Double: {
      const double number = int_for_double ? static_cast<double>(given.as_int()) : given.as_double();
      return check_frozen(is_close(number, declared.as_double()), number, declared.as_double(), diag);
    }
    default: return Status::Ok;
  }
}

Status bind_input(const ValueView& given, const ValueInfo& info, Span<uint8_t> buffer, Value& slot,
                  Diagnostic& diag) {
  WICK_TRY(check_input(given, info, diag));
  if (given.kind() != Kind::Tensor) return Status::Ok;
  const TensorView& view = given.tensor();
  WICK_CHECK(diag, slot.kind() == Kind::Tensor && slot.as_tensor().dtype() == view.dtype(), InvalidProgram,
             "was replaced by the model's own instructions");
  Tensor& tensor = slot.as_tensor();
  WICK_TRY(tensor.resize(view.shape(), diag));
  const uint8_t* order = view.dim_order().empty() ? kCOrder : view.dim_order().data();

  if (info.unplanned && buffer.empty()) {
    WICK_CHECK(diag, same_layout(view.shape(), order, tensor.dim_order()), InvalidArgument,
               "is read in place, but its dim order is not the model's.\n"
               "Reorder it, or give it memory to be copied to with set_input_buffer().");
    WICK_CHECK(diag,
               check_alignment(reinterpret_cast<uintptr_t>(view.data()), view.dtype(), diag) == Status::Ok,
               InvalidArgument, "is read in place, but its data is not aligned for {}", view.dtype());
    tensor.set_storage({const_cast<void*>(view.data()), tensor.nbytes(), true, false});
    return Status::Ok;
  }
  if (info.unplanned) tensor.set_storage({buffer.data(), buffer.size()});
  const Storage storage = tensor.storage();
  WICK_CHECK(diag, !storage.read_only, InvalidProgram, "is a constant of the model");
  WICK_CHECK(diag, tensor.nbytes() <= storage.bytes, InvalidArgument, "has {} bytes, but its buffer has {}",
             tensor.nbytes(), storage.bytes);
  copy_reordered(view.shape(), tensor.element_bytes(), view.data(), order, storage.data, tensor.dim_order());
  return Status::Ok;
}

}  // namespace wick
