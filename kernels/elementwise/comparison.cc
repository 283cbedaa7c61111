// Operators that give truth values.
#include "kernels/elementwise/rows.h"

namespace wick::ops {
namespace {

constexpr auto equal = [](auto a, auto b) { return a == b; };
constexpr auto not_equal = [](auto a, auto b) { return a != b; };
constexpr auto less = [](auto a, auto b) { return a < b; };
constexpr auto less_equal = [](auto a, auto b) { return a <= b; };
constexpr auto is_nan = [](auto x) { return std::isnan(std::real(x)) || std::isnan(std::imag(x)); };
constexpr auto is_infinite = [](auto x) { return std::isinf(std::real(x)) || std::isinf(std::imag(x)); };
constexpr auto has_sign_bit = [](auto x) { return std::signbit(x); };

template <const auto& kFunction>
constexpr Map kEquality =
    map_of<kFunction, 2, bool, int64_t, float, double, Complex128>().with_rules(kSignless);
template <const auto& kFunction>
constexpr Map kClassification = map_of<kFunction, 1, float, double, Complex128>().with_rules(kToFloat);

constexpr Map kEqual = kEquality<equal>.with_fast(&FastMaps::equal);
constexpr Map kNotEqual = kEquality<not_equal>.with_fast(&FastMaps::not_equal);
constexpr Map kLess = kOnReals<less, 2>.with_fast(&FastMaps::less);
constexpr Map kLessEqual = kOnReals<less_equal, 2>.with_fast(&FastMaps::less_equal);
constexpr Map kSignBit = kOnFloats<has_sign_bit, 1>.with_rules(kToFloat);

template <const Map& kMap, class Other = const Tensor&>
Status swapped(Context& ctx, const Tensor& self, Other other, Tensor& out) {
  return elementwise(ctx, kMap, {other, self}, out);
}

// ExecuTorch's aid for tests, which has a spare parameter and gives a tensor.
Status allclose(Context& ctx, const Tensor& self, const Tensor& other, double rtol, double atol,
                bool equal_nan, bool /*spare*/, Tensor& out) {
  WICK_TRY(check_dtype(ctx, "other", other, self.dtype()));
  WICK_TRY(check_shape(ctx, "other", other, self.shape()));
  WICK_TRY(set_output(ctx, out, DType::Bool, out.rank() == 0 ? Shape() : Shape{1}));
  if (!is_numeric(self.dtype()) || is_complex(self.dtype())) return unsupported_dtype(ctx, self.dtype());
  return ctx.then([&self, &other, rtol, atol, equal_nan, &out](Context& /*run*/) {
    bool close = true;
    for (ptrdiff_t i = 0; close && i < static_cast<ptrdiff_t>(self.numel()); ++i) {
      double a = 0;
      double b = 0;
      load(row_of(self, i), &a, 1);
      load(row_of(other, i), &b, 1);
      close = a == b || (equal_nan && std::isnan(a) && std::isnan(b)) ||
              (std::isfinite(a - b) && std::abs(a - b) <= atol + rtol * std::abs(b));
    }
    fill(close, mutable_row_of(out), 1);
  });
}

}  // namespace

extern constexpr Op kEqTensorOut = map_op<binary<kEqual>>("aten::eq.Tensor_out");
extern constexpr Op kEqScalarOut = map_op<binary<kEqual, Scalar>>("aten::eq.Scalar_out");
extern constexpr Op kNeTensorOut = map_op<binary<kNotEqual>>("aten::ne.Tensor_out");
extern constexpr Op kNeScalarOut = map_op<binary<kNotEqual, Scalar>>("aten::ne.Scalar_out");
extern constexpr Op kLtTensorOut = map_op<binary<kLess>>("aten::lt.Tensor_out");
extern constexpr Op kLtScalarOut = map_op<binary<kLess, Scalar>>("aten::lt.Scalar_out");
extern constexpr Op kLeTensorOut = map_op<binary<kLessEqual>>("aten::le.Tensor_out");
extern constexpr Op kLeScalarOut = map_op<binary<kLessEqual, Scalar>>("aten::le.Scalar_out");
extern constexpr Op kGtTensorOut = map_op<swapped<kLess>>("aten::gt.Tensor_out");
extern constexpr Op kGtScalarOut = map_op<swapped<kLess, Scalar>>("aten::gt.Scalar_out");
extern constexpr Op kGeTensorOut = map_op<swapped<kLessEqual>>("aten::ge.Tensor_out");
extern constexpr Op kGeScalarOut = map_op<swapped<kLessEqual, Scalar>>("aten::ge.Scalar_out");
extern constexpr Op kIsnanOut = map_op<unary<kClassification<is_nan>>>("aten::isnan.out");
extern constexpr Op kIsinfOut = map_op<unary<kClassification<is_infinite>>>("aten::isinf.out");
extern constexpr Op kSignbitOut = map_op<unary<kSignBit>>("aten::signbit.out");
extern constexpr Op kAllcloseOut = op<allclose>("aten::allclose.out");
extern constexpr Op kAllcloseTensor = op<allclose>("aten::allclose.Tensor", kNoReturnSlot);

}  // namespace wick::ops
