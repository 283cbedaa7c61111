// The inner loops of matrix products, convolutions and attention. The drivers around them are compiled
// once, for every dtype and for both the portable and the vector loops.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "kernels/core/convert.h"
#include "kernels/core/fast_loops.h"
#include "runtime/context.h"

namespace wick::linear {

/// Blocks are sized for the caches of a host, and for the little memory of a microcontroller.
inline constexpr bool kSmallBlocks = sizeof(void*) < 8;

constexpr size_t divide_up(size_t count, size_t unit) { return (count + unit - 1) / unit; }
constexpr size_t round_up(size_t count, size_t unit) { return divide_up(count, unit) * unit; }
constexpr ptrdiff_t as_offset(size_t count) { return static_cast<ptrdiff_t>(count); }

/// The size of the fewest equal blocks of at most `most` that cover `count`, as a multiple of `unit`.
constexpr size_t even_block(size_t count, size_t most, size_t unit = 1) {
  return round_up(count <= most ? count : divide_up(count, divide_up(count, most)), unit);
}

/// Strides are in elements, and may be 0.
struct Matrix {
  DType dtype = DType::Float32;
  const void* data = nullptr;
  ptrdiff_t row_stride = 0;
  ptrdiff_t column_stride = 0;

  ptrdiff_t offset(size_t row, size_t column) const {
    return as_offset(row) * row_stride + as_offset(column) * column_stride;
  }
  template <class T>
  const T* at(size_t row, size_t column) const {
    return static_cast<const T*>(data) + offset(row, column);
  }
  /// The part that starts at this element. A matrix without data stays so.
  Matrix from(size_t row, size_t column) const {
    if (data == nullptr) return *this;
    return {dtype, element_at(data, dtype, offset(row, column)), row_stride, column_stride};
  }
  Matrix transposed() const { return {dtype, data, column_stride, row_stride}; }
};

/// c[m, n] = a[m, k] * b[k, n] + addend[m, n]
struct Product {
  size_t m, n, k;
  Matrix a, b;
  /// Has the compute dtype and a column stride of 0 or 1. It may have no data, or be c itself.
  Matrix addend;
  void* c;
  ptrdiff_t c_stride;  ///< Between rows. The elements of a row are adjacent.

  template <class T>
  T* c_at(size_t row, size_t column) const {
    return static_cast<T*>(c) + as_offset(row) * c_stride + column;
  }
};

/// c = addend
template <class T>
void start_from_addend(const Product& p) {
  for (size_t row = 0; row < p.m; ++row) {
    T* c = p.c_at<T>(row, 0);
    const T* addend = p.addend.data != nullptr ? p.addend.at<T>(row, 0) : nullptr;
    if (addend == nullptr || p.addend.column_stride == 0) {
      std::fill_n(c, p.n, addend != nullptr ? T(*addend) : T());
    } else if (addend != c) {
      std::copy_n(addend, p.n, c);
    }
  }
}

inline constexpr size_t kMaxPanelWidth = kSmallBlocks ? 4 : 32;
/// Up to this many rows of `a` do not repay packing `b`.
inline constexpr size_t kThinRows = 4;

/// All matrices here have the one compute dtype.
///
/// A panel is `panel_width` columns of `b`, row after row. `a` is never packed: its elements are read one
/// at a time, so its strides cost nothing.
struct MatmulLoops {
  size_t panel_width;
  /// The most rows and columns of `b` to pack at once.
  size_t block_depth, block_width;
  /// Fills the last panel up with zeros.
  void (*pack)(const Matrix& b, size_t k, size_t n, void* panels);
  /// `b.data` is the panels.
  void (*multiply_packed)(const Product& product);
  /// For `b` with a column stride of 1, or else with a row stride of 1 and `a` with a column stride of 1.
  void (*multiply_thin)(const Product& product);
};

struct ConvolutionLoops;

/// One step of a softmax over a row that comes in pieces. Adds the mask, if there is one, raises `top` to the
/// largest score, replaces each with exp(score - top), and returns their sum. While `top` is minus infinity
/// they become 0.
using SoftmaxStep = float (*)(float* scores, const float* mask, size_t count, float& top);

}  // namespace wick::linear

namespace wick::fused {
struct FusedLoops;
}  // namespace wick::fused

/// All for float32.
struct wick::FastMatmul {
  const linear::MatmulLoops* matmul;
  const linear::ConvolutionLoops* convolution;
  linear::SoftmaxStep softmax_step;
  const fused::FusedLoops* fused;
};

namespace wick::linear {

/// Null if the portable loops must do.
inline const FastMatmul* fast_matmul(const Context& ctx, DType compute = DType::Float32) {
  return compute == DType::Float32 && ctx.fast_loops() != nullptr ? ctx.fast_loops()->matmul : nullptr;
}

const MatmulLoops& matmul_loops(const Context& ctx, DType compute);

}  // namespace wick::linear
