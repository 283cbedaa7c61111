// The 16-bit floats. They are only stored: arithmetic is done in float.
#pragma once

#include <cstdint>
#include <cstring>

namespace wick {

template <class To, class From>
To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  std::memcpy(&to, &from, sizeof(To));
  return to;
}

struct Half {
  uint16_t bits;

  /// Rounds to nearest, ties to even.
  static Half from(float value) {
    const auto sign = static_cast<uint16_t>(bit_cast<uint32_t>(value) >> 16 & 0x8000);
    const uint32_t magnitude = bit_cast<uint32_t>(value) & 0x7fffffff;
    uint32_t result = 0;
    if (magnitude >= 0x47800000) {  // 65536 or more, infinity or NaN.
      result = magnitude > 0x7f800000 ? 0x7e00 : 0x7c00;
    } else if (magnitude < 0x38800000) {  // A denormal half: adding 0.5 leaves it, rounded, in the low bits.
      result = bit_cast<uint32_t>(bit_cast<float>(magnitude) + 0.5F) - 0x3f000000;
    } else {
      result = (magnitude - 0x38000000 + 0xfff + (magnitude >> 13 & 1)) >> 13;
    }
    return {static_cast<uint16_t>(sign | result)};
  }

  float to_float() const {
    const uint32_t magnitude = bits & 0x7fffU;
    const uint32_t rebias = magnitude >= 0x7c00 ? 0x70000000 : 0x38000000;
    const uint32_t result = magnitude < 0x400 ? bit_cast<uint32_t>(static_cast<float>(magnitude) * 0x1p-24F)
                                              : (magnitude << 13) + rebias;
    return bit_cast<float>(result | (bits & 0x8000U) << 16);
  }
};

struct BFloat16 {
  uint16_t bits;

  /// Rounds to nearest, ties to even.
  static BFloat16 from(float value) {
    const auto word = bit_cast<uint32_t>(value);
    const bool is_nan = (word & 0x7fffffff) > 0x7f800000;
    return {static_cast<uint16_t>(is_nan ? 0x7fc0 : (word + 0x7fff + (word >> 16 & 1)) >> 16)};
  }

  float to_float() const { return bit_cast<float>(uint32_t{bits} << 16); }
};

}  // namespace wick
