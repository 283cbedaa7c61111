// Sums, products and powers.
#include "kernels/elementwise/rows.h"

namespace wick::ops {
namespace {

constexpr auto sum = [](auto a, auto b) { return wrapping_add(a, b); };
constexpr auto difference = [](auto a, auto b) { return wrapping_sub(a, b); };
constexpr auto product = [](auto a, auto b) {
  if constexpr (kIsComplex<decltype(a)>) {
    // As in PyTorch: std::complex would try to turn a NaN result into an infinity.
    return decltype(a)(a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real());
  } else {
    return wrapping_mul(a, b);
  }
};
constexpr auto scaled_sum = [](auto a, auto b, auto alpha) { return sum(a, product(b, alpha)); };
constexpr auto negative = [](auto x) {
  if constexpr (std::is_integral_v<decltype(x)>) {
    return wrapping_sub<int64_t>(0, x);
  } else {
    return -x;
  }
};
constexpr auto magnitude = [](auto x) {
  if constexpr (std::is_integral_v<decltype(x)>) {
    return x < 0 ? negative(x) : x;
  } else {
    return std::abs(x);
  }
};
constexpr auto sign = [](auto x) { return static_cast<decltype(x)>((x > 0) - (x < 0)); };

constexpr Map kAdd = kOnNumbers<sum, 2>.with_fast(&FastMaps::add).with_rules(kSignless);
constexpr Map kAddScaled = kOnNumbers<scaled_sum, 3>.with_rules(kSignless);
constexpr Map kSub = kOnNumbers<difference, 2>.with_fast(&FastMaps::sub).with_rules(kSignless);
constexpr Map kMul = kOnNumbers<product, 2>.with_fast(&FastMaps::mul).with_rules(kExactScalars | kSignless);
constexpr Map kNeg = kOnNumbers<negative, 1>.with_fast(&FastMaps::neg).with_rules(kNoBool);
constexpr Map kAbs = kOnNumbers<magnitude, 1>.with_fast(&FastMaps::abs);
constexpr Map kSign = kOnReals<sign, 1>;

Status add_scaled(Context& ctx, Operand a, Operand b, Scalar alpha, Tensor& out) {
  const DType promoted = promoted_dtype({a, b});
  WICK_CHECK(ctx, !alpha.is_double() || compute_dtype(promoted) != DType::Int64, Unsupported,
             "alpha is the float {}, but the operands are {}", alpha.to_double(), promoted);
  return elementwise(ctx, kAddScaled, {a, b, Operand::parameter(alpha)}, out);
}

template <class Other>
Status add(Context& ctx, const Tensor& self, Other other, Scalar alpha, Tensor& out) {
  if (alpha.to_double() == 1) return elementwise(ctx, kAdd, {self, other}, out);
  return add_scaled(ctx, self, other, alpha, out);
}

Status subtract(Context& ctx, Operand a, Operand b, Scalar alpha, Tensor& out) {
  WICK_CHECK(ctx, promoted_dtype({a}) != DType::Bool && promoted_dtype({b}) != DType::Bool, Unsupported,
             "it cannot subtract with a bool.\nUse logical_xor or logical_not, or cast it first.");
  if (alpha.to_double() == 1) return elementwise(ctx, kSub, {a, b}, out);
  const Scalar opposite = alpha.is_double() ? Scalar(-alpha.to_double()) : Scalar(negative(alpha.as_int()));
  return add_scaled(ctx, a, b, opposite, out);
}

template <class Other>
Status sub(Context& ctx, const Tensor& self, Other other, Scalar alpha, Tensor& out) {
  return subtract(ctx, self, other, alpha, out);
}

Status rsub(Context& ctx, const Tensor& self, Scalar other, Scalar alpha, Tensor& out) {
  return subtract(ctx, other, self, alpha, out);
}

int64_t integer_power(int64_t base, int64_t exponent) {
  if (exponent < 0 && base != 1 && base != -1) return 0;
  int64_t result = 1;
  for (auto bits = static_cast<uint64_t>(exponent); bits != 0; bits >>= 1) {
    if ((bits & 1) != 0) result = wrapping_mul(result, base);
    base = wrapping_mul(base, base);
  }
  return result;
}

constexpr auto power = [](auto base, auto exponent) {
  using T = decltype(base);
  if constexpr (std::is_integral_v<T>) {
    return integer_power(base, exponent);
  } else if constexpr (kIsComplex<T>) {
    return exponent == T(0) ? T(1) : std::pow(base, exponent);
  } else {
    return std::pow(base, exponent);
  }
};
constexpr auto cube = [](auto x) { return x * x * x; };
constexpr auto root = [](auto x) { return std::sqrt(x); };
constexpr auto inverse_root = [](auto x) { return decltype(x)(1) / std::sqrt(x); };

constexpr Map kPow = map_of<power, 2, int64_t, float, double, Complex128>().with_cost(2 * kLibraryCall);
constexpr Map kCube = kOnFloats<cube, 1>;
constexpr Map kSqrt = kComplexFunction<root>.with_fast(&FastMaps::sqrt).with_cost(2);
constexpr Map kRsqrt = kComplexFunction<inverse_root>.with_fast(&FastMaps::rsqrt).with_cost(2);

// PyTorch has the same shortcuts, and they differ from std::pow at -0 and minus infinity.
Status pow_scalar(Context& ctx, const Tensor& self, Scalar exponent, Tensor& out) {
  const double value = exponent.to_double();
  if (compute_dtype(promoted_dtype({self, exponent})) == DType::Int64) {
    WICK_CHECK(ctx, value >= 0, InvalidArgument, "it cannot raise integers to the negative power {}",
               exponent.as_int());
    if (self.dtype() != DType::Bool) return elementwise(ctx, kPow, {self, Operand::parameter(exponent)}, out);
  }
  if (is_floating(self.dtype())) {
    if (value == 2) return elementwise(ctx, kMul, {self, self}, out);
    if (value == 3) return elementwise(ctx, kCube, {self}, out);
  }
  if (value == 0.5) return elementwise(ctx, kSqrt, {self}, out);
  if (value == -0.5) return elementwise(ctx, kRsqrt, {self}, out);
  return elementwise(ctx, kPow, {self, exponent}, out);
}

}  // namespace

extern constexpr Op kAddOut = map_op<add<const Tensor&>>("aten::add.out");
extern constexpr Op kAddScalarOut = map_op<add<Scalar>>("aten::add.Scalar_out");
extern constexpr Op kAddInPlace = in_place_op<add<const Tensor&>, const Tensor&, Scalar>("aten::add_.Tensor");
extern constexpr Op kSubOut = map_op<sub<const Tensor&>>("aten::sub.out");
extern constexpr Op kSubScalarOut = map_op<sub<Scalar>>("aten::sub.Scalar_out");
extern constexpr Op kSubInPlace = in_place_op<sub<const Tensor&>, const Tensor&, Scalar>("aten::sub_.Tensor");
extern constexpr Op kRsubScalarOut = map_op<rsub>("aten::rsub.Scalar_out");
extern constexpr Op kMulOut = map_op<binary<kMul>>("aten::mul.out");
extern constexpr Op kMulScalarOut = map_op<binary<kMul, Scalar>>("aten::mul.Scalar_out");
extern constexpr Op kMulInPlace = in_place_op<binary<kMul>, const Tensor&>("aten::mul_.Tensor");
extern constexpr Op kNegOut = map_op<unary<kNeg>>("aten::neg.out");
extern constexpr Op kNegViewCopyOut = map_op<unary<kNeg>>("aten::_neg_view_copy.out");
extern constexpr Op kAbsOut = map_op<unary<kAbs>>("aten::abs.out");
extern constexpr Op kSignOut = map_op<unary<kSign>>("aten::sign.out");
extern constexpr Op kSqrtOut = map_op<unary<kSqrt>>("aten::sqrt.out");
extern constexpr Op kRsqrtOut = map_op<unary<kRsqrt>>("aten::rsqrt.out");
extern constexpr Op kPowTensorTensorOut = map_op<binary<kPow>>("aten::pow.Tensor_Tensor_out");
extern constexpr Op kPowTensorScalarOut = map_op<pow_scalar>("aten::pow.Tensor_Scalar_out");
extern constexpr Op kPowScalarOut = map_op<binary<kPow, const Tensor&, Scalar>>("aten::pow.Scalar_out");

}  // namespace wick::ops
