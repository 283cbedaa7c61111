// The inner loops of a float32 matrix product, and of attention.
#include <algorithm>
#include <cmath>

#include "kernels/core/fast_copies.h"
#include "kernels/linear/loops.h"
#include "kernels/simd/convolution.h"
#include "kernels/simd/families.h"
#include "kernels/simd/fused.h"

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
using linear::as_offset;
using linear::Matrix;
using linear::Product;
using Floats = hn::ScalableTag<float>;
using Vector = hn::Vec<Floats>;
constexpr Floats d;  // NOLINT(readability-identifier-naming): Highway's name for a tag.
constexpr size_t kLanes = hn::MaxLanes(d);

// A tile's sums take 12 of AVX2's 16 registers, and 24 of NEON's 32. Every loop over them is unrolled, as an
// index that is not a constant would move them all to memory.
constexpr size_t kTileRows = 6;
constexpr size_t kPanelVectors = kLanes >= 8 ? 2 : 4;
constexpr size_t kPanelWidth = kPanelVectors * kLanes;
static_assert(kPanelWidth <= linear::kMaxPanelWidth);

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

/// Writes the sums of a tile that reaches over an edge of `c`.
HWY_NOINLINE void finish_edge(const Product& p, size_t row, size_t column, const float* sums) {
  const size_t columns = std::min(kPanelWidth, p.n - column);
  const Matrix addend = p.addend;
  for (size_t i = row; i < std::min(row + kTileRows, p.m); ++i, sums += kPanelWidth) {
    float* c = p.c_at<float>(i, column);
    for (size_t j = 0; j < columns; ++j)
      c[j] = sums[j] + (addend.data != nullptr ? *addend.at<float>(i, column + j) : 0);
  }
}

template <size_t kRows, size_t kVectors>
HWY_NOINLINE void multiply_tile(const Product& p, size_t row, size_t column) {
  const size_t rows = p.m - row;
  const float* a[kRows];
  Vector sums[kRows][kVectors];
#pragma GCC unroll 6
  for (size_t i = 0; i < kRows; ++i) {
    a[i] = p.a.at<float>(row + std::min(i, rows - 1), 0);
#pragma GCC unroll 4
    for (size_t j = 0; j < kVectors; ++j) sums[i][j] = hn::Zero(d);
  }

  const float* b = static_cast<const float*>(p.b.data) + column * p.k;
  const float* const end = b + p.k * kPanelWidth;
  const ptrdiff_t step = p.a.column_stride;
#pragma GCC unroll 2
  for (ptrdiff_t term = 0; b != end; b += kPanelWidth, term += step) {
    Vector terms[kVectors];
#pragma GCC unroll 4
    for (size_t j = 0; j < kVectors; ++j) terms[j] = hn::LoadU(d, b + j * kLanes);
#pragma GCC unroll 6
    for (size_t i = 0; i < kRows; ++i) {
      const Vector factor = hn::Set(d, a[i][term]);
#pragma GCC unroll 4
      for (size_t j = 0; j < kVectors; ++j) math::accumulate(sums[i][j], factor, terms[j]);
    }
  }

  const auto for_each_sum = [&](const auto& body) HWY_ATTR __attribute__((always_inline)) {
#pragma GCC unroll 6
    for (size_t i = 0; i < kRows; ++i) {
#pragma GCC unroll 4
      for (size_t j = 0; j < kVectors; ++j) body(sums[i][j], as_offset(i), j * kLanes);
    }
  };
  if (rows < kRows || p.n - column < kVectors * kLanes) {
    float edge[kRows][kPanelWidth];
    for_each_sum([&](Vector sum, ptrdiff_t i, size_t j) HWY_ATTR { hn::StoreU(sum, d, edge[i] + j); });
    return finish_edge(p, row, column, edge[0]);
  }
  if (p.addend.data != nullptr) {
    const float* addend = p.addend.at<float>(row, column);
    const ptrdiff_t stride = p.addend.row_stride;
    if (p.addend.column_stride == 0) {
      for_each_sum([&](Vector& sum, ptrdiff_t i, size_t /*j*/)
                       HWY_ATTR { sum = hn::Add(sum, hn::Set(d, addend[i * stride])); });
    } else {
      for_each_sum([&](Vector& sum, ptrdiff_t i, size_t j)
                       HWY_ATTR { sum = hn::Add(sum, hn::LoadU(d, addend + i * stride + j)); });
    }
  }
  float* c = p.c_at<float>(row, column);
  const ptrdiff_t stride = p.c_stride;
  for_each_sum([&](Vector sum, ptrdiff_t i, size_t j) HWY_ATTR { hn::StoreU(sum, d, c + i * stride + j); });
}

/// Asks for some of the terms of the rows of `a` that come next. They are often weights, which no cache
/// holds, and too short for the CPU to see them coming.
void prefetch_rows(const Product& p, size_t row, size_t first_term, size_t end_term) {
  for (size_t i = row; i < std::min(row + kTileRows, p.m); ++i) {
    for (size_t term = first_term; term < end_term; term += kFloatsPerLine)
      hwy::Prefetch(p.a.at<float>(i, term));
  }
}

template <size_t kRows>
void multiply_rows(const Product& p, size_t row, size_t terms_per_panel) {
  for (size_t column = 0, term = 0; column < p.n; column += kPanelWidth, term += terms_per_panel) {
    if (term < p.k) prefetch_rows(p, row + kTileRows, term, std::min(term + terms_per_panel, p.k));
    if (p.n - column > kPanelWidth / 2) {
      multiply_tile<kRows, kPanelVectors>(p, row, column);
    } else {
      multiply_tile<kRows, kPanelVectors / 2>(p, row, column);
    }
  }
}

void multiply_packed(const Product& p) {
  const size_t terms_per_panel =
      linear::round_up(linear::divide_up(p.k, linear::divide_up(p.n, kPanelWidth)), kFloatsPerLine);
  for (size_t row = 0; row < p.m; row += kTileRows) {
    const size_t left = p.m - row;
    (left > 4 ? multiply_rows<6> : left > 2 ? multiply_rows<4> : multiply_rows<2>)(p, row, terms_per_panel);
  }
}

/// Adds kTerms rows of `b`, scaled, to each row of `c`.
template <size_t kTerms>
void add_scaled_rows(const Product& p, size_t term) {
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
void add_dots(const Product& p, size_t column) {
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

void multiply_thin(const Product& p) {
  constexpr size_t kAtOnce = 8;
  linear::start_from_addend<float>(p);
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
  static constexpr linear::MatmulLoops kLoops{kPanelWidth, 384, 128, pack, multiply_packed, multiply_thin};
  static const FastMatmul all{&kLoops, best_convolution(), softmax_step, best_fused()};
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
