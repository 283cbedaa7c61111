// Functions of float vectors, for any tag `d`. NaN, infinities, signed zeros and denormals are treated as
// by the C library, and results are within a few units in the last place. Include it after highway.h.
#if defined(WICK_SIMD_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WICK_SIMD_MATH_INL_H
#undef WICK_SIMD_MATH_INL_H
#else
#define WICK_SIMD_MATH_INL_H
#endif

#include <limits>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace wick::simd::HWY_NAMESPACE::math {

namespace hn = hwy::HWY_NAMESPACE;

/// The coefficients start with the constant term.
template <class D, class... Rest>
HWY_INLINE hn::Vec<D> polynomial(D d, [[maybe_unused]] hn::Vec<D> x, float first, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return hn::Set(d, first);
  } else {
    return hn::MulAdd(polynomial(d, x, rest...), x, hn::Set(d, first));
  }
}

#if HWY_TARGET != HWY_SCALAR
/// Lane i gets the sum of the lanes of vectors[i], far sooner than from one reduction after another. kCount
/// is a power of two, and at most the lanes. The vectors are overwritten.
template <size_t kCount, class D, size_t kLanesEach = HWY_MAX_LANES_D(D)>
HWY_INLINE hn::Vec<D> sum_each(D d, hn::Vec<D>* vectors) {
  if constexpr (kLanesEach == 1) {
    return vectors[0];
  } else {
    constexpr size_t kPairs = (kCount + 1) / 2;
#pragma GCC unroll 8
    for (size_t i = 0; i < kPairs; ++i) {
      const auto first = vectors[2 * i];
      const auto second = vectors[kCount > 1 ? 2 * i + 1 : 0];
      vectors[i] = hn::Add(hn::ConcatEven(d, second, first), hn::ConcatOdd(d, second, first));
    }
    return sum_each<kPairs, D, kLanesEach / 2>(d, vectors);
  }
}
#endif

/// Into the second-level cache, which can wait for more lines at once than the first. The address is a
/// number, as it may be beyond its array.
HWY_INLINE void prefetch(uintptr_t address) {
  __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2);  // NOLINT(performance-no-int-to-ptr)
}

/// Keeps the compiler from regrouping an unrolled chain of integer additions, which would take more registers
/// than there are.
template <class V>
HWY_INLINE void keep_in_order([[maybe_unused]] V& sum) {
  [[maybe_unused]] auto raw = sum.raw;
#if HWY_ARCH_X86_64 && HWY_TARGET <= HWY_AVX2
  asm volatile("" : "+v"(raw));
#elif HWY_ARCH_ARM_A64 && HWY_TARGET == HWY_NEON_WITHOUT_AES
  asm volatile("" : "+w"(raw));
#endif
  sum = V{raw};
}

/// sum += a * b. In an unrolled loop GCC would move the sums from register to register, or to the stack,
/// which costs a third of the speed. So it is told the instruction, and to keep the order.
template <class V>
HWY_INLINE void accumulate(V& sum, V a, V b) {
#if HWY_COMPILER_GCC_ACTUAL && ((HWY_ARCH_X86_64 && HWY_TARGET <= HWY_AVX2) || \
                                (HWY_ARCH_ARM_A64 && HWY_TARGET == HWY_NEON_WITHOUT_AES))
  auto raw = sum.raw;  // An element of an array as the operand would keep the array in memory.
  const auto left = a.raw;
  const auto right = b.raw;
#if HWY_ARCH_X86_64
  asm volatile("vfmadd231ps %2, %1, %0" : "+v"(raw) : "v"(left), "v"(right));
#else
  asm volatile("fmla %0.4s, %1.4s, %2.4s" : "+w"(raw) : "w"(left), "w"(right));
#endif
  sum.raw = raw;
#else
  sum = hn::MulAdd(a, b, sum);
#endif
}

#if HWY_ARCH_ARM_A64
/// The same with one lane of `b`. Both compilers would move or spill the sums.
template <size_t kLane, class V>
HWY_INLINE void accumulate_lane(V& sum, V a, V b) {
  auto raw = sum.raw;
  const auto left = a.raw;
  const auto right = b.raw;
  asm volatile("fmla %0.4s, %1.4s, %2.s[%3]" : "+w"(raw) : "w"(left), "w"(right), "i"(kLane));
  sum.raw = raw;
}
#endif

