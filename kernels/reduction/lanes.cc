#include "kernels/reduction/lanes.h"

namespace wick {

void convert_via(ConstRow from, DType via, Row to, size_t count, const FastLoops* fast) {
  if (via == from.dtype || via == to.dtype) return convert(from, to, count, fast);
  alignas(16) uint8_t block[kBlockBytes];
  const size_t capacity = kBlockBytes / element_size(via);
  for (size_t done = 0; done < count; done += capacity) {
    const size_t n = std::min(capacity, count - done);
    convert(skip(from, done), {via, block}, n, fast);
    convert({via, block}, skip(to, done), n, fast);
  }
}

Status check_ordered(Context& ctx, DType dtype) {
  return is_complex(dtype) || dtype == DType::UInt64 ? unsupported_dtype(ctx, dtype)
                                                     : check_numeric(ctx, dtype);
}

Status check_floating(Context& ctx, DType dtype) {
  return is_floating(dtype) ? Status::Ok : unsupported_dtype(ctx, dtype);
}

Status check_named_dtype(Context& ctx, std::optional<int64_t> dtype, const Tensor& out) {
  WICK_CHECK(ctx, !dtype || *dtype == static_cast<int64_t>(out.dtype()), InvalidProgram,
             "it asks for dtype number {}, but the tensor has dtype {}", *dtype, out.dtype());
  return Status::Ok;
}

}  // namespace wick
