// The portable rows for every type but the quantized ones, and the loops that go with them.
#include <algorithm>

#include "kernels/core/fast_matmul.h"
#include "kernels/core/half.h"
#include "kernels/dot/arithmetic.h"
#include "kernels/dot/matrix.h"

namespace wick::dot {
namespace {

// A tile of sums fits the registers of a Cortex-M4, or those of SSE2 on a host. Only float32 is worth the
// code of several rows.
constexpr size_t kPanelWidth = kSmallBlocks ? 4 : 8;
template <class T>
constexpr size_t kTileRows = std::is_same_v<T, float> ? 4 : 1;

template <class T>
void pack(const Matrix& b, size_t k, size_t n, void* panels) {
  T* to = static_cast<T*>(panels);
  for (size_t first = 0; first < n; first += kPanelWidth) {
    for (size_t row = 0; row < k; ++row) {
      for (size_t j = first; j < first + kPanelWidth; ++j) *to++ = j < n ? *b.at<T>(row, j) : T();
    }
  }
}

template <class T, class Stored>
T widened(Stored weight) {
  if constexpr (std::is_same_v<T, Stored>) {
    return weight;
  } else {
    return weight.to_float();
  }
}

template <class T>
void finish_row(const Product& p, const T* sums, size_t column, uint8_t* row) {
  const Epilogue& e = p.epilogue;
  T* c = reinterpret_cast<T*>(row) + column;
  const T* addend =
      e.addend != nullptr ? reinterpret_cast<const T*>(e.addend + (row - p.c.data)) + column : nullptr;
  for (size_t j = 0; j < std::min(kPanelWidth, p.columns - column); ++j) {
    T sum = sums[j];
    if (e.bias != nullptr) sum = wrapping_add(sum, static_cast<const T*>(e.bias)[column + j]);
    if (addend != nullptr) sum = wrapping_add(sum, addend[j]);
    if constexpr (std::is_same_v<T, float>) sum = e.activation.clamp(sum);
    c[j] = sum;
  }
}

template <class T, class Stored>
void multiply_tile(const Product& p, size_t line, size_t row, size_t column) {
  constexpr size_t kRows = kTileRows<T>;
  const size_t rows = std::min(kRows, p.rows - row);
  const uint8_t* panel = p.weights + line * p.weights_line_stride + column / p.panel_width * p.panel_stride;
  const Stored* weights = reinterpret_cast<const Stored*>(panel) + column % p.panel_width;

  T sums[kRows][kPanelWidth] = {};
  for (const size_t segment : p.segments) {
    const T* a[kRows];
    for (size_t i = 0; i < kRows; ++i)
      a[i] = reinterpret_cast<const T*>(p.a.at(line, row + std::min(i, rows - 1)) + segment);
    for (size_t term = 0; term < p.depth; ++term, weights += p.panel_width) {
#pragma GCC unroll 4
      for (size_t i = 0; i < kRows; ++i) {
#pragma GCC unroll 8
        for (size_t j = 0; j < kPanelWidth; ++j)
          sums[i][j] = multiply_add(a[i][term], widened<T>(weights[j]), sums[i][j]);
      }
    }
  }
  for (size_t i = 0; i < rows; ++i) finish_row(p, sums[i], column, p.c.at(line, row + i));
}

template <class T, class Stored = T>
void multiply(const Kernel& /*kernel*/, const Product& p) {
  for (size_t line = 0; line < p.lines; ++line) {
    for (size_t row = 0; row < p.rows; row += kTileRows<T>) {
      for (size_t column = 0; column < p.columns; column += kPanelWidth)
        multiply_tile<T, Stored>(p, line, row, column);
    }
    if constexpr (std::is_same_v<T, float>)
      p.epilogue.apply_curve(reinterpret_cast<T*>(p.c.at(line, 0)), p.rows, p.c.stride / sizeof(T), 0,
                             p.columns);
  }
}

template <class T, class Stored = T>
constexpr Kernel row_for(Element element) {
  return {"portable", element, Isa::Any, {kTileRows<T>, kPanel, 1}, multiply<T, Stored>};
}

template <class T>
T inner_product(const T* a, const T* b, size_t count) {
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
void multiply_thin(const MatrixProduct& p) {
  start_from_addend<T>(p);
  for (size_t row = 0; row < p.m; ++row) {
    T* c = p.c_at<T>(row, 0);
    if (p.b.column_stride != 1) {
      for (size_t j = 0; j < p.n; ++j)
        c[j] = wrapping_add(c[j], inner_product(p.a.at<T>(row, 0), p.b.at<T>(0, j), p.k));
      continue;
    }
    for (size_t step = 0; step < p.k; ++step) {
      const T factor = *p.a.at<T>(row, step);
      const T* b = p.b.at<T>(step, 0);
      for (size_t j = 0; j < p.n; ++j) c[j] = multiply_add(factor, b[j], c[j]);
    }
  }
}

template <class T>
constexpr Kernel kWideRow = row_for<T>(std::is_same_v<T, double>      ? Element::Float64
                                       : std::is_same_v<T, Complex64> ? Element::Complex64
                                       : std::is_same_v<T, int64_t>   ? Element::Int64
                                                                      : Element::Complex128);
template <class T>
constexpr const Kernel* kRow = &kWideRow<T>;
template <>
constexpr const Kernel* kRow<float> = &portable::kFloat32;

template <class T, bool kSmall>
constexpr MatmulLoops kPortable{kRow<T>, kPanelWidth,          kSmall ? 64 : 256, kSmall ? 8 : 64,
                                pack<T>, start_from_addend<T>, multiply_thin<T>};

}  // namespace

constexpr Kernel portable::kFloat32 = row_for<float>(Element::Float32);
constexpr Kernel portable::kFloat16 = row_for<float, Half>(Element::Float16);
constexpr Kernel portable::kBFloat16 = row_for<float, BFloat16>(Element::BFloat16);

const MatmulLoops& matmul_loops(const Context& ctx, DType compute) {
  if (const FastMatmul* fast = fast_matmul(ctx, compute)) return *fast->matmul;
  return *with_compute_type(compute, [&ctx](auto zero) {
    using T = decltype(zero);
    return has_small_blocks(ctx) ? &kPortable<T, true> : &kPortable<T, false>;
  });
}

}  // namespace wick::dot