/// Hides a pointer's value, so that what is read through it takes no register until it is needed.
template <class T>
HWY_INLINE T* opaque(T* pointer) {
  asm volatile("" : "+r"(pointer));
  return pointer;
}

/// For many vectors that start alike. On Arm a load costs less than a copy, which takes a turn of the pipes
/// that multiply.
template <class D>
HWY_INLINE hn::Vec<D> load_anew(D d, const hn::TFromD<D>* from) {
#if HWY_ARCH_ARM_A64 && HWY_TARGET == HWY_NEON_WITHOUT_AES
  using Raw = decltype(hn::Vec<D>().raw);
  Raw raw;
  asm volatile("ldr %q0, %1" : "=w"(raw) : "m"(*reinterpret_cast<const char(*)[sizeof(Raw)]>(from)));
  (void)d;
  return hn::Vec<D>(raw);
#else
  return hn::LoadU(d, from);
#endif
}

// Unlike hn::Max and hn::Min, these give NaN if either side is NaN, on every CPU.

template <class V>
HWY_INLINE V maximum(V a, V b) {
  return hn::IfThenElse(hn::Or(hn::Ge(a, b), hn::IsNaN(a)), a, b);
}
template <class V>
HWY_INLINE V minimum(V a, V b) {
  return hn::IfThenElse(hn::Or(hn::Le(a, b), hn::IsNaN(a)), a, b);
}

// ln 2 in two parts, of which the first is short enough for its multiples to be exact.
inline constexpr float kLn2High = 0.693359375F;
inline constexpr float kLn2Low = -2.12194440e-4F;

/// Adding it rounds a small float to an integer, which is then in the low bits.
inline constexpr float kRounder = 0x1.8p23F;

/// Splits x into n ln 2 + r, and returns exp(r). `rounded` gets n + kRounder.
template <class D>
HWY_INLINE hn::Vec<D> exp_of_remainder(D d, hn::Vec<D> x, hn::Vec<D>& rounded) {
  rounded = hn::MulAdd(x, hn::Set(d, 1.44269504F), hn::Set(d, kRounder));
  const auto n = hn::Sub(rounded, hn::Set(d, kRounder));
  const auto r = hn::NegMulAdd(n, hn::Set(d, kLn2Low), hn::NegMulAdd(n, hn::Set(d, kLn2High), x));
  return polynomial(d, r, 1.0F, 1.0F, 0.5F, 0.16666518F, 0.041666202F, 0.00836897F, 0.0013950629F);
}

/// For x <= 0, or NaN. Unlike exp(), it gives 0 in place of a denormal.
template <class D>
HWY_INLINE hn::Vec<D> exp_of_negative(D d, hn::Vec<D> x) {
  const hn::RebindToSigned<D> di;
  auto rounded = x;
  const auto exp_r = exp_of_remainder(d, x, rounded);
  const auto power = hn::BitCast(d, hn::ShiftLeft<23>(hn::Add(hn::BitCast(di, rounded), hn::Set(di, 127))));
  return hn::IfThenZeroElse(hn::Lt(x, hn::Set(d, -87.0F)), hn::Mul(exp_r, power));
}

template <class D>
HWY_INLINE hn::Vec<D> exp(D d, hn::Vec<D> x) {
  const hn::RebindToSigned<D> di;
  // Masked attention scores land here. They are set aside, as a product that underflows is slow.
  const auto vanishes = hn::Lt(x, hn::Set(d, -104.0F));
  x = hn::IfThenZeroElse(vanishes, hn::IfThenElse(hn::Gt(x, hn::Set(d, 89.0F)), hn::Set(d, 89.0F), x));

  auto rounded = x;
  const auto exp_r = exp_of_remainder(d, x, rounded);

  // 2^n in two factors, since it need not be a normal float itself.
  const auto whole = hn::Sub(hn::BitCast(di, rounded), hn::BitCast(di, hn::Set(d, kRounder)));
  const auto half = hn::ShiftRight<1>(whole);
  const auto first = hn::BitCast(d, hn::ShiftLeft<23>(hn::Add(half, hn::Set(di, 127))));
  const auto second = hn::BitCast(d, hn::ShiftLeft<23>(hn::Add(hn::Sub(whole, half), hn::Set(di, 127))));
  return hn::IfThenZeroElse(vanishes, hn::Mul(hn::Mul(exp_r, first), second));
}

