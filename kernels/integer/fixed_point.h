// What the integer operators share. Each sums 8-bit values less their zero point, multiplies by a scale,
// rounds, adds the output's zero point and clamps. docs/optimizer.md has their arguments, which are part
// of the saved format.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "kernels/core/checks.h"

namespace wick::integer {

/// Scales are from 0 to this, which keeps every product within 64 bits.
inline constexpr float kMaxScale = 65536;
/// So many products of a centred input and a weight fit an int32.
inline constexpr size_t kMaxProducts = 65536;

Status check_scale(Context& ctx, const char* name, double scale);

/// Checks for int8 or uint8.
Status check_bytes(Context& ctx, const char* name, const Tensor& tensor);

/// Flipping these bits of a byte makes its unsigned order that of the dtype, so one loop serves both.
inline uint8_t sign_flip(const Tensor& tensor) { return tensor.dtype() == DType::Int8 ? 0x80 : 0; }

/// Turns an input's bytes into their distance from the zero point.
class Decoder {
 public:
  Status prepare(Context& ctx, const char* name, const Tensor& tensor, int64_t zero_point);
  int32_t operator()(uint8_t byte) const { return (byte ^ flip_) - zero_; }
  uint8_t flip() const { return flip_; }
  /// The zero point, as a uint8.
  uint8_t zero() const { return zero_; }

 private:
  uint8_t flip_ = 0;
  uint8_t zero_ = 0;
};

/// Turns a distance from the output's zero point into a byte.
class Encoder {
 public:
  Status prepare(Context& ctx, const Tensor& out, int64_t zero_point, int64_t low, int64_t high);
  uint8_t operator()(int64_t steps) const {
    return static_cast<uint8_t>(std::clamp<int64_t>(steps, low_, high_) + zero_point_);
  }
  // As the result's dtype has them.
  int zero_point() const { return zero_point_; }
  int low() const { return low_ + zero_point_; }
  int high() const { return high_ + zero_point_; }

 private:
  int16_t zero_point_ = 0;
  int16_t low_ = 0;  // The limits count from the zero point.
  int16_t high_ = 0;
};

/// Divides by 2^shift, for a shift from 1 to 63. Ties go to even, as in PyTorch.
inline int64_t shift_and_round(int64_t value, int shift) {
  const uint64_t half = uint64_t{1} << (shift - 1);
  const uint64_t rest = static_cast<uint64_t>(value) & (2 * half - 1);
  const int64_t floor = value >> shift;
  return floor + (rest + (static_cast<uint64_t>(floor) & 1U) > half ? 1 : 0);
}

/// Multiplies by a float exactly, through its mantissa and exponent.
class Multiplier {
 public:
  /// `scale` is from 0 to kMaxScale.
  explicit Multiplier(float scale);
  /// For a sum of less than 2^39 in magnitude.
  int64_t operator()(int64_t sum) const { return shift_and_round(sum * mantissa_, shift_); }

 private:
  int32_t mantissa_ = 0;
  int shift_ = 1;
};

}  // namespace wick::integer
