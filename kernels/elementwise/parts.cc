// Operators that take numbers apart or put them together: complex ones, and a float's sign and exponent.
#include <algorithm>

#include "kernels/core/half.h"
#include "kernels/elementwise/rows.h"

namespace wick::ops {
namespace {

constexpr auto from_parts = [](auto real, auto imag) { return std::complex(real, imag); };
// std::polar does not take a negative length.
constexpr auto from_polar = [](auto length, auto angle) {
  return std::complex(length * std::cos(angle), length * std::sin(angle));
};
constexpr auto conjugate = [](auto x) {
  if constexpr (kIsComplex<decltype(x)>) {
    return std::conj(x);
  } else {
    return x;
  }
};
constexpr auto phase = [](auto x) {
  using T = decltype(x);
  if constexpr (kIsComplex<T>) {
    return std::arg(x);
  } else {
    return std::isnan(x) ? x : std::signbit(x) ? T(3.14159265358979324) : T(0);
  }
};
constexpr auto with_sign = [](auto x, auto sign) { return std::copysign(x, sign); };
// A whole exponent must not overflow on its own, before a small x has brought the product back in range.
constexpr auto times_power_of_two = [](auto x, auto exponent) {
  if constexpr (kIsComplex<decltype(x)>) {
    return x * std::pow(2.0, exponent);
  } else {
    const bool is_whole = std::abs(exponent) < 1e6 && exponent == std::trunc(exponent);
    return is_whole ? std::ldexp(x, static_cast<int>(exponent)) : x * std::exp2(exponent);
  }
};
constexpr auto next_after = [](auto x, auto toward) { return std::nextafter(x, toward); };
template <class Narrow>
constexpr auto next_narrow = [](float x, float toward) {
  if (std::isnan(x) || std::isnan(toward)) return x + toward;
  if (x == toward) return toward;
  if (x == 0) return std::copysign(Narrow{1}.to_float(), toward);
  const int step = (toward > x) == (x > 0) ? 1 : -1;
  return Narrow{static_cast<uint16_t>(Narrow::from(x).bits + step)}.to_float();
};

constexpr Map kPolar = kOnFloats<from_polar, 2>.with_cost(2 * kLibraryCall);
constexpr Map kConj = kOnNumbers<conjugate, 1>.with_rules(kSignless);
constexpr Map kCopysign = kOnFloats<with_sign, 2>.with_rules(kToFloat);
constexpr Map kLdexp = map_of<times_power_of_two, 2, Complex128>(kRealFunction<times_power_of_two, 2>);
template <class Narrow>
constexpr Map kNextNarrow = map_of<next_narrow<Narrow>, 2, float>();

Status nextafter(Context& ctx, const Tensor& self, const Tensor& other, Tensor& out) {
  const DType promoted = promoted_dtype({self, other});
  const Map& map = promoted == DType::Float16    ? kNextNarrow<Half>
                   : promoted == DType::BFloat16 ? kNextNarrow<BFloat16>
                                                 : kOnFloats<next_after, 2>;
  return elementwise(ctx, map, {self, other}, out);
}

Status frexp(Context& ctx, const Tensor& self, Tensor& mantissa, Tensor& exponent) {
  if (!is_floating(self.dtype())) return unsupported_dtype(ctx, self.dtype());
  WICK_TRY(set_output(ctx, mantissa, self.dtype(), self.shape()));
  WICK_TRY(set_output(ctx, exponent, DType::Int32, self.shape()));
  return ctx.then([&self, &mantissa, &exponent](Context& /*run*/) {
    constexpr size_t kLength = kBlockBytes / sizeof(double);
    double block[kLength];
    for (size_t done = 0; done < self.numel(); done += kLength) {
      const size_t count = std::min(kLength, self.numel() - done);
      load(row_of(self, static_cast<ptrdiff_t>(done)), block, count);
      for (size_t i = 0; i < count; ++i) {
        int power = 0;
        if (std::isfinite(block[i])) block[i] = std::frexp(block[i], &power);
        exponent.mutable_data<int32_t>()[done + i] = power;
      }
      store(block, mutable_row_of(mantissa, static_cast<ptrdiff_t>(done)), count);
    }
  });
}

}  // namespace

extern constexpr Op kComplexOut = map_op<binary<kOnFloats<from_parts, 2>>>("aten::complex.out");
extern constexpr Op kPolarOut = map_op<binary<kPolar>>("aten::polar.out");
extern constexpr Op kConjPhysicalOut = map_op<unary<kConj>>("aten::_conj_physical.out");
extern constexpr Op kConjCopyOut = map_op<unary<kConj>>("aten::_conj_copy.out");
extern constexpr Op kAngleOut = map_op<unary<kComplexFunction<phase>>>("aten::angle.out");
extern constexpr Op kCopysignOut = map_op<binary<kCopysign>>("aten::copysign.out");
extern constexpr Op kCopysignScalarOut = map_op<binary<kCopysign, Scalar>>("aten::copysign.Scalar_out");
extern constexpr Op kLdexpOut = map_op<binary<kLdexp>>("aten::ldexp.out");
extern constexpr Op kFrexpTensorOut = op<frexp>("aten::frexp.Tensor_out");
extern constexpr Op kNextafterOut = map_op<nextafter>("aten::nextafter.out");

}  // namespace wick::ops
