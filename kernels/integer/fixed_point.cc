#include "kernels/integer/fixed_point.h"

#include "kernels/core/half.h"

namespace wick::integer {
namespace {

Status check_level(Context& ctx, const char* what, const char* name, const Tensor& tensor, int64_t level) {
  const int lowest = -sign_flip(tensor);
  WICK_CHECK(ctx, level >= lowest && level <= lowest + UINT8_MAX, InvalidArgument,
             "the {} of {} is {}, expected {} to {}", what, name, level, lowest, lowest + UINT8_MAX);
  return Status::Ok;
}

}  // namespace

Status check_scale(Context& ctx, const char* name, double scale) {
  WICK_CHECK(ctx, scale >= 0 && scale <= kMaxScale, InvalidArgument, "{} is {}, expected 0 to {}", name,
             scale, static_cast<int>(kMaxScale));
  return Status::Ok;
}

Status check_bytes(Context& ctx, const char* name, const Tensor& tensor) {
  WICK_CHECK(ctx, tensor.dtype() == DType::Int8 || tensor.dtype() == DType::UInt8, Unsupported,
             "{} is {}, expected int8 or uint8", name, tensor.dtype());
  return Status::Ok;
}

Status Decoder::prepare(Context& ctx, const char* name, const Tensor& tensor, int64_t zero_point) {
  WICK_TRY(check_bytes(ctx, name, tensor));
  WICK_TRY(check_level(ctx, "zero point", name, tensor, zero_point));
  flip_ = sign_flip(tensor);
  zero_ = static_cast<uint8_t>(zero_point + flip_);
  return Status::Ok;
}

Status Encoder::prepare(Context& ctx, const Tensor& out, int64_t zero_point, int64_t low, int64_t high) {
  WICK_TRY(check_bytes(ctx, "out", out));
  WICK_TRY(check_level(ctx, "zero point", "out", out, zero_point));
  WICK_TRY(check_level(ctx, "minimum", "out", out, low));
  WICK_TRY(check_level(ctx, "maximum", "out", out, high));
  WICK_CHECK(ctx, low <= high, InvalidArgument, "the minimum of out, {}, is above its maximum, {}", low,
             high);
  zero_point_ = static_cast<int16_t>(zero_point);
  low_ = static_cast<int16_t>(low - zero_point);
  high_ = static_cast<int16_t>(high - zero_point);
  return Status::Ok;
}

Multiplier::Multiplier(float scale) {
  constexpr int kFractionBits = 23;
  constexpr int kExponentBias = 127;
  constexpr uint32_t kLeadingOne = uint32_t{1} << kFractionBits;
  const auto bits = bit_cast<uint32_t>(scale);
  const int shift = kExponentBias + kFractionBits - static_cast<int>(bits >> kFractionBits & 0xFFU);
  if (shift > 63) return;  // Every product rounds to 0.
  mantissa_ = static_cast<int32_t>(kLeadingOne | (bits & (kLeadingOne - 1)));
  shift_ = shift;
}

}  // namespace wick::integer
