// The error function, the gamma function and their kin. Those that the C library lacks are computed in
// double.
#include <limits>

#include "kernels/elementwise/rows.h"

namespace wick::ops {
namespace {

constexpr double kPi = 3.14159265358979324;
constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kEpsilon = std::numeric_limits<double>::epsilon();

/// The Bernoulli numbers B2, B4, ... Their series below are exact to a double from kAsymptotic on.
constexpr double kBernoulli[] = {1.0 / 6, -1.0 / 30, 1.0 / 42, -1.0 / 30, 5.0 / 66, -691.0 / 2730, 7.0 / 6};
constexpr double kAsymptotic = 15;

bool is_pole(double x) { return x <= 0 && x == std::floor(x); }

// Pi times the distance from the nearest integer, which is exact where pi times x is not.
double reduced_angle(double x) { return kPi * (x - std::nearbyint(x)); }

// std::lgamma is not safe on threads, as it stores the sign in a global.
double log_gamma(double x) {
  if (is_pole(x) || std::isinf(x)) return kInfinity;
  if (std::abs(x) < kEpsilon) return -std::log(std::abs(x));
  if (std::abs(x) < kAsymptotic) return std::log(std::abs(std::tgamma(x)));
  const double z = x < 0 ? 1 - x : x;
  double result = (z - 0.5) * std::log(z) - z + std::log(2 * kPi) / 2;
  double power = z;
  double n = 2;
  for (const double bernoulli : kBernoulli) {
    result += bernoulli / (n * (n - 1) * power);
    power *= z * z;
    n += 2;
  }
  return x < 0 ? std::log(kPi / std::abs(std::sin(reduced_angle(x)))) - result : result;
}

double digamma(double x) {
  if (is_pole(x)) return x == 0 ? std::copysign(kInfinity, -x) : kNan;
  double result = 0;
  if (x < 0) {
    result = -kPi / std::tan(reduced_angle(x));
    x = 1 - x;
  }
  while (x < kAsymptotic) result -= 1 / x++;
  double power = 1;
  double n = 0;
  for (const double bernoulli : kBernoulli) {
    power *= x * x;
    n += 2;
    result -= bernoulli / (n * power);
  }
  return result + std::log(x) - 0.5 / x;
}

// The sum of (q + k)^-s over k = 0, 1, ..., for a positive q, by the Euler-Maclaurin formula.
double hurwitz_zeta(double s, double q) {
  double result = 0;
  for (int k = 0; k < kAsymptotic; ++k) result += std::pow(q++, -s);
  const double last = std::pow(q, -s);
  result += std::pow(q, 1 - s) / (s - 1) + last / 2;
  double factor = last * s / (2 * q);
  double n = 2;
  for (const double bernoulli : kBernoulli) {
    result += bernoulli * factor;
    factor *= (s + n - 1) * (s + n) / ((n + 1) * (n + 2) * q * q);
    n += 2;
  }
  return result;
}

double polygamma(double x, double n) {
  if (n == 0) return digamma(x);
  const double s = n + 1;
  const double sign = std::fmod(s, 2) == 0 ? 1 : -1;
  const double scale = sign * std::tgamma(s);
  if (is_pole(x)) return scale * kInfinity;
  if (x > 0) return scale * hurwitz_zeta(s, x);
  // The terms left of zero are a difference of two such sums, so the time does not grow with x.
  const double left = hurwitz_zeta(s, std::ceil(x) - x) - hurwitz_zeta(s, 1 - x);
  return scale * (hurwitz_zeta(s, x - std::floor(x)) + sign * left);
}

// The regularized incomplete gamma functions P and Q. The smaller is computed, as it needs the precision.
struct Tails {
  double lower, upper;
};

// The first two terms of Temme's expansion, for an `a` so large that the other ways converge slowly.
Tails tails_for_large_a(double a, double x) {
  const double excess = (x - a) / a;
  const double exponent = excess - std::log1p(excess);
  const double eta = std::copysign(std::sqrt(2 * exponent), excess);
  const double first = std::abs(eta) < 1e-3 ? eta / 12 - 1.0 / 3 : 1 / excess - 1 / eta;
  const double rest = std::exp(-a * exponent) / std::sqrt(2 * kPi * a) * first;
  const double z = eta * std::sqrt(a / 2);
  return {std::erfc(-z) / 2 - rest, std::erfc(z) / 2 + rest};
}

Tails gamma_tails(double a, double x) {
  constexpr double kLargeA = 1e5;
  constexpr int kMaxTerms = 5000;  // A few times the root of kLargeA are needed.
  if (!(a >= 0 && x >= 0) || (a == x && (a == 0 || a == kInfinity))) return {kNan, kNan};
  if (a == 0 || x == kInfinity) return {1, 0};
  if (x == 0 || a == kInfinity) return {0, 1};
  if (a > kLargeA) return tails_for_large_a(a, x);
  const double scale = std::exp(a * std::log(x) - x - log_gamma(a));
  if (x < a + 1) {
    double term = 1 / a;
    double sum = term;
    for (int k = 1; k < kMaxTerms && term > sum * kEpsilon; ++k) sum += term *= x / (a + k);
    return {scale * sum, 1 - scale * sum};
  }
  // Legendre's continued fraction, by Lentz's method.
  double denominator = x + 1 - a;
  double c = kInfinity;
  double d = 1 / denominator;
  double fraction = d;
  for (int k = 1; k < kMaxTerms && std::abs(c * d - 1) > kEpsilon; ++k) {
    const double numerator = k * (a - k);
    denominator += 2;
    d = 1 / (denominator + numerator * d);
    c = denominator + numerator / c;
    fraction *= c * d;
  }
  return {1 - scale * fraction, scale * fraction};
}

// The modified Bessel function, by its power series or, for a large x, its asymptotic one.
double bessel_i0(double x) {
  x = std::abs(x);
  const bool is_large = x > 25;
  double term = 1;
  double sum = 1;
  for (int k = 1; term > sum * kEpsilon; ++k)
    sum += term *= is_large ? (2 * k - 1) * (2 * k - 1) / (8 * k * x) : x * x / (4 * k * k);
  return is_large ? sum * std::exp(x) / std::sqrt(2 * kPi * x) : sum;
}

// Winitzki's approximation is good to two or three digits, and each of Halley's steps triples them.
double inverse_erf(double y) {
  const double size = std::abs(y);
  if (!(size < 1)) return size == 1 ? y * kInfinity : kNan;
  constexpr double kFit = 0.147;
  const double logarithm = std::log1p(-size * size);
  const double middle = 2 / (kPi * kFit) + logarithm / 2;
  double x = std::sqrt(std::sqrt(middle * middle - logarithm / kFit) - middle);
  for (int step = 0; step < 3; ++step) {
    const double error = size < 0.5 ? std::erf(x) - size : (1 - size) - std::erfc(x);
    x -= error / (2 / std::sqrt(kPi) * std::exp(-x * x) + x * error);
  }
  return std::copysign(x, y);
}

double lower_gamma(double a, double x) { return gamma_tails(a, x).lower; }
double upper_gamma(double a, double x) { return gamma_tails(a, x).upper; }

constexpr auto erf_of = [](auto x) { return std::erf(x); };
constexpr auto erfc_of = [](auto x) { return std::erfc(x); };

// PyTorch rounds the angle to the type of x, which shows in the result: even the poles left of zero are
// finite.
constexpr auto trigamma = [](auto x) {
  using T = decltype(x);
  if (!(x < 0)) return static_cast<T>(polygamma(x, 1));
  const double sine = std::sin(static_cast<T>(kPi) * x);
  return static_cast<T>(kPi * kPi / (sine * sine) - polygamma(1.0 - x, 1));
};

constexpr uint8_t kSeriesCost = 100;

constexpr Map kTrigamma = kRealFunction<trigamma>.with_cost(kSeriesCost);
constexpr Map kErf = kRealFunction<erf_of>.with_fast(&FastMaps::erf);

template <auto kFunction>
constexpr auto call = [](auto... x) { return kFunction(x...); };
template <auto kFunction, size_t kArity = 1>
constexpr Map kInDouble =
    map_of<call<kFunction>, kArity, double>().with_rules(kToFloat).with_cost(kSeriesCost);

Status polygamma_of_order(Context& ctx, int64_t n, const Tensor& self, Tensor& out) {
  WICK_CHECK(ctx, n >= 0, InvalidArgument, "n is {}, expected at least 0", n);
  if (n == 1) return elementwise(ctx, kTrigamma, {self}, out);
  return elementwise(ctx, kInDouble<polygamma, 2>, {self, Operand::parameter(Scalar(n))}, out);
}

}  // namespace

extern constexpr Op kErfOut = map_op<unary<kErf>>("aten::erf.out");
extern constexpr Op kErfcOut = map_op<unary<kRealFunction<erfc_of>>>("aten::erfc.out");
extern constexpr Op kErfinvOut = map_op<unary<kInDouble<inverse_erf>>>("aten::erfinv.out");
extern constexpr Op kLgammaOut = map_op<unary<kInDouble<log_gamma>>>("aten::lgamma.out");
extern constexpr Op kDigammaOut = map_op<unary<kInDouble<digamma>>>("aten::digamma.out");
extern constexpr Op kPolygammaOut = map_op<polygamma_of_order>("aten::polygamma.out");
extern constexpr Op kIgammaOut = map_op<binary<kInDouble<lower_gamma, 2>>>("aten::igamma.out");
extern constexpr Op kIgammacOut = map_op<binary<kInDouble<upper_gamma, 2>>>("aten::igammac.out");
extern constexpr Op kI0Out = map_op<unary<kInDouble<bessel_i0>>>("aten::i0.out");

}  // namespace wick::ops
