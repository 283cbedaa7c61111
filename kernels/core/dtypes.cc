#include "kernels/core/dtypes.h"

#include <algorithm>

namespace wick {
namespace {

int category(DType t) { return is_complex(t) ? 3 : is_floating(t) ? 2 : t == DType::Bool ? 0 : 1; }

bool is_unsigned(DType t) { return t == DType::UInt8 || t >= DType::UInt16; }

DType complex_dtype(DType real) {
  return real == DType::Float16   ? DType::Complex32
         : real == DType::Float64 ? DType::Complex128
                                  : DType::Complex64;
}

DType combine(DType higher, DType lower) {
  if (category(lower) <= category(higher)) return higher;
  return is_complex(lower) && is_floating(higher) ? complex_dtype(higher) : lower;
}

}  // namespace

DType promote(DType a, DType b) {
  if (a == b) return a;
  if (category(a) < category(b)) std::swap(a, b);
  if (is_complex(a)) return complex_dtype(promote(real_dtype(a), real_dtype(b)));
  if (category(a) != category(b)) return a;
  if (is_floating(a) && element_size(a) == element_size(b)) return DType::Float32;
  if (element_size(a) < element_size(b) || (element_size(a) == element_size(b) && is_unsigned(b)))
    std::swap(a, b);
  if (!is_unsigned(a) || is_unsigned(b)) return a;
  return a == DType::UInt8 ? DType::Int16 : a == DType::UInt16 ? DType::Int32 : DType::Int64;
}

bool can_cast(DType from, DType to) { return category(from) <= category(to); }

Promotion& Promotion::add(const Tensor& tensor) {
  DType& tier = tensor.rank() > 0 ? tensors_ : zero_dim_;
  tier = promote(tier, tensor.dtype());
  return *this;
}

Promotion& Promotion::add(Scalar scalar) {
  if (scalar.kind() != Kind::Bool)
    scalars_ = promote(scalars_, scalar.is_double() ? DType::Float32 : DType::Int64);
  return *this;
}

DType Promotion::result() const { return combine(tensors_, combine(zero_dim_, scalars_)); }

}  // namespace wick