template <class D>
HWY_INLINE hn::Vec<D> expm1(D d, hn::Vec<D> x) {
  const auto series = polynomial(d, x, 1.0F, 1.0F / 2, 1.0F / 6, 1.0F / 24, 1.0F / 120, 1.0F / 720,
                                 1.0F / 5040, 1.0F / 40320);
  return hn::IfThenElse(hn::Lt(hn::Abs(x), hn::Set(d, 0.5F)), hn::Mul(x, series),
                        hn::Sub(exp(d, x), hn::Set(d, 1.0F)));
}

template <class D>
HWY_INLINE hn::Vec<D> log(D d, hn::Vec<D> x) {
  const hn::RebindToSigned<D> di;
  const auto is_denormal = hn::Lt(x, hn::Set(d, 0x1p-126F));
  const auto bits = hn::BitCast(di, hn::IfThenElse(is_denormal, hn::Mul(x, hn::Set(d, 0x1p23F)), x));

  // x = 2^n (1 + f), with 1 + f between the roots of 1/2 and 2.
  const auto exponent = hn::ShiftRight<23>(hn::Sub(bits, hn::BitCast(di, hn::Set(d, 0.70710678F))));
  const auto f = hn::Sub(hn::BitCast(d, hn::Sub(bits, hn::ShiftLeft<23>(exponent))), hn::Set(d, 1.0F));
  const auto n = hn::Sub(hn::ConvertTo(d, exponent), hn::IfThenElseZero(is_denormal, hn::Set(d, 23.0F)));
  const auto rest = polynomial(d, f, -0.49999988F, 0.33333308F, -0.25001526F, 0.20003028F, -0.16611083F,
                               0.14163162F, -0.13209099F, 0.13007025F, -0.07825295F);
  const auto small = hn::MulAdd(hn::Mul(f, f), rest, hn::Mul(n, hn::Set(d, kLn2Low)));
  const auto result = hn::MulAdd(n, hn::Set(d, kLn2High), hn::Add(f, small));

  const auto infinity = hn::Set(d, std::numeric_limits<float>::infinity());
  const auto at_most_zero = hn::IfThenElse(hn::Eq(x, hn::Zero(d)), hn::Neg(infinity), hn::NaN(d));
  return hn::IfThenElse(hn::Gt(x, hn::Zero(d)), hn::IfThenElse(hn::Lt(x, infinity), result, x), at_most_zero);
}

template <class D>
HWY_INLINE hn::Vec<D> sigmoid(D d, hn::Vec<D> x) {
  const auto one = hn::Set(d, 1.0F);
  return hn::Div(one, hn::Add(one, exp(d, hn::Neg(x))));
}

template <class D>
HWY_INLINE hn::Vec<D> tanh(D d, hn::Vec<D> x) {
  const auto one = hn::Set(d, 1.0F);
  const auto a = hn::Abs(x);
  const auto square = hn::Mul(a, a);
  const auto rest =
      polynomial(d, square, -0.33333284F, 0.13331485F, -0.053742934F, 0.020648645F, -0.0057147727F);
  const auto near_zero = hn::MulAdd(hn::Mul(a, square), rest, a);
  const auto far = hn::Sub(one, hn::Div(hn::Set(d, 2.0F), hn::Add(exp(d, hn::Add(a, a)), one)));
  return hn::CopySign(hn::IfThenElse(hn::Lt(a, hn::Set(d, 0.625F)), near_zero, far), x);
}

