// Products whose second operand is not a constant, and so is packed block by block or not at all.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "kernels/core/convert.h"
#include "kernels/dot/kernel.h"

namespace wick::dot {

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
struct MatrixProduct {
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
void start_from_addend(const MatrixProduct& p) {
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

/// What such a product needs beside a row of the kernel table. All matrices have the one compute dtype.
struct MatmulLoops {
  const Kernel* kernel;
  size_t panel_width;
  /// The most rows and columns of `b` to pack at once.
  size_t block_depth, block_width;
  /// Fills the last panel up with zeros.
  void (*pack)(const Matrix& b, size_t k, size_t n, void* panels);
  void (*start_from_addend)(const MatrixProduct& product);
  /// For `b` with a column stride of 1, or else with a row stride of 1 and `a` with a column stride of 1.
  void (*multiply_thin)(const MatrixProduct& product);
};

inline constexpr size_t kDeepestBlock = kSmallBlocks ? 64 : 384;

const MatmulLoops& matmul_loops(const Context& ctx, DType compute);

}  // namespace wick::dot
