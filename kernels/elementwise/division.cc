// Quotients, remainders and rounding.
#include <numeric>

#include "kernels/core/half.h"
#include "kernels/elementwise/rows.h"

namespace wick::ops {
namespace {

// A divisor of -1 is set apart, as the lowest int64 divided by it would trap.

constexpr auto truncated_integer = [](int64_t a, int64_t b) -> Quotient {
  if (b == 0) return std::nullopt;
  return b == -1 ? wrapping_sub<int64_t>(0, a) : a / b;
};
constexpr auto floored_integer = [](int64_t a, int64_t b) -> Quotient {
  if (b == 0 || b == -1) return truncated_integer(a, b);
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
};
constexpr auto fmod_integer = [](int64_t a, int64_t b) -> Quotient {
  if (b == 0) return std::nullopt;
  return b == -1 ? 0 : a % b;
};

// From a remainder with the dividend's sign to one with the divisor's.
template <class T>
T with_sign_of(T divisor, T rest) {
  return rest != 0 && (rest < 0) != (divisor < 0) ? rest + divisor : rest;
}

constexpr auto remainder_integer = [](int64_t a, int64_t b) -> Quotient {
  const Quotient rest = fmod_integer(a, b);
  return rest ? with_sign_of(b, *rest) : rest;
};

constexpr auto quotient = [](auto a, auto b) { return a / b; };
constexpr auto truncated = [](auto a, auto b) { return std::trunc(a / b); };
// PyTorch rounds a 16-bit quotient before it truncates it.
template <class Narrow>
constexpr auto truncated_as = [](float a, float b) { return std::trunc(Narrow::from(a / b).to_float()); };
// As Python's //, which agrees with its % where floor(a / b) would not.
constexpr auto floored = [](auto a, auto b) {
  using T = decltype(a);
  if (b == 0) return a / b;
  const T rest = std::fmod(a, b);
  const T nearly = (a - rest) / b - (rest != 0 && (rest < 0) != (b < 0) ? T(1) : T(0));
  if (nearly == 0) return std::copysign(T(0), a / b);
  const T whole = std::floor(nearly);
  return nearly - whole > T(0.5) ? whole + 1 : whole;
};
constexpr auto fmod_float = [](auto a, auto b) { return std::fmod(a, b); };
constexpr auto remainder_float = [](auto a, auto b) { return with_sign_of(b, std::fmod(a, b)); };

template <const auto& kOfIntegers, const auto& kOfFloats>
constexpr Map kDivision =
    map_of<kOfIntegers, 2, int64_t>(kOnFloats<kOfFloats, 2>).with_rules(kNoBool).with_cost(kLibraryCall);

constexpr Map kDiv = map_of<quotient, 2, float, double, Complex128>()
                         .with_fast(&FastMaps::div)
                         .with_rules(kToFloat | kExactScalars);
constexpr Map kDivTrunc = kDivision<truncated_integer, truncated>.with_rules(kExactScalars);
template <class Narrow>
constexpr Map kDivTruncAs = map_of<truncated_as<Narrow>, 2, float>().with_cost(kLibraryCall);
constexpr Map kDivFloor = kDivision<floored_integer, floored>.with_rules(kExactScalars);
constexpr Map kFmod = kDivision<fmod_integer, fmod_float>;
constexpr Map kRemainder = kDivision<remainder_integer, remainder_float>;

const Map& truncating_map(const Tensor& self, const Operand& other) {
  const DType promoted = promoted_dtype({self, other});
  if (!is_half(promoted) || other.tensor() == nullptr || other.tensor()->numel() == 1) return kDivTrunc;
  return promoted == DType::Float16 ? kDivTruncAs<Half> : kDivTruncAs<BFloat16>;
}

template <class Other>
Status div_mode(Context& ctx, const Tensor& self, Other other, std::optional<std::string_view> mode,
                Tensor& out) {
  if (!mode) return elementwise(ctx, kDiv, {self, other}, out);
  WICK_CHECK(ctx, *mode == "trunc" || *mode == "floor", Unsupported,
             "rounding_mode is '{}', expected None, 'trunc' or 'floor'", *mode);
  return elementwise(ctx, *mode == "floor" ? kDivFloor : truncating_map(self, other), {self, other}, out);
}

Status reciprocal(Context& ctx, const Tensor& self, Tensor& out) {
  return elementwise(ctx, kDiv, {Operand::parameter(Scalar(1)), self}, out);
}

uint64_t magnitude(int64_t x) { return x < 0 ? 0 - static_cast<uint64_t>(x) : static_cast<uint64_t>(x); }

constexpr auto common_divisor = [](int64_t a, int64_t b) {
  return static_cast<int64_t>(std::gcd(magnitude(a), magnitude(b)));
};
constexpr auto common_multiple = [](int64_t a, int64_t b) {
  if (a == 0) return a;
  return static_cast<int64_t>(magnitude(a) / std::gcd(magnitude(a), magnitude(b)) * magnitude(b));
};

constexpr Map kGcd = map_of<common_divisor, 2, int64_t>().with_rules(kNoBool).with_cost(4 * kLibraryCall);
constexpr Map kLcm = map_of<common_multiple, 2, int64_t>().with_rules(kNoBool).with_cost(4 * kLibraryCall);

// The product wraps in the operands' dtype, and PyTorch takes the magnitude of that.
template <class Narrow>
constexpr auto narrow_multiple = [](int64_t a, int64_t b) {
  return static_cast<int64_t>(magnitude(static_cast<Narrow>(common_multiple(a, b))));
};
template <class Narrow>
constexpr Map kLcmAs = map_of<narrow_multiple<Narrow>, 2, int64_t>(kLcm);

Status lcm(Context& ctx, const Tensor& self, const Tensor& other, Tensor& out) {
  // Narrower dtypes are multiplied as int, and do not wrap until the end.
  const DType promoted = promoted_dtype({self, other});
  const Map& map = promoted == DType::Int32   ? kLcmAs<int32_t>
                   : promoted == DType::Int64 ? kLcmAs<int64_t>
                                              : kLcm;
  return elementwise(ctx, map, {self, other}, out);
}

constexpr auto itself = [](int64_t x) { return x; };
constexpr auto up = [](auto x) { return std::ceil(x); };
constexpr auto down = [](auto x) { return std::floor(x); };
constexpr auto toward_zero = [](auto x) { return std::trunc(x); };
constexpr auto to_nearest = [](auto x) { return std::nearbyint(x); };
constexpr auto to_fraction = [](auto x, auto power) { return std::nearbyint(x * power) / power; };
constexpr auto to_multiple = [](auto x, auto power) { return std::nearbyint(x / power) * power; };

template <const auto& kFunction>
constexpr Map kRounding = map_of<itself, 1, int64_t>(kOnFloats<kFunction, 1>).with_rules(kNoBool | kSignless);

Status round_decimals(Context& ctx, const Tensor& self, int64_t decimals, Tensor& out) {
  if (decimals == 0) return elementwise(ctx, kRounding<to_nearest>, {self}, out);
  const Scalar power = std::pow(10.0, std::abs(static_cast<double>(decimals)));
  return elementwise(ctx, decimals > 0 ? kOnFloats<to_fraction, 2> : kOnFloats<to_multiple, 2>,
                     {self, Operand::parameter(power)}, out);
}

}  // namespace

extern constexpr Op kDivOut = map_op<binary<kDiv>>("aten::div.out");
extern constexpr Op kDivScalarOut = map_op<binary<kDiv, Scalar>>("aten::div.Scalar_out");
extern constexpr Op kDivInPlace = in_place_op<binary<kDiv>, const Tensor&>("aten::div_.Tensor");
extern constexpr Op kDivOutMode = map_op<div_mode<const Tensor&>>("aten::div.out_mode");
extern constexpr Op kDivScalarModeOut = map_op<div_mode<Scalar>>("aten::div.Scalar_mode_out");
extern constexpr Op kFloorDivideOut = map_op<binary<kDivFloor>>("aten::floor_divide.out");
extern constexpr Op kReciprocalOut = map_op<reciprocal>("aten::reciprocal.out");
extern constexpr Op kFmodTensorOut = map_op<binary<kFmod>>("aten::fmod.Tensor_out");
extern constexpr Op kFmodScalarOut = map_op<binary<kFmod, Scalar>>("aten::fmod.Scalar_out");
extern constexpr Op kRemainderTensorOut = map_op<binary<kRemainder>>("aten::remainder.Tensor_out");
extern constexpr Op kRemainderScalarOut = map_op<binary<kRemainder, Scalar>>("aten::remainder.Scalar_out");
extern constexpr Op kRemainderScalarTensorOut =
    map_op<binary<kRemainder, const Tensor&, Scalar>>("aten::remainder.Scalar_Tensor_out");
extern constexpr Op kGcdOut = map_op<binary<kGcd>>("aten::gcd.out");
extern constexpr Op kLcmOut = map_op<lcm>("aten::lcm.out");
extern constexpr Op kCeilOut = map_op<unary<kRounding<up>>>("aten::ceil.out");
extern constexpr Op kFloorOut = map_op<unary<kRounding<down>>>("aten::floor.out");
extern constexpr Op kTruncOut = map_op<unary<kRounding<toward_zero>>>("aten::trunc.out");
extern constexpr Op kRoundOut = map_op<unary<kRounding<to_nearest>>>("aten::round.out");
extern constexpr Op kRoundDecimalsOut = map_op<round_decimals>("aten::round.decimals_out");

}  // namespace wick::ops
