// Operators whose result is one of their operands.
#include "kernels/elementwise/rows.h"

namespace wick::ops {
namespace {

// Both sides are read before the choice, so that the loop needs no branch.
template <class T>
bool choose(const void* const* in, void* out, size_t count) {
  const auto* conditions = static_cast<const uint8_t*>(in[0]);
  const auto* if_true = static_cast<const T*>(in[1]);
  const auto* if_false = static_cast<const T*>(in[2]);
  for (size_t i = 0; i < count; ++i) {
    const T a = if_true[i];
    const T b = if_false[i];
    static_cast<T*>(out)[i] = conditions[i] != 0 ? a : b;
  }
  return true;
}

constexpr Map kWhere = Map()
                           .with_loop<bool>(choose<uint8_t>)
                           .with_loop<int64_t>(choose<int64_t>)
                           .with_loop<float>(choose<float>)
                           .with_loop<double>(choose<double>)
                           .with_loop<Complex128>(choose<Complex128>)
                           .with_fast(&FastMaps::where)
                           .with_rules(kSignless);

Status where(Context& ctx, const Tensor& condition, const Tensor& self, const Tensor& other, Tensor& out) {
  if (condition.dtype() != DType::UInt8) WICK_TRY(check_dtype(ctx, "condition", condition, DType::Bool));
  return elementwise(ctx, kWhere, {Operand::mask(condition), self, other}, out);
}

// The sides on which a number must not lie beyond an integer dtype.
enum Side : uint8_t { kBelow = 1, kAbove = 2 };

Status check_fits(Context& ctx, const char* name, Scalar value, DType dtype, unsigned sides) {
  if (!is_integer(dtype) || (dtype == DType::Int64 && !value.is_double())) return Status::Ok;
  const bool is_unsigned = dtype == DType::UInt8 || dtype >= DType::UInt16;
  const double limit = std::ldexp(1.0, 8 * static_cast<int>(element_size(dtype)) - (is_unsigned ? 0 : 1));
  const double number = value.to_double();
  // PyTorch lets a negative value wrap in an unsigned dtype, though not a bound.
  const double lowest = is_unsigned && sides == kBelow ? 0 : -limit;
  const bool fits = ((sides & kBelow) == 0 || number >= lowest) && ((sides & kAbove) == 0 || number < limit);
  WICK_CHECK(ctx, fits, InvalidArgument, "{} is {}, which {} cannot hold", name, number, dtype);
  return Status::Ok;
}

Status masked_fill(Context& ctx, const Tensor& self, const Tensor& mask, Scalar value, Tensor& out) {
  WICK_TRY(check_dtype(ctx, "mask", mask, DType::Bool));
  WICK_TRY(check_fits(ctx, "value", value, self.dtype(), kBelow | kAbove));
  return elementwise(ctx, kWhere, {Operand::mask(mask), Operand::parameter(value), self}, out);
}

constexpr auto clamped = [](auto x, auto low, auto high) { return smaller(larger(x, low), high); };
constexpr auto larger_number = [](auto a, auto b) { return std::isnan(b) || a >= b ? a : b; };
constexpr auto smaller_number = [](auto a, auto b) { return std::isnan(b) || a <= b ? a : b; };

constexpr Map kMaximum = kOnReals<larger, 2>.with_fast(&FastMaps::maximum);
constexpr Map kMinimum = kOnReals<smaller, 2>.with_fast(&FastMaps::minimum);
constexpr Map kClamp = kOnReals<clamped, 3>.with_fast(&FastMaps::clamp).with_rules(kNoBool);

// `Bounds` are optional operands, or pointers to tensors.
template <class Bounds>
Status clamp_between(Context& ctx, const Tensor& self, Bounds min, Bounds max, Tensor& out) {
  if (min && max) return elementwise(ctx, kClamp, {self, *min, *max}, out);
  if (min) return elementwise(ctx, kMaximum, {self, *min}, out);
  if (max) return elementwise(ctx, kMinimum, {self, *max}, out);
  return WICK_FAIL(ctx, Unsupported, "min and max are both None");
}

using Bound = std::optional<Scalar>;

Status clamp(Context& ctx, const Tensor& self, Bound min, Bound max, Tensor& out) {
  const DType promoted = promoted_dtype({self, min.value_or(false), max.value_or(false)});
  if (min) WICK_TRY(check_fits(ctx, "min", *min, promoted, kAbove));
  if (max) WICK_TRY(check_fits(ctx, "max", *max, promoted, kBelow));
  // An integer bound that is too wide for the dtype must have no effect, so it must not wrap.
  const auto operand = [&](Bound bound) -> std::optional<Operand> {
    if (!bound) return std::nullopt;
    return is_integer(self.dtype()) && is_integer(promoted) ? Operand::parameter(*bound) : *bound;
  };
  return clamp_between(ctx, self, operand(min), operand(max), out);
}

// Unlike clamp, it keeps an integer dtype, and truncates the bounds.
Status hardtanh(Context& ctx, const Tensor& self, Scalar min, Scalar max, Tensor& out) {
  if (self.dtype() == DType::Bool) return unsupported_dtype(ctx, self.dtype());
  if (!is_integer(self.dtype())) return clamp(ctx, self, min, max, out);
  WICK_TRY(check_fits(ctx, "min_val", min, DType::Int64, kBelow | kAbove));
  WICK_TRY(check_fits(ctx, "max_val", max, DType::Int64, kBelow | kAbove));
  return clamp(ctx, self, scalar_as<int64_t>(min), scalar_as<int64_t>(max), out);
}

}  // namespace

extern constexpr Op kWhereSelfOut = map_op<where>("aten::where.self_out");
extern constexpr Op kMaskedFillScalarOut = map_op<masked_fill>("aten::masked_fill.Scalar_out");
extern constexpr Op kMaskedFillInPlace =
    in_place_op<masked_fill, const Tensor&, Scalar>("aten::masked_fill_.Scalar");
extern constexpr Op kMaximumOut = map_op<binary<kMaximum>>("aten::maximum.out");
extern constexpr Op kMinimumOut = map_op<binary<kMinimum>>("aten::minimum.out");
extern constexpr Op kFmaxOut = map_op<binary<kOnReals<larger_number, 2>>>("aten::fmax.out");
extern constexpr Op kFminOut = map_op<binary<kOnReals<smaller_number, 2>>>("aten::fmin.out");
extern constexpr Op kClampOut = map_op<clamp>("aten::clamp.out");
extern constexpr Op kClampInPlace = in_place_op<clamp, Bound, Bound>("aten::clamp_");
extern constexpr Op kClampTensorOut = map_op<clamp_between<const Tensor*>>("aten::clamp.Tensor_out");
extern constexpr Op kHardtanhOut = map_op<hardtanh>("aten::hardtanh.out");
extern constexpr Op kHardtanhInPlace = in_place_op<hardtanh, Scalar, Scalar>("aten::hardtanh_");

}  // namespace wick::ops
