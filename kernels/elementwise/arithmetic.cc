#include "kernels/core/elementwise.h"
#include "kernels/elementwise/fast_maps.h"

namespace wick::ops {
namespace {

struct Add {
  template <class T>
  T operator()(T a, T b) const {
    return wrapping_add(a, b);
  }
  template <class T>
  T operator()(T a, T b, T alpha) const {
    return wrapping_add(a, wrapping_mul(b, alpha));
  }
};

struct Mul {
  template <class T>
  T operator()(T a, T b) const {
    return wrapping_mul(a, b);
  }
};

constexpr Map kAdd =
    map_of<Add, 2, int64_t, float, double, Complex64, Complex128>().with_fast(&FastMaps::add);
constexpr Map kAddScaled = map_of<Add, 3, int64_t, float, double, Complex64, Complex128>();
constexpr Map kMul = map_of<Mul, 2, int64_t, float, double, Complex64, Complex128>()
                         .with_fast(&FastMaps::mul)
                         .with_rules(kExactScalars);

template <class Other>
Status add(Context& ctx, const Tensor& self, Other other, Scalar alpha, Tensor& out) {
  if (alpha.to_double() == 1) return elementwise(ctx, kAdd, {self, other}, out);
  return elementwise(ctx, kAddScaled, {self, other, Operand::parameter(alpha)}, out);
}

template <const Map& kMap, class Other>
Status binary(Context& ctx, const Tensor& self, Other other, Tensor& out) {
  return elementwise(ctx, kMap, {self, other}, out);
}

}  // namespace

extern constexpr Op kAddOut = op<add<const Tensor&>>("aten::add.out", kElementwise);
extern constexpr Op kAddScalarOut = op<add<Scalar>>("aten::add.Scalar_out", kElementwise);
extern constexpr Op kMulOut = op<binary<kMul, const Tensor&>>("aten::mul.out", kElementwise);
extern constexpr Op kMulScalarOut = op<binary<kMul, Scalar>>("aten::mul.Scalar_out", kElementwise);

}  // namespace wick::ops
