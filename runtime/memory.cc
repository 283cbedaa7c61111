#include <wick/memory.h>

namespace wick {

void* BufferAllocator::allocate(size_t bytes, size_t alignment) {
  const size_t padding = (0 - reinterpret_cast<uintptr_t>(buffer_.data() + used_)) & (alignment - 1);
  const size_t left = buffer_.size() - used_;
  if (padding > left || bytes > left - padding) return nullptr;
  uint8_t* start = buffer_.data() + used_ + padding;
  used_ += padding + bytes;
  return start;
}

}  // namespace wick
