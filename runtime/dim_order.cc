#include "runtime/dim_order.h"

#include <algorithm>
#include <cstring>

namespace wick {
namespace {

template <size_t kBytes>
void gather(const uint8_t* from, size_t step, uint8_t* to, size_t count) {
  for (size_t i = 0; i < count; ++i) std::memcpy(to + i * kBytes, from + i * step, kBytes);
}

void gather(size_t element_bytes, const uint8_t* from, size_t step, uint8_t* to, size_t count) {
  if (element_bytes == 4) return gather<4>(from, step, to, count);
  if (element_bytes == 1) return gather<1>(from, step, to, count);
  for (size_t i = 0; i < count; ++i) std::memcpy(to + i * element_bytes, from + i * step, element_bytes);
}

}  // namespace

bool is_permutation(Span<const uint8_t> dim_order) {
  if (dim_order.size() > kMaxRank) return false;
  uint32_t seen = 0;
  for (const uint8_t dim : dim_order) seen |= dim < dim_order.size() ? 1U << dim : 0;
  return seen == (1U << dim_order.size()) - 1;
}

Strides dense_strides(const Shape& shape, const uint8_t* dim_order) {
  Strides strides{};
  size_t stride = 1;
  for (int i = shape.rank() - 1; i >= 0; --i) {
    strides[dim_order[i]] = static_cast<ptrdiff_t>(stride);
    stride *= static_cast<size_t>(std::max<int64_t>(shape[dim_order[i]], 1));
  }
  return strides;
}

bool same_layout(const Shape& shape, const uint8_t* a, const uint8_t* b) {
  for (const int64_t size : shape) {
    if (size == 0) return true;
  }
  for (int i = 0; i < shape.rank(); ++i) {
    if (shape[a[i]] == 1) continue;
    while (shape[*b] == 1) ++b;
    if (a[i] != *b++) return false;
  }
  return true;
}

void copy_reordered(const Shape& shape, size_t element_bytes, const void* from, const uint8_t* from_order,
                    void* to, const uint8_t* to_order) {
  const auto numel = static_cast<size_t>(shape.numel());
  if (numel == 0) return;
  if (same_layout(shape, from_order, to_order)) {
    if (to != from) std::memmove(to, from, numel * element_bytes);
    return;
  }
  const Strides strides = dense_strides(shape, from_order);
  const int last = shape.rank() - 1;
  const auto row_length = static_cast<size_t>(shape[to_order[last]]);
  const size_t step = static_cast<size_t>(strides[to_order[last]]) * element_bytes;
  for (size_t row = 0; row < numel / row_length; ++row) {
    size_t offset = 0;
    size_t rest = row;
    for (int i = last - 1; i >= 0; --i) {
      const auto size = static_cast<size_t>(shape[to_order[i]]);
      offset += rest % size * static_cast<size_t>(strides[to_order[i]]);
      rest /= size;
    }
    gather(element_bytes, static_cast<const uint8_t*>(from) + offset * element_bytes, step,
           static_cast<uint8_t*>(to) + row * row_length * element_bytes, row_length);
  }
}

}  // namespace wick
