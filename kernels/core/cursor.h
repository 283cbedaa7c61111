#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/dim_order.h"
#include "runtime/tensor.h"

namespace wick {

/// The strides with which `tensor` reads as `shape`, which it must broadcast to.
Strides broadcast_strides(const Tensor& tensor, const Shape& shape);

/// Walks a strided array of at least one element, run by run. A run is as many elements as lie one
/// fixed step apart, so dimensions that follow one another in memory cost nothing.
class Cursor {
 public:
  Cursor() = default;
  /// Visits the dimensions in `order`, the last one fastest, from the element at position `start`.
  Cursor(const Shape& shape, const Strides& strides, const uint8_t* order = kCOrder, size_t start = 0);

  /// In elements.
  ptrdiff_t offset() const { return offset_; }
  ptrdiff_t step() const { return dims_[0].stride; }
  size_t run_length() const { return dims_[0].size; }
  size_t left_in_run() const { return dims_[0].size - dims_[0].index; }

  /// Whether the two visit the same offsets in the same order.
  bool walks_like(const Cursor& other) const;

  /// By at most left_in_run(). After the last element it starts again.
  void advance(size_t count) {
    for (Dim* dim = dims_; dim < dims_ + rank_; ++dim, count = 1) {
      dim->index += count;
      offset_ += static_cast<ptrdiff_t>(count) * dim->stride;
      if (dim->index < dim->size) return;
      dim->index = 0;
      offset_ -= static_cast<ptrdiff_t>(dim->size) * dim->stride;
    }
  }

 private:
  struct Dim {
    size_t size;
    ptrdiff_t stride;
    size_t index;
  };

  Dim dims_[kMaxRank];  // Innermost first.
  int rank_;
  ptrdiff_t offset_;
};

}  // namespace wick
