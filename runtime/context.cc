#include "runtime/context.h"

namespace wick {

Status Context::resize(Tensor& out, const Shape& shape) {
  const Storage storage = out.storage();
  WICK_CHECK(*this, !storage.read_only, InvalidProgram,
             "it writes to a constant, or to an input that is read in place.\n"
             "If it is an unplanned input, give it memory with set_input_buffer().");
  // After a prepare step, Call checks the storage. During a run step nothing else would.
  const int64_t numel = shape.numel();
  const bool fits =
      plan_ != nullptr || numel < 0 || static_cast<uint64_t>(numel) <= storage.bytes / out.element_bytes();
  WICK_CHECK(*this, fits, InvalidArgument,
             "the result has shape {}, which does not fit its {} bytes (the bound is {})", shape,
             storage.bytes, out.bounds());
  return out.resize(shape, *diag_);
}

// An overflow saturates, so that the request fails as too large.
size_t Context::reserve_bytes(size_t count, size_t copies, size_t element_bytes) {
  const size_t offset = plan_->scratch_bytes;
  size_t bytes = 0;
  const bool overflows =
      __builtin_mul_overflow(count, copies, &bytes) || __builtin_mul_overflow(bytes, element_bytes, &bytes) ||
      __builtin_add_overflow(bytes, offset, &bytes) || __builtin_add_overflow(bytes, kAlignment - 1, &bytes);
  plan_->scratch_bytes = overflows ? SIZE_MAX : bytes & ~(kAlignment - 1);
  return offset;
}

}  // namespace wick
