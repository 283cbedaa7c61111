#include <algorithm>
#include <cmath>

#include "kernels/reduction/folds.h"
#include "kernels/simd/families.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/rows.cc"
#include <hwy/foreach_target.h>  // Must come before highway.h.

#include <hwy/highway.h>

#include "kernels/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wick::simd::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::ScalableTag<float>;
using Vector = hn::Vec<Floats>;
constexpr Floats d;  // NOLINT(readability-identifier-naming): Highway's name for a tag.

// A float sum takes in this many terms before it is added to a wider or an outer one.
constexpr size_t kStretch = 32;

// A loop's body is written once for these two: a whole vector, and the few lanes at the end.
struct Whole {
  template <class D>
  static hn::Vec<D> load(D tag, const hn::TFromD<D>* from) {
    return hn::LoadU(tag, from);
  }
  template <class D>
  static void store(hn::Vec<D> value, D tag, hn::TFromD<D>* to) {
    hn::StoreU(value, tag, to);
  }
  static Vector padded(Vector value, Vector /*padding*/) { return value; }
};

struct Tail {
  template <class D>
  hn::Vec<D> load(D tag, const hn::TFromD<D>* from) const {
    return hn::LoadN(tag, from, count);
  }
  template <class D>
  void store(hn::Vec<D> value, D tag, hn::TFromD<D>* to) const {
    hn::StoreN(value, tag, to, count);
  }
  Vector padded(Vector value, Vector padding) const {
    return hn::IfThenElse(hn::FirstN(d, count), value, padding);
  }

  size_t count;
};

template <class Body>
HWY_INLINE void for_vectors(size_t begin, size_t end, const Body& body) {
  for (; begin + hn::Lanes(d) <= end; begin += hn::Lanes(d)) body(begin, Whole());
  if (begin < end) body(begin, Tail{end - begin});
}

// The rules of folds.h, on vectors.

template <class Rule>
HWY_INLINE Vector combine(Vector a, Vector b) {
  if constexpr (std::is_same_v<Rule, Max>) return math::maximum(a, b);
  if constexpr (std::is_same_v<Rule, Min>) return math::minimum(a, b);
  return hn::Add(a, b);
}

template <class Rule>
HWY_INLINE Vector take_in(Vector total, Vector x, Vector center) {
  if constexpr (std::is_same_v<Rule, Sum>) x = hn::Sub(x, center);
  if constexpr (std::is_same_v<Rule, SumSquares>)
    return hn::MulAdd(hn::Sub(x, center), hn::Sub(x, center), total);
  return combine<Rule>(total, x);
}

template <class Rule>
HWY_INLINE float across_lanes(Vector v) {
  if constexpr (std::is_base_of_v<Sum, Rule>) return hn::ReduceSum(d, v);
  if (!hn::AllFalse(d, hn::IsNaN(v))) return NAN;
  return std::is_same_v<Rule, Max> ? hn::ReduceMax(d, v) : hn::ReduceMin(d, v);
}

template <class Rule>
HWY_INLINE double fold_row(const float* in, size_t length, float lane_center, double total) {
  const size_t lanes = hn::Lanes(d);
  const Vector center = hn::Set(d, lane_center);
  const Vector identity = hn::Set(d, Rule::template identity<float>());
  for (size_t start = 0; start < length; start += 4 * lanes * kStretch) {
    const size_t end = std::min(start + 4 * lanes * kStretch, length);
    Vector a = identity;
    Vector b = identity;
    Vector c = identity;
    Vector e = identity;
    size_t i = start;
    for (; i + 4 * lanes <= end; i += 4 * lanes) {
      a = take_in<Rule>(a, hn::LoadU(d, in + i), center);
      b = take_in<Rule>(b, hn::LoadU(d, in + i + lanes), center);
      c = take_in<Rule>(c, hn::LoadU(d, in + i + 2 * lanes), center);
      e = take_in<Rule>(e, hn::LoadU(d, in + i + 3 * lanes), center);
    }
    a = combine<Rule>(combine<Rule>(a, b), combine<Rule>(c, e));
    for_vectors(i, end, [&](size_t at, auto part) HWY_ATTR {
      a = part.padded(take_in<Rule>(a, part.load(d, in + at), center), a);
    });
    total = Rule::combine(total, static_cast<double>(across_lanes<Rule>(a)));
  }
  return total;
}

template <class Rule>
void fold(const Block<float>& block, const float* centers, double* totals) {
  if (block.step == 1) {
    for (size_t lane = 0; lane < block.lanes; ++lane)
      totals[lane] =
          fold_row<Rule>(block.data + block.offset(lane, 0), block.length, centers[lane], totals[lane]);
    return;
  }
  for (size_t start = 0; start < block.length; start += kStretch) {
    const size_t end = std::min(start + kStretch, block.length);
    for_vectors(0, block.lanes, [&](size_t lane, auto part) HWY_ATTR {
      const Vector center = part.load(d, centers + lane);
      Vector sum = hn::Set(d, Rule::template identity<float>());
      for (size_t i = start; i < end; ++i)
        sum = take_in<Rule>(sum, part.load(d, block.data + i * block.step + lane), center);
      float sums[hn::MaxLanes(d)];
      hn::StoreU(sum, d, sums);
      for (size_t i = 0; i < std::min(hn::Lanes(d), block.lanes - lane); ++i)
        totals[lane + i] = Rule::combine(totals[lane + i], static_cast<double>(sums[i]));
    });
  }
}