template <class D>
HWY_INLINE hn::Vec<D> erf(D d, hn::Vec<D> x) {
  const auto one = hn::Set(d, 1.0F);
  const auto limit = hn::Set(d, 4.0F);  // From here on the result rounds to 1.
  const auto a = hn::IfThenElse(hn::Gt(hn::Abs(x), limit), limit, hn::Abs(x));
  const auto near_zero = hn::MulAdd(a,
                                    polynomial(d, hn::Mul(a, a), 0.12837917F, -0.37612626F, 0.112836F,
                                               -0.026854444F, 0.005189535F, -0.0008020841F, 7.889119e-05F),
                                    a);
  // The eighth root of erfc is smooth enough for a polynomial, which costs less than an exponential.
  auto erfc = polynomial(d, hn::Sub(a, one), 0.7935802F, -0.2617793F, -0.040452898F, 0.018689385F,
                         0.0026864775F, -0.0014160259F, 6.8960195e-05F, 1.5784402e-05F);
  erfc = hn::Mul(erfc, erfc);
  erfc = hn::Mul(erfc, erfc);
  return hn::CopySign(hn::IfThenElse(hn::Lt(a, one), near_zero, hn::NegMulAdd(erfc, erfc, one)), x);
}

/// x * sigmoid(gate)
template <class D>
HWY_INLINE hn::Vec<D> gated(D d, hn::Vec<D> x, hn::Vec<D> gate) {
  return hn::Div(x, hn::Add(hn::Set(d, 1.0F), exp(d, hn::Neg(gate))));
}

template <class D>
HWY_INLINE hn::Vec<D> gelu(D d, hn::Vec<D> x) {
  return hn::Mul(hn::Mul(x, hn::Set(d, 0.5F)),
                 hn::Add(hn::Set(d, 1.0F), erf(d, hn::Mul(x, hn::Set(d, 0.70710678F)))));
}

/// (1 + tanh(u)) / 2 is sigmoid(2u).
template <class D>
HWY_INLINE hn::Vec<D> gelu_gate(D d, hn::Vec<D> x) {
  return hn::Mul(x, polynomial(d, hn::Mul(x, x), 1.59576912F, 1.59576912F * 0.044715F));
}
template <class D>
HWY_INLINE hn::Vec<D> gelu_tanh(D d, hn::Vec<D> x) {
  return gated(d, x, gelu_gate(d, x));
}

/// sin() and cos() are accurate only up to this magnitude.
inline constexpr float kMaxAngle = HWY_NATIVE_FMA ? 1e5F : 0.75F;

/// The sine of `x` plus some quarter turns.
template <int kQuarters, class D>
HWY_INLINE hn::Vec<D> turned_sine(D d, hn::Vec<D> x) {
  const hn::RebindToSigned<D> di;
  // x = n pi / 2 + r
  const auto rounded = hn::MulAdd(x, hn::Set(d, 0.636619772F), hn::Set(d, kRounder));
  const auto n = hn::Sub(rounded, hn::Set(d, kRounder));
  auto r = hn::NegMulAdd(n, hn::Set(d, 0x1.921fb6p0F), x);
  r = hn::NegMulAdd(n, hn::Set(d, -0x1.777a5cp-25F), r);
  r = hn::NegMulAdd(n, hn::Set(d, -0x1.ee59dap-50F), r);
  const auto square = hn::Mul(r, r);
  const auto sine =
      hn::MulAdd(hn::Mul(r, square), polynomial(d, square, -0.16666654F, 0.00833209F, -0.00019505239F), r);
  const auto cosine = polynomial(d, square, 1.0F, -0.5F, 0.041666646F, -0.0013887251F, 2.442492e-05F);

  const auto quarter = hn::Add(hn::BitCast(di, rounded), hn::Set(di, kQuarters));
  const auto value = hn::IfThenElse(hn::RebindMask(d, hn::TestBit(quarter, hn::Set(di, 1))), cosine, sine);
  return hn::Xor(value, hn::BitCast(d, hn::ShiftLeft<31>(hn::ShiftRight<1>(quarter))));
}

template <class D>
HWY_INLINE hn::Vec<D> sin(D d, hn::Vec<D> x) {
  return hn::Xor(turned_sine<0>(d, hn::Abs(x)), hn::And(x, hn::SignBit(d)));
}
template <class D>
HWY_INLINE hn::Vec<D> cos(D d, hn::Vec<D> x) {
  return turned_sine<1>(d, x);
}

}  // namespace wick::simd::HWY_NAMESPACE::math
HWY_AFTER_NAMESPACE();

#endif
