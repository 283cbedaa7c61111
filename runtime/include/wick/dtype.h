#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <wick/export.h>

namespace wick {

/// An element type, numbered as in a .pte file.
enum class DType : int8_t {
  UInt8 = 0,
  Int8 = 1,
  Int16 = 2,
  Int32 = 3,
  Int64 = 4,
  Float16 = 5,
  Float32 = 6,
  Float64 = 7,
  Complex32 = 8,
  Complex64 = 9,
  Complex128 = 10,
  Bool = 11,
  QInt8 = 12,
  QUInt8 = 13,
  QInt32 = 14,
  BFloat16 = 15,
  QUInt4x2 = 16,
  QUInt2x4 = 17,
  Bits16 = 22,
  Float8E5M2 = 23,
  Float8E4M3FN = 24,
  Float8E5M2FNUZ = 25,
  Float8E4M3FNUZ = 26,
  UInt16 = 27,
  UInt32 = 28,
  UInt64 = 29,
};

namespace detail {
inline constexpr uint8_t kElementSizes[] = {1, 1, 2, 4, 8, 2, 4, 8, 4, 8, 16, 1, 1, 1, 4,
                                            2, 1, 1, 0, 0, 0, 0, 2, 1, 1, 1,  1, 2, 4, 8};
}

/// Bytes per element; 0 for a number that names no dtype.
constexpr size_t element_size(DType dtype) {
  const auto index = static_cast<uint8_t>(dtype);
  return index < sizeof(detail::kElementSizes) ? detail::kElementSizes[index] : 0;
}

/// PyTorch's name, such as "float32".
WICK_API const char* dtype_name(DType dtype);

/// The dtype of a C++ arithmetic type.
template <class T>
constexpr DType dtype_of() {
  static_assert(std::is_arithmetic_v<T> && sizeof(T) <= 8, "this type has no dtype");
  constexpr bool kSigned = std::is_signed_v<T>;
  if (std::is_same_v<std::remove_cv_t<T>, bool>) return DType::Bool;
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? DType::Float32 : DType::Float64;
  if (sizeof(T) == 1) return kSigned ? DType::Int8 : DType::UInt8;
  if (sizeof(T) == 2) return kSigned ? DType::Int16 : DType::UInt16;
  if (sizeof(T) == 4) return kSigned ? DType::Int32 : DType::UInt32;
  return kSigned ? DType::Int64 : DType::UInt64;
}

}  // namespace wick
