// The curves of layers. They run on results that have just been stored, which keeps them out of the many
// unrolled tiles.
#include <utility>

#include "kernels/simd/layer_loops.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/curves.cc"
#include <hwy/foreach_target.h>  // Must come before highway.h.

#include <hwy/highway.h>

#include "kernels/simd/panel-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wick::simd::HWY_NAMESPACE::panel {
namespace {

using dot::Curve;

// A curve is one long chain of instructions, so a core needs several side by side to keep busy.
constexpr size_t kAtOnce = kLanes <= 4 ? 4 : 2;

template <Vector (*kCurve)(Vector)>
HWY_NOINLINE void apply(float* results, size_t rows, size_t stride, size_t columns) {
  if (stride == columns) columns *= std::exchange(rows, 1);
  for (size_t i = 0; i < rows; ++i) {
    float* row = results + i * stride;
    size_t j = 0;
    for (; j + kAtOnce * kLanes <= columns; j += kAtOnce * kLanes) {
      Vector x[1][kAtOnce];
      for_each_sum(x, [&](Vector& own, size_t /*i*/, size_t k)
                          HWY_ATTR { own = kCurve(hn::LoadU(d, row + j + k * kLanes)); });
      for_each_sum(
          x, [&](Vector own, size_t /*i*/, size_t k) HWY_ATTR { hn::StoreU(own, d, row + j + k * kLanes); });
    }
#pragma GCC unroll 1
    for (; j < columns; j += kLanes) store(kCurve(load(row + j, columns - j)), row + j, columns - j);
  }
}

// x * sigmoid(gate). The clamp lets 2^n be made in one step, which from n = 128 on is infinite.
HWY_INLINE Vector gated(Vector x, Vector gate) {
  const Vector held = clamp(gate, hn::Set(d, -89.0F), hn::Set(d, 80.0F));
  const Vector rounder = hn::Set(d, math::kRounder + 127);
  const Vector rounded = hn::MulAdd(held, hn::Set(d, -1.44269504F), rounder);
  const Vector n = hn::Sub(rounded, rounder);
  // The gate is r - n ln 2.
  const Vector r = hn::MulAdd(n, hn::Set(d, math::kLn2Low), hn::MulAdd(n, hn::Set(d, math::kLn2High), held));
  const Vector power = hn::BitCast(d, hn::ShiftLeft<23>(hn::BitCast(hn::RebindToSigned<Floats>(), rounded)));
  const Vector rest =
      math::polynomial(d, r, 1.0F, -0.9999997F, 0.4999915F, -0.16667636F, 0.04189793F, -0.008290315F);
  const Vector divisor = hn::MulAdd(power, rest, hn::Set(d, 1.0F));
#if HWY_ARCH_ARM_A64 && HWY_TARGET == HWY_NEON_WITHOUT_AES
  // A division holds its pipe for ten cycles. Each of Newton's steps doubles the estimate's eight bits.
  float32x4_t inverse = vrecpeq_f32(divisor.raw);
  inverse = vmulq_f32(inverse, vrecpsq_f32(inverse, divisor.raw));
  return Vector(vmulq_f32(vmulq_f32(x.raw, inverse), vrecpsq_f32(inverse, divisor.raw)));
#else
  return hn::Div(x, divisor);
#endif
}

HWY_INLINE Vector gelu(Vector x) { return math::gelu(d, x); }
HWY_INLINE Vector gelu_tanh(Vector x) { return gated(x, math::gelu_gate(d, x)); }
HWY_INLINE Vector hard_sigmoid(Vector x) {
  return clamp(hn::MulAdd(x, hn::Set(d, 1.0F / 6), hn::Set(d, 0.5F)), hn::Zero(d), hn::Set(d, 1.0F));
}
HWY_INLINE Vector hard_swish(Vector x) { return hn::Mul(x, hard_sigmoid(x)); }
HWY_INLINE Vector sigmoid(Vector x) { return math::sigmoid(d, x); }
HWY_INLINE Vector silu(Vector x) { return gated(x, x); }
HWY_INLINE Vector tanh(Vector x) { return math::tanh(d, x); }

void apply_slopes(const float* slopes, float* results, size_t rows, size_t stride, size_t columns) {
  for (size_t j = 0; j < columns; j += kLanes) {
    const Vector slope = load(slopes + j, columns - j);
    for (size_t i = 0; i < rows; ++i) {
      const Vector x = load(results + i * stride + j, columns - j);
      store(hn::IfThenElse(hn::Gt(x, hn::Zero(d)), x, hn::Mul(x, slope)), results + i * stride + j,
            columns - j);
    }
  }
}

void apply_curve(Curve curve, const float* slopes, float* results, size_t rows, size_t stride,
                 size_t columns) {
  if (slopes != nullptr) return apply_slopes(slopes, results, rows, stride, columns);
  switch (curve) {
    case Curve::None: return;
    case Curve::Gelu: return apply<gelu>(results, rows, stride, columns);
    case Curve::GeluTanh: return apply<gelu_tanh>(results, rows, stride, columns);
    case Curve::HardSigmoid: return apply<hard_sigmoid>(results, rows, stride, columns);
    case Curve::HardSwish: return apply<hard_swish>(results, rows, stride, columns);
    case Curve::Sigmoid: return apply<sigmoid>(results, rows, stride, columns);
    case Curve::Silu: return apply<silu>(results, rows, stride, columns);
    case Curve::Tanh: return apply<tanh>(results, rows, stride, columns);
  }
}

dot::CurveLoop curves() { return apply_curve; }

}  // namespace
}  // namespace wick::simd::HWY_NAMESPACE::panel
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wick::simd {

HWY_EXPORT_T(kCurves, panel::curves);
dot::CurveLoop best_curves() { return HWY_DYNAMIC_DISPATCH_T(kCurves)(); }

}  // namespace wick::simd
#endif
