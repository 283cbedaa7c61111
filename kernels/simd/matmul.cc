// Packs the second operand of a float32 product, and has the loops for a few rows and for attention.
#include <algorithm>
#include <cmath>

#include "kernels/core/fast_copies.h"
#include "kernels/core/fast_matmul.h"
#include "kernels/dot/matrix.h"
#include "kernels/dot/vector/rows.h"
#include "kernels/simd/convolution.h"
#include "kernels/simd/families.h"
#include "kernels/simd/layer_loops.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/matmul.cc"
#include <hwy/foreach_target.h>  // Must come before highway.h.

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include "kernels/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wick::simd::HWY_NAMESPACE {
namespace {

#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128

const FastMatmul* matmul() { return nullptr; }

#else

namespace hn = hwy::HWY_NAMESPACE;
using dot::Matrix;
using dot::MatrixProduct;
using Floats = hn::ScalableTag<float>;
using Vector = hn::Vec<Floats>;
constexpr Floats d;  // NOLINT(readability-identifier-naming): Highway's name for a tag.
constexpr size_t kLanes = hn::MaxLanes(d);

constexpr size_t kPanelWidth = dot::kPanel;
static_assert(kPanelWidth <= dot::kMaxPanelWidth);
constexpr size_t kBlockWidth = 128;

constexpr size_t kFloatsPerLine = 16;

void pack_rows(const Matrix& b, size_t k, size_t n, float* panels) {
  // A few rows at a time, so that both sides move through whole cache lines in order.
  constexpr size_t kRowsAtOnce = 4;
  constexpr size_t kRowsAhead = 8;
  for (size_t top = 0; top < k; top += kRowsAtOnce) {
    const size_t rows = std::min(kRowsAtOnce, k - top);
    const ptrdiff_t stride = b.row_stride;
    for (size_t first = 0; first < n; first += kPanelWidth) {
      const float* from = b.at<float>(top, first);
      float* to = panels + first * k + top * kPanelWidth;
      const size_t columns = n - first;
      for (size_t row = 0; row < rows; ++row, to += kPanelWidth) {
        const float* line = from + as_offset(row) * stride;
        if (top + row + kRowsAhead < k) hwy::Prefetch(line + as_offset(kRowsAhead) * stride);
#pragma GCC unroll 4
        for (size_t j = 0; j < kPanelWidth; j += kLanes) {
          if (HWY_LIKELY(columns >= kPanelWidth)) {
            hn::StoreU(hn::LoadU(d, line + j), d, to + j);
          } else {
            hn::StoreU(j < columns ? hn::LoadN(d, line + j, columns - j) : hn::Zero(d), d, to + j);
          }
        }
      }
    }
  }
}

void pack(const Matrix& b, size_t k, size_t n, void* panels) {
  if (b.column_stride == 1) return pack_rows(b, k, n, static_cast<float*>(panels));
  constexpr ptrdiff_t kBytes = sizeof(float);
  const FastCopies::Transpose transpose = best_copies()->transpose[2];
  for (size_t first = 0; first < n; first += kPanelWidth) {
    float* to = static_cast<float*>(panels) + first * k;
    const size_t columns = std::min(kPanelWidth, n - first);
    if (columns < kPanelWidth) std::fill_n(to, k * kPanelWidth, 0.0F);
    const Plane plane{reinterpret_cast<const uint8_t*>(b.at<float>(0, first)),
                      reinterpret_cast<uint8_t*>(to),
                      as_offset(k),
                      as_offset(columns),
                      kBytes,
                      b.column_stride * kBytes,
                      as_offset(kPanelWidth) * kBytes,
                      kBytes};
    if (b.row_stride == 1 && transpose(plane)) continue;
    for (size_t j = 0; j < columns; ++j) {
      for (size_t row = 0; row < k; ++row) to[row * kPanelWidth + j] = *b.at<float>(row, first + j);
    }
  }
}

/// c = addend
void start_from_addend(const MatrixProduct& p) {
  if (p.addend.data == nullptr || p.addend.column_stride != 0) return dot::start_from_addend<float>(p);
  for (size_t row = 0; row < p.m; ++row) {
    const Vector addend = hn::Set(d, *p.addend.at<float>(row, 0));
    float* c = p.c_at<float>(row, 0);
    size_t j = 0;
    for (; j + kLanes <= p.n; j += kLanes) hn::StoreU(addend, d, c + j);
    hn::StoreN(addend, d, c + j, p.n - j);
  }
}

/// Adds kTerms rows of `b`, scaled, to each row of `c`.
template <size_t kTerms>
void add_scaled_rows(const MatrixProduct& p, size_t term) {
  const size_t n = p.n;
  const float* b = p.b.at<float>(term, 0);
  const ptrdiff_t stride = p.b.row_stride;
  for (size_t row = 0; row < p.m; ++row) {
    Vector factors[kTerms];
#pragma GCC unroll 8
    for (size_t i = 0; i < kTerms; ++i) factors[i] = hn::Set(d, *p.a.at<float>(row, term + i));
    const auto sum_of = [&](const auto& load) HWY_ATTR {
      Vector sum = hn::Mul(factors[0], load(b));
#pragma GCC unroll 8
      for (size_t i = 1; i < kTerms; ++i) sum = hn::MulAdd(factors[i], load(b + as_offset(i) * stride), sum);
      return sum;
    };
    float* c = p.c_at<float>(row, 0);
    size_t j = 0;
    for (; j + kLanes <= n; j += kLanes) {
      const Vector sum = sum_of([j](const float* line) HWY_ATTR { return hn::LoadU(d, line + j); });
      hn::StoreU(hn::Add(sum, hn::LoadU(d, c + j)), d, c + j);
    }
    if (j == n) continue;
    const Vector sum = sum_of([j, n](const float* line) HWY_ATTR { return hn::LoadN(d, line + j, n - j); });
    hn::StoreN(hn::Add(sum, hn::LoadN(d, c + j, n - j)), d, c + j, n - j);
  }
}

/// Adds to `c` the dot products of each row of `a` with kColumns columns of `b`.
template <size_t kColumns>
void add_dots(const MatrixProduct& p, size_t column) {
  const size_t k = p.k;
  const float* b = p.b.at<float>(0, column);
  const ptrdiff_t stride = p.b.column_stride;
  for (size_t row = 0; row < p.m; ++row) {
    const float* a = p.a.at<float>(row, 0);
    Vector sums[kColumns];
#pragma GCC unroll 8
    for (size_t j = 0; j < kColumns; ++j) sums[j] = hn::Zero(d);
    const auto take_in = [&](const auto& load) HWY_ATTR {
      const Vector factors = load(a);
#pragma GCC unroll 8
      for (size_t j = 0; j < kColumns; ++j)
        sums[j] = hn::MulAdd(factors, load(b + as_offset(j) * stride), sums[j]);
    };
    size_t i = 0;
    for (; i + kLanes <= k; i += kLanes)
      take_in([i](const float* line) HWY_ATTR { return hn::LoadU(d, line + i); });
    if (i < k) take_in([i, k](const float* line) HWY_ATTR { return hn::LoadN(d, line + i, k - i); });
    float* c = p.c_at<float>(row, column);
    constexpr hn::CappedTag<float, kColumns> kFew;
    constexpr size_t kAtOnce = hn::MaxLanes(kFew);
#pragma GCC unroll 2
    for (size_t j = 0; j < kColumns; j += kAtOnce) {
      const auto dots = hn::ResizeBitCast(kFew, math::sum_each<kAtOnce>(d, sums + j));
      hn::StoreU(hn::Add(dots, hn::LoadU(kFew, c + j)), kFew, c + j);
    }
  }
}

/// Asks for the lines of `b` that come two turns after `first`, if they are too short for the CPU to see them
/// coming, as those of a KV cache are.
void prefetch_short_lines(const float* first, ptrdiff_t stride, size_t lines, size_t length) {
  constexpr size_t kLongest = 128;
  for (size_t line = 2 * lines; line < 3 * lines && length <= kLongest; ++line) {
    for (size_t i = 0; i < length; i += kFloatsPerLine)
      math::prefetch(reinterpret_cast<uintptr_t>(first) +
                     (line * static_cast<size_t>(stride) + i) * sizeof(float));
  }
}

void multiply_thin(const MatrixProduct& p) {
  constexpr size_t kAtOnce = 8;
  start_from_addend(p);
  size_t i = 0;
  if (p.b.column_stride == 1) {
    for (; i + kAtOnce <= p.k; i += kAtOnce) {
      prefetch_short_lines(p.b.at<float>(i, 0), p.b.row_stride, kAtOnce, p.n);
      add_scaled_rows<kAtOnce>(p, i);
    }
    for (; i < p.k; ++i) add_scaled_rows<1>(p, i);
  } else {
    for (; i + kAtOnce <= p.n; i += kAtOnce) {
      prefetch_short_lines(p.b.at<float>(0, i), p.b.column_stride, kAtOnce, p.k);
      add_dots<kAtOnce>(p, i);
    }
    for (; i < p.n; ++i) add_dots<1>(p, i);
  }
}

// A mask may stand for masked_fill, which hides a NaN too.
HWY_INLINE Vector masked(Vector score, Vector mask) {
  return hn::IfThenElse(hn::Eq(mask, hn::Set(d, -INFINITY)), mask, hn::Add(score, mask));
}

float softmax_step(float* scores, const float* mask, size_t count, float& top) {
  const size_t bulk = count - count % kLanes;
  Vector last = hn::LoadNOr(hn::Set(d, -INFINITY), d, scores + bulk, count - bulk);
  if (mask != nullptr) last = masked(last, hn::LoadN(d, mask + bulk, count - bulk));
  Vector largest = hn::Max(last, hn::Set(d, top));
  for (size_t i = 0; i < bulk; i += kLanes) {
    Vector score = hn::LoadU(d, scores + i);
    if (mask != nullptr) hn::StoreU(score = masked(score, hn::LoadU(d, mask + i)), d, scores + i);
    largest = hn::Max(largest, score);
  }
  top = hn::ReduceMax(d, largest);

  const Vector shift = hn::Set(d, top == -INFINITY ? 0 : top);
  Vector sum = hn::Zero(d);
  if (bulk < count) {
    sum = math::exp_of_negative(d, hn::Sub(last, shift));
    hn::StoreN(sum, d, scores + bulk, count - bulk);
  }
#pragma GCC unroll 2
  for (size_t i = 0; i < bulk; i += kLanes) {
    const Vector power = math::exp_of_negative(d, hn::Sub(hn::LoadU(d, scores + i), shift));
    hn::StoreU(power, d, scores + i);
    sum = hn::Add(sum, power);
  }
  return hn::ReduceSum(d, sum);
}

const FastMatmul* matmul() {
  static constexpr dot::MatmulLoops kLoops{&kFloat32, kPanelWidth,       dot::kDeepestBlock, kBlockWidth,
                                           pack,      start_from_addend, multiply_thin};
  static const FastMatmul all{&kLoops, best_convolution(), softmax_step, best_layer_loops()};
  return &all;
}

#endif

}  // namespace
}  // namespace wick::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wick::simd {

HWY_EXPORT(matmul);
const FastMatmul* best_matmul() { return HWY_DYNAMIC_DISPATCH(matmul)(); }

}  // namespace wick::simd
#endif
