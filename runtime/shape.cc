#include <wick/shape.h>

#include <algorithm>

namespace wick {

int64_t Shape::numel() const {
  if (too_long_) return -1;
  // Zeros count as ones, so that no stride of a valid shape overflows, even if the shape is empty.
  uint64_t product = 1;
  bool empty = false;
  for (const int64_t size : *this) {
    if (size < 0 ||
        __builtin_mul_overflow(product, std::max<uint64_t>(static_cast<uint64_t>(size), 1), &product))
      return -1;
    empty |= size == 0;
  }
  if (product > INT64_MAX) return -1;
  return empty ? 0 : static_cast<int64_t>(product);
}

bool operator==(const Shape& a, const Shape& b) {
  return a.too_long_ == b.too_long_ && std::equal(a.begin(), a.end(), b.begin(), b.end());
}

}  // namespace wick
