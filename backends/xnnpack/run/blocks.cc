#include "backends/xnnpack/run/blocks.h"

#include <cstdlib>

#include <xnnpack.h>

#include "runtime/huge_pages.h"

namespace wick::xnn {

void* allocate_block(size_t alignment, size_t bytes) {
  void* block = nullptr;
  if (posix_memalign(&block, alignment, bytes) != 0) return nullptr;
  ask_for_huge_pages(block, bytes);
  return block;
}

const xnn_allocator& block_allocator() {
  static constexpr xnn_allocator kAllocator{
      nullptr,
      [](void* /*context*/, size_t bytes) { return std::malloc(bytes); },
      [](void* /*context*/, void* block, size_t bytes) { return std::realloc(block, bytes); },
      [](void* /*context*/, void* block) { std::free(block); },
      [](void* /*context*/, size_t alignment, size_t bytes) { return allocate_block(alignment, bytes); },
      [](void* /*context*/, void* block) { std::free(block); }};
  return kAllocator;
}

}  // namespace wick::xnn
