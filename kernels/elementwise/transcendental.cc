// Exponentials, logarithms and trigonometry.
#include "kernels/elementwise/rows.h"

namespace wick::ops {
namespace {

constexpr double kLn2 = 0.69314718055994531;

// The standard library has these four for real numbers only.

using std::exp2, std::expm1, std::log1p, std::log2;

Complex128 exp2(Complex128 z) { return std::exp(z * kLn2); }
Complex128 log2(Complex128 z) { return std::log(z) / kLn2; }
Complex128 expm1(Complex128 z) {
  const double half_sine = std::sin(z.imag() / 2);
  return {std::expm1(z.real()) * std::cos(z.imag()) - 2 * half_sine * half_sine,
          std::exp(z.real()) * std::sin(z.imag())};
}
// Scaling by the rounding error of the sum keeps a small z accurate.
Complex128 log1p(Complex128 z) {
  const Complex128 sum = z + 1.0;
  if (sum == 1.0) return z;
  return std::norm(z) < 0.25 ? std::log(sum) * (z / (sum - 1.0)) : std::log(sum);
}

constexpr auto exp_of = [](auto x) { return std::exp(x); };
constexpr auto exp2_of = [](auto x) { return exp2(x); };
constexpr auto expm1_of = [](auto x) { return expm1(x); };
constexpr auto log_of = [](auto x) { return std::log(x); };
constexpr auto log2_of = [](auto x) { return log2(x); };
constexpr auto log10_of = [](auto x) { return std::log10(x); };
constexpr auto log1p_of = [](auto x) { return log1p(x); };
constexpr auto sin_of = [](auto x) { return std::sin(x); };
constexpr auto cos_of = [](auto x) { return std::cos(x); };
constexpr auto tan_of = [](auto x) { return std::tan(x); };
constexpr auto asin_of = [](auto x) { return std::asin(x); };
constexpr auto acos_of = [](auto x) { return std::acos(x); };
constexpr auto atan_of = [](auto x) { return std::atan(x); };
constexpr auto sinh_of = [](auto x) { return std::sinh(x); };
constexpr auto cosh_of = [](auto x) { return std::cosh(x); };
constexpr auto tanh_of = [](auto x) { return std::tanh(x); };
constexpr auto asinh_of = [](auto x) { return std::asinh(x); };
constexpr auto acosh_of = [](auto x) { return std::acosh(x); };
constexpr auto atanh_of = [](auto x) { return std::atanh(x); };
constexpr auto atan2_of = [](auto y, auto x) { return std::atan2(y, x); };
constexpr auto hypot_of = [](auto a, auto b) { return std::hypot(a, b); };

constexpr Map kExp = kComplexFunction<exp_of>.with_fast(&FastMaps::exp);
constexpr Map kLog = kComplexFunction<log_of>.with_fast(&FastMaps::log);
constexpr Map kSin = kComplexFunction<sin_of>.with_fast(&FastMaps::sin);
constexpr Map kCos = kComplexFunction<cos_of>.with_fast(&FastMaps::cos);
constexpr Map kTanh = kComplexFunction<tanh_of>.with_fast(&FastMaps::tanh);

}  // namespace

extern constexpr Op kExpOut = map_op<unary<kExp>>("aten::exp.out");
extern constexpr Op kExp2Out = map_op<unary<kComplexFunction<exp2_of>>>("aten::exp2.out");
extern constexpr Op kExpm1Out = map_op<unary<kComplexFunction<expm1_of>>>("aten::expm1.out");
extern constexpr Op kLogOut = map_op<unary<kLog>>("aten::log.out");
extern constexpr Op kLog2Out = map_op<unary<kComplexFunction<log2_of>>>("aten::log2.out");
extern constexpr Op kLog10Out = map_op<unary<kComplexFunction<log10_of>>>("aten::log10.out");
extern constexpr Op kLog1pOut = map_op<unary<kComplexFunction<log1p_of>>>("aten::log1p.out");
extern constexpr Op kSinOut = map_op<unary<kSin>>("aten::sin.out");
extern constexpr Op kCosOut = map_op<unary<kCos>>("aten::cos.out");
extern constexpr Op kTanOut = map_op<unary<kComplexFunction<tan_of>>>("aten::tan.out");
extern constexpr Op kAsinOut = map_op<unary<kComplexFunction<asin_of>>>("aten::asin.out");
extern constexpr Op kAcosOut = map_op<unary<kComplexFunction<acos_of>>>("aten::acos.out");
extern constexpr Op kAtanOut = map_op<unary<kComplexFunction<atan_of>>>("aten::atan.out");
extern constexpr Op kSinhOut = map_op<unary<kComplexFunction<sinh_of>>>("aten::sinh.out");
extern constexpr Op kCoshOut = map_op<unary<kComplexFunction<cosh_of>>>("aten::cosh.out");
extern constexpr Op kTanhOut = map_op<unary<kTanh>>("aten::tanh.out");
extern constexpr Op kAsinhOut = map_op<unary<kComplexFunction<asinh_of>>>("aten::asinh.out");
extern constexpr Op kAcoshOut = map_op<unary<kComplexFunction<acosh_of>>>("aten::acosh.out");
extern constexpr Op kAtanhOut = map_op<unary<kComplexFunction<atanh_of>>>("aten::atanh.out");
extern constexpr Op kTanhInPlace = in_place_op<unary<kTanh>>("aten::tanh_");
extern constexpr Op kAtan2Out = map_op<binary<kRealFunction<atan2_of, 2>>>("aten::atan2.out");
extern constexpr Op kHypotOut = map_op<binary<kRealFunction<hypot_of, 2>>>("aten::hypot.out");

}  // namespace wick::ops
