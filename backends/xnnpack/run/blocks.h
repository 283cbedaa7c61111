#pragma once

#include <cstddef>

struct xnn_allocator;

namespace wick::xnn {

/// Memory that is about to be written whole, for std::free(); null if there is none. A large block asks
/// for huge pages, which spare the TLB.
void* allocate_block(size_t alignment, size_t bytes);

/// The C heap, with allocate_block() for the workspace.
const xnn_allocator& block_allocator();

}  // namespace wick::xnn
