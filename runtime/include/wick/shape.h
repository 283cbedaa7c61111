#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>

#include <wick/export.h>
#include <wick/span.h>

namespace wick {

inline constexpr int kMaxRank = 16;

/// The sizes of a tensor, held by value.
///
/// Building one never fails. More than kMaxRank sizes make it invalid, and whatever takes it then
/// reports the error.
class WICK_API Shape {
 public:
  constexpr Shape() = default;
  Shape(std::initializer_list<int64_t> sizes) : Shape(Span<const int64_t>(sizes.begin(), sizes.size())) {}
  explicit Shape(Span<const int64_t> sizes) {
    for (const int64_t size : sizes) push_back(size);
  }
  explicit Shape(Span<const int32_t> sizes) {
    for (const int32_t size : sizes) push_back(size);
  }

  int rank() const { return rank_; }
  int64_t operator[](int dim) const { return sizes_[dim]; }
  int64_t& operator[](int dim) { return sizes_[dim]; }
  const int64_t* begin() const { return sizes_; }
  const int64_t* end() const { return sizes_ + rank_; }

  void push_back(int64_t size) {
    if (rank_ < kMaxRank) {
      sizes_[rank_++] = size;
    } else {
      too_long_ = true;
    }
  }

  /// The number of elements; -1 for too many dimensions, a negative size or an overflowing product.
  int64_t numel() const;

  friend WICK_API bool operator==(const Shape& a, const Shape& b);
  friend bool operator!=(const Shape& a, const Shape& b) { return !(a == b); }

 private:
  int64_t sizes_[kMaxRank] = {};
  int rank_ = 0;
  bool too_long_ = false;
};

}  // namespace wick
