#pragma once

#include <algorithm>
#include <cstddef>

#include <executorch/runtime/core/span.h>
#include <executorch/runtime/platform/assert.h>

namespace executorch::runtime {

template <class T>
class ArrayRef : public Span<const T> {
 public:
  using Span<const T>::Span;

  const T& at(size_t index) const {
    ET_CHECK_MSG(index < this->size(), "index %zu of %zu", index, this->size());
    return (*this)[index];
  }
  const T& front() const { return at(0); }
  const T& back() const { return at(this->size() - 1); }
  bool equals(ArrayRef other) const {
    return std::equal(this->begin(), this->end(), other.begin(), other.end());
  }
  friend bool operator==(ArrayRef a, ArrayRef b) { return a.equals(b); }
  friend bool operator!=(ArrayRef a, ArrayRef b) { return !a.equals(b); }
};

}  // namespace executorch::runtime