void max_bytes(const Block<uint8_t>& block, const uint8_t* centers, uint8_t* totals) {
  const hn::CappedTag<uint8_t, 16> bytes;
  const size_t lanes = hn::Lanes(bytes);
  if (block.step != 1 || block.length < lanes) return fold_block<Max>(block, centers, totals);
  for (size_t lane = 0; lane < block.lanes; ++lane) {
    const uint8_t* in = block.data + block.offset(lane, 0);
    auto top = hn::LoadU(bytes, in + block.length - lanes);  // Covers the tail.
    for (size_t i = 0; i + lanes < block.length; i += lanes) top = hn::Max(top, hn::LoadU(bytes, in + i));
    totals[lane] = std::max(totals[lane], hn::ReduceMax(bytes, top));
  }
}

// Stores what the last pass of a softmax starts from, and returns the exponentials.
template <class Part>
HWY_INLINE Vector exponentiate(Part part, const float* in, Vector top, bool take_log, float* out) {
  const Vector shifted = hn::Sub(part.load(d, in), top);
  const Vector power = math::exp(d, shifted);
  part.store(take_log ? shifted : power, d, out);
  return part.padded(power, hn::Zero(d));
}

struct LastPass {
  LastPass(Vector total, bool take_log)
      : factor(take_log ? hn::Set(d, 1.0F) : hn::Div(hn::Set(d, 1.0F), total)),
        offset(take_log ? math::log(d, total) : hn::Zero(d)) {}

  template <class Part>
  void finish(Part part, float* out) const {
    part.store(hn::MulSub(part.load(d, out), factor, offset), d, out);
  }

  Vector factor, offset;
};

void softmax_row(const float* in, size_t length, bool take_log, float* out) {
  const Vector top = hn::Set(d, static_cast<float>(fold_row<Max>(in, length, 0, Max::identity<double>())));
  double total = 0;
  for (size_t start = 0; start < length; start += hn::Lanes(d) * kStretch) {
    Vector sum = hn::Zero(d);
    for_vectors(start, std::min(start + hn::Lanes(d) * kStretch, length), [&](size_t i, auto part) HWY_ATTR {
      sum = hn::Add(sum, exponentiate(part, in + i, top, take_log, out + i));
    });
    total += hn::ReduceSum(d, sum);
  }
  const LastPass last(hn::Set(d, static_cast<float>(total)), take_log);
  for_vectors(0, length, [&](size_t i, auto part) HWY_ATTR { last.finish(part, out + i); });
}

void softmax(const Block<float>& block, bool take_log, float* out) {
  if (block.step == 1) {
    for (size_t lane = 0; lane < block.lanes; ++lane)
      softmax_row(block.data + block.offset(lane, 0), block.length, take_log, out + block.offset(lane, 0));
    return;
  }
  const size_t step = block.step;
  for_vectors(0, block.lanes, [&](size_t lane, auto part) HWY_ATTR {
    const float* in = block.data + lane;
    Vector top = hn::Set(d, Max::identity<float>());
    for (size_t i = 0; i < block.length; ++i) top = hn::Max(top, part.load(d, in + i * step));
    Vector total = hn::Zero(d);
    for (size_t start = 0; start < block.length; start += 4 * kStretch) {
      Vector sum = hn::Zero(d);
      for (size_t i = start; i < std::min(start + 4 * kStretch, block.length); ++i)
        sum = hn::Add(sum, exponentiate(part, in + i * step, top, take_log, out + lane + i * step));
      total = hn::Add(total, sum);
    }
    const LastPass last(total, take_log);
    for (size_t i = 0; i < block.length; ++i) last.finish(part, out + lane + i * step);
  });
}

void scale(const float* in, const Affine<float>& affine, size_t step, float* out, size_t count) {
  const float* centers = affine.centers;
  const float* scales = affine.scales;
  const float* shifts = affine.shifts;
  if (step == 0) {
    const Vector center = hn::Set(d, *centers);
    const Vector factor = hn::Set(d, *scales);
    const Vector shift = hn::Set(d, *shifts);
    for_vectors(0, count, [&](size_t i, auto part) HWY_ATTR {
      part.store(hn::MulAdd(hn::Sub(part.load(d, in + i), center), factor, shift), d, out + i);
    });
  } else if (step == 1) {
    for_vectors(0, count, [&](size_t i, auto part) HWY_ATTR {
      const Vector x = hn::Sub(part.load(d, in + i), part.load(d, centers + i));
      part.store(hn::MulAdd(x, part.load(d, scales + i), part.load(d, shifts + i)), d, out + i);
    });
  } else {
    for (size_t i = 0; i < count; ++i)
      out[i] = (in[i] - centers[i * step]) * scales[i * step] + shifts[i * step];
  }
}

