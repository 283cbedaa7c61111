#include <algorithm>

#include "kernels/core/parallel.h"
#include "kernels/elementwise/rows.h"

namespace wick::ops {
namespace {

constexpr auto rectified = [](auto x) { return x < 0 ? 0 : x; };
constexpr auto leaky = [](auto x, auto slope) { return x > 0 ? x : x * slope; };
constexpr auto exponential_unit = [](auto x, auto negative_scale, auto scale, auto input_scale) {
  return x > 0 ? x * scale : std::expm1(x * input_scale) * negative_scale;
};
constexpr auto logistic = [](auto x) {
  const decltype(x) one(1);
  return one / (one + std::exp(-x));
};
constexpr auto log_odds = [](auto x) { return std::log(x / (1 - x)); };
constexpr auto clamped_log_odds = [](auto x, auto eps) {
  return log_odds(x < eps ? eps : x > 1 - eps ? 1 - eps : x);
};
constexpr auto gaussian_unit = [](auto x) {
  using T = decltype(x);
  return x / 2 * (1 + std::erf(x * T(0.70710678118654752)));
};
constexpr auto gaussian_unit_by_tanh = [](auto x) {
  using T = decltype(x);
  return x / 2 * (1 + std::tanh(T(0.79788456080286536) * (x + T(0.044715) * x * x * x)));
};
constexpr auto gated = [](auto x, auto gate) { return x * logistic(gate); };

constexpr Map kRelu = kOnReals<rectified, 1>.with_fast(&FastMaps::relu).with_rules(kNoBool);
constexpr Map kLeakyRelu = kOnFloats<leaky, 2>.with_fast(&FastMaps::leaky_relu);
constexpr Map kElu = kOnFloats<exponential_unit, 4>.with_fast(&FastMaps::elu).with_cost(kLibraryCall);
constexpr Map kSigmoid = kComplexFunction<logistic>.with_fast(&FastMaps::sigmoid);
constexpr Map kGelu = kOnFloats<gaussian_unit, 1>.with_fast(&FastMaps::gelu).with_cost(kLibraryCall);
constexpr Map kGeluTanh =
    kOnFloats<gaussian_unit_by_tanh, 1>.with_fast(&FastMaps::gelu_tanh).with_cost(kLibraryCall);
constexpr Map kGlu = kOnFloats<gated, 2>.with_fast(&FastMaps::glu);

Status leaky_relu(Context& ctx, const Tensor& self, Scalar slope, Tensor& out) {
  return elementwise(ctx, kLeakyRelu, {self, Operand::parameter(slope)}, out);
}

Status elu(Context& ctx, const Tensor& self, double alpha, double scale, Scalar input_scale, Tensor& out) {
  return elementwise(ctx, kElu,
                     {self, Operand::parameter(Scalar(alpha * scale)), Operand::parameter(Scalar(scale)),
                      Operand::parameter(input_scale)},
                     out);
}

Status logit(Context& ctx, const Tensor& self, std::optional<double> eps, Tensor& out) {
  if (!eps || *eps < 0) return elementwise(ctx, kRealFunction<log_odds>, {self}, out);
  return elementwise(ctx, kRealFunction<clamped_log_odds, 2>, {self, Operand::parameter(Scalar(*eps))}, out);
}

Status gelu(Context& ctx, const Tensor& self, std::string_view approximate, Tensor& out) {
  WICK_CHECK(ctx, approximate == "none" || approximate == "tanh", Unsupported,
             "approximate is '{}', expected 'none' or 'tanh'", approximate);
  return elementwise(ctx, approximate == "tanh" ? kGeluTanh : kGelu, {self}, out);
}

// The input is a series of `half` values followed by their `half` gates.
template <class T>
Status glu_as(Context& ctx, const Tensor& self, size_t half, Tensor& out) {
  return ctx.then([input = InputAs<T>(ctx, self), output = OutputAs<T>(ctx, out), half](Context& run) {
    const MapLoop loop = kGlu.loop_for(run, kDType<T>);
    const T* from = input.read(run);
    T* to = output.data(run);
    parallel_for(run, output.tensor().numel(), kLibraryCall,
                 [&](size_t begin, size_t end, size_t /*thread*/) {
                   while (begin < end) {
                     const size_t count = std::min(end - begin, half - begin % half);
                     const T* values = from + begin / half * half + begin;
                     const void* const in[] = {values, values + half};
                     loop(in, to + begin, count);
                     begin += count;
                   }
                 });
    output.commit(run);
  });
}

Status glu(Context& ctx, const Tensor& self, int64_t dim, Tensor& out) {
  WICK_TRY(check_rank(ctx, "self", self, 1, kMaxRank));
  int axis = 0;
  WICK_TRY(wrap_dim(ctx, dim, self.rank(), axis));
  Shape shape = self.shape();
  WICK_CHECK(ctx, shape[axis] % 2 == 0, InvalidArgument, "cannot halve dimension {} of {}", axis, shape);
  shape[axis] /= 2;
  WICK_TRY(set_output(ctx, out, self.dtype(), shape));
  const Around around(out, axis);
  return dispatch<float, double>(ctx, self.dtype(), [&](auto zero) {
    return glu_as<decltype(zero)>(ctx, self, around.size * around.inner, out);
  });
}

}  // namespace

extern constexpr Op kReluOut = map_op<unary<kRelu>>("aten::relu.out");
extern constexpr Op kReluInPlace = in_place_op<unary<kRelu>>("aten::relu_");
extern constexpr Op kLeakyReluOut = map_op<leaky_relu>("aten::leaky_relu.out");
extern constexpr Op kEluOut = map_op<elu>("aten::elu.out");
extern constexpr Op kSigmoidOut = map_op<unary<kSigmoid>>("aten::sigmoid.out");
extern constexpr Op kSigmoidInPlace = in_place_op<unary<kSigmoid>>("aten::sigmoid_");
extern constexpr Op kLogitOut = map_op<logit>("aten::logit.out");
extern constexpr Op kGeluOut = map_op<gelu>("aten::gelu.out");
extern constexpr Op kGluOut = op<glu>("aten::glu.out");

}  // namespace wick::ops
