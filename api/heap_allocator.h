#pragma once

#include <wick/memory.h>

namespace wick {

/// An Allocator that takes blocks from the heap as it needs them, and frees them all at its end.
class HeapAllocator final : public Allocator {
 public:
  HeapAllocator() = default;
  HeapAllocator(const HeapAllocator&) = delete;
  HeapAllocator& operator=(const HeapAllocator&) = delete;
  ~HeapAllocator();

  void* allocate(size_t bytes, size_t alignment) override;

 private:
  struct alignas(kAlignment) Block {
    Block* previous;
  };

  Span<uint8_t> add_block(size_t bytes);

  Block* last_ = nullptr;
  BufferAllocator shared_block_{{}};
};

}  // namespace wick