void normalize(const float* in, float mean, float rstd, const float* weights, const float* biases, float* out,
               size_t count) {
  for_vectors(0, count, [&](size_t i, auto part) HWY_ATTR {
    Vector x = hn::Mul(hn::Sub(part.load(d, in + i), hn::Set(d, mean)), hn::Set(d, rstd));
    if (weights != nullptr) x = hn::Mul(x, part.load(d, weights + i));
    if (biases != nullptr) x = hn::Add(x, part.load(d, biases + i));
    part.store(x, d, out + i);
  });
}

using Ints = hn::RebindToSigned<Floats>;
using Words = hn::RebindToUnsigned<Floats>;
using Bytes = hn::Rebind<uint8_t, Floats>;

// Stores the low byte of each lane of `make(i, part)`. No load passes a store of bytes, so several vectors
// are made before any is stored.
template <class Make>
HWY_INLINE void store_low_bytes(uint8_t* out, size_t count, const Make& make) {
  size_t first = 0;
#if HWY_ARCH_ARM && HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128
  const hn::Repartition<uint16_t, Floats> shorts;
  const hn::Repartition<uint8_t, Floats> bytes;
  for (; first + hn::Lanes(bytes) <= count; first += hn::Lanes(bytes)) {
    const auto half = [&](size_t i) HWY_ATTR {
      return hn::OrderedTruncate2To(shorts, make(i, Whole()), make(i + hn::Lanes(d), Whole()));
    };
    hn::StoreU(hn::OrderedTruncate2To(bytes, half(first), half(first + hn::Lanes(shorts))), bytes,
               out + first);
  }
#endif
  for_vectors(first, count, [&](size_t i, auto part) HWY_ATTR {
    part.store(hn::TruncateTo(Bytes(), make(i, part)), Bytes(), out + i);
  });
}

void quantize(const float* in, const Rounding<float>& rounding, uint8_t* out, size_t count) {
  const Rounding<float> r =
      rounding;  // A store of bytes could change the original, for all a compiler knows.
  const Vector low = hn::Set(d, r.low);
  const Vector high = hn::Set(d, r.high);
  store_low_bytes(out, count, [&](size_t i, auto part) HWY_ATTR {
    const Vector x = hn::Add(hn::Mul(part.load(d, in + i), hn::Set(d, r.factor)), hn::Set(d, r.before));
    const Vector rounded = hn::Add(hn::Round(x), hn::Set(d, r.after));
    return hn::BitCast(Words(), hn::ConvertTo(Ints(), hn::IfThenZeroElse(hn::IsNaN(rounded),
                                                                         hn::Clamp(rounded, low, high))));
  });
}

void dequantize(const uint8_t* in, bool is_signed, float zero_point, float step, float* out, size_t count) {
  const auto sign = hn::Set(Ints(), is_signed ? 0x80 : 0);
  for_vectors(0, count, [&](size_t i, auto part) HWY_ATTR {
    const auto whole = hn::Sub(hn::Xor(hn::PromoteTo(Ints(), part.load(Bytes(), in + i)), sign), sign);
    part.store(hn::Mul(hn::Sub(hn::ConvertTo(d, whole), hn::Set(d, zero_point)), hn::Set(d, step)), d,
               out + i);
  });
}

void add_levels(LevelTerm first, LevelTerm second, Rounding<float> rounding, uint8_t* out, size_t count) {
  const Vector low = hn::Set(d, math::kRounder + rounding.low - rounding.after);
  const Vector high = hn::Set(d, math::kRounder + rounding.high - rounding.after);
  const auto zero_point = hn::Set(Words(), static_cast<uint32_t>(static_cast<int32_t>(rounding.after)));
  store_low_bytes(out, count, [&](size_t i, auto part) HWY_ATTR {
    // In the low bits of 2^23, a byte is a float already.
    const auto centered = [&](const LevelTerm& term) HWY_ATTR {
      const auto bits = hn::Xor(hn::PromoteTo(Words(), part.load(Bytes(), term.bytes + i)),
                                hn::Set(Words(), 0x4B000000U | term.flip));
      return hn::Sub(hn::BitCast(d, bits), hn::Set(d, 0x1p23F + static_cast<float>(term.zero)));
    };
    const Vector sum = hn::MulAdd(centered(first), hn::Set(d, first.scale),
                                  hn::Mul(centered(second), hn::Set(d, second.scale)));
    const Vector rounded = hn::Clamp(hn::Add(sum, hn::Set(d, math::kRounder)), low, high);
    return hn::Add(hn::BitCast(Words(), rounded), zero_point);
  });
}

const FastRows* rows() {
  static constexpr FastRows kRows{fold<Sum>, fold<SumSquares>, fold<Max>, fold<Min>,  max_bytes, softmax,
                                  scale,     normalize,        quantize,  dequantize, add_levels};
  return &kRows;
}

}  // namespace
}  // namespace wick::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wick::simd {

HWY_EXPORT(rows);
const FastRows* best_rows() { return HWY_DYNAMIC_DISPATCH(rows)(); }

}  // namespace wick::simd
#endif
