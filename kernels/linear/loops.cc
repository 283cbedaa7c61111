#include "kernels/linear/loops.h"

#include <algorithm>

#include "kernels/linear/arithmetic.h"
#include "kernels/linear/block_size.h"

namespace wick::linear {
namespace {

// A tile of sums fits the registers of a Cortex-M4, or those of SSE2 on a host. Only float32 is worth the
// code of several rows.
constexpr size_t kPanelWidth = kSmallBlocks ? 4 : 8;
template <class T>
constexpr size_t kTileRows = std::is_same_v<T, float> ? 4 : 1;

template <class T>
T addend_at(const Product& p, size_t row, size_t column) {
  return p.addend.data != nullptr ? *p.addend.at<T>(row, column) : T();
}

template <class T>
void pack(const Matrix& b, size_t k, size_t n, void* panels) {
  T* to = static_cast<T*>(panels);
  for (size_t first = 0; first < n; first += kPanelWidth) {
    for (size_t row = 0; row < k; ++row) {
      for (size_t j = first; j < first + kPanelWidth; ++j) *to++ = j < n ? *b.at<T>(row, j) : T();
    }
  }
}

template <class T>
void multiply_tile(const Product& p, size_t row, size_t column) {
  constexpr size_t kRows = kTileRows<T>;
  const size_t rows = std::min(kRows, p.m - row);
  const T* a[kRows];
  for (size_t i = 0; i < kRows; ++i) a[i] = p.a.at<T>(row + std::min(i, rows - 1), 0);
  const T* b = static_cast<const T*>(p.b.data) + column * p.k;

  T sums[kRows][kPanelWidth] = {};
  for (size_t step = 0; step < p.k; ++step, b += kPanelWidth) {
#pragma GCC unroll 4
    for (size_t i = 0; i < kRows; ++i) {
      const T factor = a[i][as_offset(step) * p.a.column_stride];
#pragma GCC unroll 8
      for (size_t j = 0; j < kPanelWidth; ++j) sums[i][j] = multiply_add(factor, b[j], sums[i][j]);
    }
  }
  for (size_t i = 0; i < rows; ++i) {
    for (size_t j = 0; j < std::min(kPanelWidth, p.n - column); ++j)
      *p.c_at<T>(row + i, column + j) = wrapping_add(sums[i][j], addend_at<T>(p, row + i, column + j));
  }
}

template <class T>
void multiply_packed(const Product& p) {
  for (size_t row = 0; row < p.m; row += kTileRows<T>) {
    for (size_t column = 0; column < p.n; column += kPanelWidth) multiply_tile<T>(p, row, column);
  }
}

template <class T>
T dot(const T* a, const T* b, size_t count) {
  T sums[kPanelWidth] = {};
  size_t i = 0;
  for (; i + kPanelWidth <= count; i += kPanelWidth) {
    for (size_t j = 0; j < kPanelWidth; ++j) sums[j] = multiply_add(a[i + j], b[i + j], sums[j]);
  }
  T total{};
  for (; i < count; ++i) total = multiply_add(a[i], b[i], total);
  for (const T sum : sums) total = wrapping_add(total, sum);
  return total;
}

template <class T>
void multiply_thin(const Product& p) {
  start_from_addend<T>(p);
  for (size_t row = 0; row < p.m; ++row) {
    T* c = p.c_at<T>(row, 0);
    if (p.b.column_stride != 1) {
      for (size_t j = 0; j < p.n; ++j)
        c[j] = wrapping_add(c[j], dot(p.a.at<T>(row, 0), p.b.at<T>(0, j), p.k));
      continue;
    }
    for (size_t step = 0; step < p.k; ++step) {
      const T factor = *p.a.at<T>(row, step);
      const T* b = p.b.at<T>(step, 0);
      for (size_t j = 0; j < p.n; ++j) c[j] = multiply_add(factor, b[j], c[j]);
    }
  }
}

template <class T, bool kSmall>
constexpr MatmulLoops kPortable{kPanelWidth, kSmall ? 64 : 256,  kSmall ? 8 : 64,
                                pack<T>,     multiply_packed<T>, multiply_thin<T>};

}  // namespace

const MatmulLoops& matmul_loops(const Context& ctx, DType compute) {
  if (const FastMatmul* fast = fast_matmul(ctx, compute)) return *fast->matmul;
  return *with_compute_type(compute, [&ctx](auto zero) {
    using T = decltype(zero);
    return has_small_blocks(ctx) ? &kPortable<T, true> : &kPortable<T, false>;
  });
}

}  // namespace wick::linear
