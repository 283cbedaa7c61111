// Operators on truth values and on bits.
#include "kernels/elementwise/rows.h"

namespace wick::ops {
namespace {

constexpr auto both = [](auto a, auto b) { return a & b; };
constexpr auto either = [](auto a, auto b) { return a | b; };
constexpr auto only_one = [](auto a, auto b) { return a ^ b; };
constexpr auto opposite = [](bool x) { return !x; };
constexpr auto complement = [](int64_t x) { return ~x; };

// As in PyTorch, a count that is negative or too large shifts every bit out.
constexpr auto shifted_left = [](int64_t x, int64_t count) {
  return static_cast<int64_t>(count >= 0 && count < 64 ? static_cast<uint64_t>(x) << count : 0);
};
constexpr auto shifted_right = [](int64_t x, int64_t count) {
  return x >> (count >= 0 && count < 64 ? count : 63);
};

template <const auto& kFunction, size_t kArity>
constexpr Map kLogical = map_of<kFunction, kArity, bool>().with_rules(kToBool);
template <const auto& kFunction>
constexpr Map kBitwise = map_of<kFunction, 2, bool, int64_t>().with_rules(kSignless);

constexpr Map kBitwiseNot = map_of<complement, 1, int64_t>(map_of<opposite, 1, bool>()).with_rules(kSignless);
constexpr Map kShiftLeft = map_of<shifted_left, 2, int64_t>().with_rules(kNoBool | kSignless);
constexpr Map kShiftRight = map_of<shifted_right, 2, int64_t>().with_rules(kNoBool);

}  // namespace

extern constexpr Op kLogicalNotOut = map_op<unary<kLogical<opposite, 1>>>("aten::logical_not.out");
extern constexpr Op kBitwiseNotOut = map_op<unary<kBitwiseNot>>("aten::bitwise_not.out");
extern constexpr Op kLogicalAndOut = map_op<binary<kLogical<both, 2>>>("aten::logical_and.out");
extern constexpr Op kBitwiseAndTensorOut = map_op<binary<kBitwise<both>>>("aten::bitwise_and.Tensor_out");
extern constexpr Op kBitwiseAndScalarOut =
    map_op<binary<kBitwise<both>, Scalar>>("aten::bitwise_and.Scalar_out");
extern constexpr Op kBitwiseAndScalarTensorOut =
    map_op<binary<kBitwise<both>, const Tensor&, Scalar>>("aten::bitwise_and.Scalar_Tensor_out");
extern constexpr Op kLogicalOrOut = map_op<binary<kLogical<either, 2>>>("aten::logical_or.out");
extern constexpr Op kBitwiseOrTensorOut = map_op<binary<kBitwise<either>>>("aten::bitwise_or.Tensor_out");
extern constexpr Op kBitwiseOrScalarOut =
    map_op<binary<kBitwise<either>, Scalar>>("aten::bitwise_or.Scalar_out");
extern constexpr Op kBitwiseOrScalarTensorOut =
    map_op<binary<kBitwise<either>, const Tensor&, Scalar>>("aten::bitwise_or.Scalar_Tensor_out");
extern constexpr Op kLogicalXorOut = map_op<binary<kLogical<only_one, 2>>>("aten::logical_xor.out");
extern constexpr Op kBitwiseXorTensorOut = map_op<binary<kBitwise<only_one>>>("aten::bitwise_xor.Tensor_out");
extern constexpr Op kBitwiseXorScalarOut =
    map_op<binary<kBitwise<only_one>, Scalar>>("aten::bitwise_xor.Scalar_out");
extern constexpr Op kBitwiseXorScalarTensorOut =
    map_op<binary<kBitwise<only_one>, const Tensor&, Scalar>>("aten::bitwise_xor.Scalar_Tensor_out");
extern constexpr Op kBitwiseLeftShiftTensorOut =
    map_op<binary<kShiftLeft>>("aten::bitwise_left_shift.Tensor_out");
extern constexpr Op kBitwiseLeftShiftTensorScalarOut =
    map_op<binary<kShiftLeft, Scalar>>("aten::bitwise_left_shift.Tensor_Scalar_out");
extern constexpr Op kBitwiseLeftShiftScalarTensorOut =
    map_op<binary<kShiftLeft, const Tensor&, Scalar>>("aten::bitwise_left_shift.Scalar_Tensor_out");
extern constexpr Op kLshiftTensorOut = map_op<binary<kShiftLeft>>("aten::__lshift__.Tensor_out");
extern constexpr Op kLshiftScalarOut = map_op<binary<kShiftLeft, Scalar>>("aten::__lshift__.Scalar_out");
extern constexpr Op kBitwiseRightShiftTensorOut =
    map_op<binary<kShiftRight>>("aten::bitwise_right_shift.Tensor_out");
extern constexpr Op kBitwiseRightShiftTensorScalarOut =
    map_op<binary<kShiftRight, Scalar>>("aten::bitwise_right_shift.Tensor_Scalar_out");
extern constexpr Op kBitwiseRightShiftScalarTensorOut =
    map_op<binary<kShiftRight, const Tensor&, Scalar>>("aten::bitwise_right_shift.Scalar_Tensor_out");
extern constexpr Op kRshiftTensorOut = map_op<binary<kShiftRight>>("aten::__rshift__.Tensor_out");
extern constexpr Op kRshiftScalarOut = map_op<binary<kShiftRight, Scalar>>("aten::__rshift__.Scalar_out");

}  // namespace wick::ops
