// Writes numbers as elements of a dtype that is known only at run time.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>

#include <executorch/runtime/core/exec_aten/exec_aten.h>

namespace executorch::extension::detail {

/// The bits of the nearest 16-bit float that has `fraction_bits` after the point.
inline uint16_t narrow_float(double number, int fraction_bits) {
  const int bias = (1 << (14 - fraction_bits)) - 1;
  const double infinity = std::ldexp(2 * bias + 1, fraction_bits);
  if (std::isnan(number)) return 0x7fff;
  const double magnitude = std::min(std::fabs(number), std::ldexp(1.0, bias + 1));
  const int exponent = magnitude > 0 ? std::max(std::ilogb(magnitude), 1 - bias) : 1 - bias;
  // The leading 1 of a normal number carries into the exponent's field, as does rounding up.
  const double bits = std::ldexp(exponent + bias - 1, fraction_bits) +
                      std::nearbyint(std::ldexp(magnitude, fraction_bits - exponent));
  return static_cast<uint16_t>((std::signbit(number) ? 0x8000 : 0) + std::min(bits, infinity));
}

/// Sets each element to `next()`.
template <class Next>
void generate(const aten::Tensor& tensor, Next next) {
  const auto as = [&](auto element) {
    using T = decltype(element);
    std::generate_n(tensor.mutable_data_ptr<T>(), tensor.numel(), [&] { return static_cast<T>(next()); });
  };
  const auto as_narrow_float = [&](int fraction_bits) {
    std::generate_n(tensor.mutable_data_ptr<uint16_t>(), tensor.numel(),
                    [&] { return narrow_float(static_cast<double>(next()), fraction_bits); });
  };
  switch (tensor.scalar_type()) {
    case aten::ScalarType::Byte: return as(uint8_t{});
    case aten::ScalarType::Char: return as(int8_t{});
    case aten::ScalarType::Short: return as(int16_t{});
    case aten::ScalarType::Int: return as(int32_t{});
    case aten::ScalarType::Long: return as(int64_t{});
    case aten::ScalarType::UInt16: return as(uint16_t{});
    case aten::ScalarType::UInt32: return as(uint32_t{});
    case aten::ScalarType::UInt64: return as(uint64_t{});
    case aten::ScalarType::Float: return as(float{});
    case aten::ScalarType::Double: return as(double{});
    case aten::ScalarType::Bool: return as(bool{});
    case aten::ScalarType::Half: return as_narrow_float(10);
    case aten::ScalarType::BFloat16: return as_narrow_float(7);
    default:
      ET_CHECK_MSG(false, "dtype %d cannot be made from numbers", static_cast<int>(tensor.scalar_type()));
  }
}

}  // namespace executorch::extension::detail
