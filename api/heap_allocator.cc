#include "api/heap_allocator.h"

#include <new>
#include <utility>

namespace wick {
namespace {

constexpr size_t kSharedBlockBytes = 16384;
constexpr std::align_val_t kBlockAlignment{kAlignment};

}  // namespace

HeapAllocator::~HeapAllocator() {
  while (last_ != nullptr) ::operator delete(std::exchange(last_, last_->previous), kBlockAlignment);
}

void* HeapAllocator::allocate(size_t bytes, size_t alignment) {
  if (bytes > kSharedBlockBytes / 4) return add_block(bytes).data();
  if (void* memory = shared_block_.allocate(bytes, alignment)) return memory;
  shared_block_ = BufferAllocator(add_block(kSharedBlockBytes));
  return shared_block_.allocate(bytes, alignment);
}

Span<uint8_t> HeapAllocator::add_block(size_t bytes) {
  if (bytes > PTRDIFF_MAX - sizeof(Block)) return {};
  void* memory = ::operator new(sizeof(Block) + bytes, kBlockAlignment, std::nothrow);
  if (memory == nullptr) return {};
  last_ = new (memory) Block{last_};
  return {reinterpret_cast<uint8_t*>(last_ + 1), bytes};
}

}  // namespace wick
