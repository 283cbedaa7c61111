// Python's arithmetic on sizes and other scalars. It reads no tensor data, so all of it happens in the
// prepare step, and a pass of prepare steps alone gives every shape of a method.
#include <algorithm>
#include <cmath>
#include <functional>

#include "runtime/op.h"

namespace wick::ops {
namespace {

Status set(Value& result, const Value& value) {
  result.assign(value);
  return Status::Ok;
}

Value value_of(Scalar a) {
  if (a.kind() == Kind::Bool) return Value::of_bool(a.as_int() != 0);
  return a.is_double() ? Value::of_double(a.to_double()) : Value::of_int(a.as_int());
}

template <char kSign>
Status arithmetic(Context& ctx, Scalar a, Scalar b, Value& result) {
  if (a.is_double() || b.is_double()) {
    const double x = a.to_double();
    const double y = b.to_double();
    return set(result, Value::of_double(kSign == '+' ? x + y : kSign == '-' ? x - y : x * y));
  }
  int64_t exact = 0;
  const bool overflows = kSign == '+'   ? __builtin_add_overflow(a.as_int(), b.as_int(), &exact)
                         : kSign == '-' ? __builtin_sub_overflow(a.as_int(), b.as_int(), &exact)
                                        : __builtin_mul_overflow(a.as_int(), b.as_int(), &exact);
  WICK_CHECK(ctx, !overflows, InvalidArgument, "its result for {} and {} overflows 64 bits", a.as_int(),
             b.as_int());
  return set(result, Value::of_int(exact));
}

Status neg(Context& ctx, Scalar a, Value& result) { return arithmetic<'*'>(ctx, a, -1, result); }

Status truediv(Context& /*ctx*/, double a, double b, Value& result) {
  return set(result, Value::of_double(a / b));
}

Status check_division(Context& ctx, int64_t a, int64_t b) {
  WICK_CHECK(ctx, b != 0 && (b != -1 || a != INT64_MIN), InvalidArgument, "cannot divide {} by {}", a, b);
  return Status::Ok;
}

// Python's % has the sign of the divisor.
template <class T>
bool has_wrong_sign(T remainder, T divisor) {
  return remainder != 0 && (remainder < 0) != (divisor < 0);
}

Status floordiv(Context& ctx, Scalar a, Scalar b, Value& result) {
  if (a.is_double() || b.is_double()) {
    const double x = a.to_double();
    const double y = b.to_double();
    if (y == 0) return set(result, Value::of_double(std::copysign(HUGE_VAL, x)));
    const double remainder = std::fmod(x, y);
    const double quotient = std::round((x - remainder) / y) - (has_wrong_sign(remainder, y) ? 1 : 0);
    return set(result, Value::of_double(quotient != 0 ? quotient : std::copysign(0.0, x / y)));
  }
  const int64_t x = a.as_int();
  const int64_t y = b.as_int();
  WICK_TRY(check_division(ctx, x, y));
  return set(result, Value::of_int(x / y - (has_wrong_sign(x % y, y) ? 1 : 0)));
}

Status mod(Context& ctx, int64_t a, int64_t b, Value& result) {
  if (b == -1) return set(result, Value::of_int(0));  // Even where the quotient overflows.
  WICK_TRY(check_division(ctx, a, b));
  return set(result, Value::of_int(a % b + (has_wrong_sign(a % b, b) ? b : 0)));
}

template <class Divide>
Status truncating(Context& ctx, int64_t a, int64_t b, Value& result) {
  WICK_TRY(check_division(ctx, a, b));
  return set(result, Value::of_int(Divide()(a, b)));
}

// What a number loses when it is rounded to a double.
int64_t rounding_error(Scalar a) {
  if (a.is_double()) return 0;
  const double rounded = a.to_double();
  return rounded < 0x1p63 ? a.as_int() - static_cast<int64_t>(rounded) : a.as_int() - INT64_MAX - 1;
}

// Python compares an integer with a float exactly.
template <class Compare>
bool holds(Scalar a, Scalar b) {
  return a.to_double() == b.to_double() ? Compare()(rounding_error(a), rounding_error(b))
                                        : Compare()(a.to_double(), b.to_double());
}

template <class Compare>
Status compare(Context& /*ctx*/, Scalar a, Scalar b, Value& result) {
  return set(result, Value::of_bool(holds<Compare>(a, b)));
}

template <class Compare>
Status extreme(Context& /*ctx*/, Scalar a, Scalar b, Value& result) {
  const Scalar chosen = holds<Compare>(b, a) ? b : a;
  return set(result,
             a.is_double() || b.is_double() ? Value::of_double(chosen.to_double()) : value_of(chosen));
}

Status sym_not(Context& /*ctx*/, bool a, Value& result) { return set(result, Value::of_bool(!a)); }

Status sym_ite(Context& /*ctx*/, bool condition, Scalar if_true, Scalar if_false, Value& result) {
  return set(result, value_of(condition ? if_true : if_false));
}

Status sym_float(Context& /*ctx*/, double a, Value& result) { return set(result, Value::of_double(a)); }

enum class Rounding : uint8_t { Up, ToEven, TowardZero };

template <Rounding kRounding>
Status to_int(Context& ctx, Scalar a, Value& result) {
  if (!a.is_double()) return set(result, Value::of_int(a.as_int()));
  const double x = a.to_double();
  const double whole = kRounding == Rounding::Up       ? std::ceil(x)
                       : kRounding == Rounding::ToEven ? std::nearbyint(x)
                                                       : std::trunc(x);
  WICK_CHECK(ctx, whole >= -0x1p63 && whole < 0x1p63, InvalidArgument,
             "{} is not within the range of an integer", x);
  return set(result, Value::of_int(static_cast<int64_t>(whole)));
}

}  // namespace

extern constexpr Op kPrimAdd = op<arithmetic<'+'>>("executorch_prim::add.Scalar", kScalarPrimitive);
extern constexpr Op kPrimSub = op<arithmetic<'-'>>("executorch_prim::sub.Scalar", kScalarPrimitive);
extern constexpr Op kPrimMul = op<arithmetic<'*'>>("executorch_prim::mul.Scalar", kScalarPrimitive);
extern constexpr Op kPrimNeg = op<neg>("executorch_prim::neg.Scalar", kScalarPrimitive);
extern constexpr Op kPrimTruediv = op<truediv>("executorch_prim::truediv.Scalar", kScalarPrimitive);
extern constexpr Op kPrimFloordiv = op<floordiv>("executorch_prim::floordiv.Scalar", kScalarPrimitive);
extern constexpr Op kPrimFloordivInt =
    op<truncating<std::divides<>>>("executorch_prim::floordiv.int", kScalarPrimitive);
extern constexpr Op kPrimMod = op<mod>("executorch_prim::mod.Scalar", kScalarPrimitive);
extern constexpr Op kPrimModInt =
    op<truncating<std::modulus<>>>("executorch_prim::mod.int", kScalarPrimitive);
extern constexpr Op kPrimEq = op<compare<std::equal_to<>>>("executorch_prim::eq.Scalar", kScalarPrimitive);
extern constexpr Op kPrimGt = op<compare<std::greater<>>>("executorch_prim::gt.Scalar", kScalarPrimitive);
extern constexpr Op kPrimLt = op<compare<std::less<>>>("executorch_prim::lt.Scalar", kScalarPrimitive);
extern constexpr Op kPrimGe =
    op<compare<std::greater_equal<>>>("executorch_prim::ge.Scalar", kScalarPrimitive);
extern constexpr Op kPrimLe = op<compare<std::less_equal<>>>("executorch_prim::le.Scalar", kScalarPrimitive);
extern constexpr Op kPrimSymMax =
    op<extreme<std::greater<>>>("executorch_prim::sym_max.Scalar", kScalarPrimitive);
extern constexpr Op kPrimSymMin =
    op<extreme<std::less<>>>("executorch_prim::sym_min.Scalar", kScalarPrimitive);
extern constexpr Op kPrimSymNot = op<sym_not>("executorch_prim::sym_not.Scalar", kScalarPrimitive);
extern constexpr Op kPrimSymIte = op<sym_ite>("executorch_prim::sym_ite.Scalar", kScalarPrimitive);
extern constexpr Op kPrimSymFloat = op<sym_float>("executorch_prim::sym_float.Scalar", kScalarPrimitive);
extern constexpr Op kPrimSymInt =
    op<to_int<Rounding::TowardZero>>("executorch_prim::sym_int.Scalar", kScalarPrimitive);
extern constexpr Op kPrimCeil = op<to_int<Rounding::Up>>("executorch_prim::ceil.Scalar", kScalarPrimitive);
extern constexpr Op kPrimRound =
    op<to_int<Rounding::ToEven>>("executorch_prim::round.Scalar", kScalarPrimitive);
extern constexpr Op kPrimTrunc =
    op<to_int<Rounding::TowardZero>>("executorch_prim::trunc.Scalar", kScalarPrimitive);

}  // namespace wick::ops
