// PyTorch's rules about dtypes.
#pragma once

#include <wick/dtype.h>

#include "runtime/arguments.h"

namespace wick {

constexpr bool is_half(DType t) { return t == DType::Float16 || t == DType::BFloat16; }
constexpr bool is_floating(DType t) { return is_half(t) || t == DType::Float32 || t == DType::Float64; }
constexpr bool is_complex(DType t) { return t >= DType::Complex32 && t <= DType::Complex128; }
/// Not bool.
constexpr bool is_integer(DType t) { return t <= DType::Int64 || t >= DType::UInt16; }
/// Whether kernels can compute with it. The others can only be copied.
constexpr bool is_numeric(DType t) {
  return is_integer(t) || is_floating(t) || is_complex(t) || t == DType::Bool;
}

/// What a numeric dtype's arithmetic is done in: int64, float32, float64, complex64 or complex128.
constexpr DType compute_dtype(DType t) {
  if (is_half(t)) return DType::Float32;
  if (t == DType::Complex32) return DType::Complex64;
  return is_floating(t) || is_complex(t) ? t : DType::Int64;
}

/// The dtype of a complex dtype's parts; any other is its own.
constexpr DType real_dtype(DType t) {
  return t == DType::Complex32    ? DType::Float16
         : t == DType::Complex64  ? DType::Float32
         : t == DType::Complex128 ? DType::Float64
                                  : t;
}

/// torch.promote_types, for numeric dtypes.
DType promote(DType a, DType b);

/// torch.can_cast: whether a result may be written to an output, which must not be of a lower category.
bool can_cast(DType from, DType to);

/// torch.result_type over any number of operands. A 0-d tensor counts only if it is of a higher
/// category (bool, integer, floating, complex) than the other tensors, and a Scalar likewise after that.
class Promotion {
 public:
  Promotion& add(const Tensor& tensor);
  Promotion& add(Scalar scalar);
  DType result() const;

 private:
  // Bool is the identity of promote(), so it also stands for none.
  DType tensors_ = DType::Bool;
  DType zero_dim_ = DType::Bool;
  DType scalars_ = DType::Bool;
};

}  // namespace wick
