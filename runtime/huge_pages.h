// For hosts. The core does not include this.
#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <cstdint>

namespace wick {

/// Only for those that lie wholly inside the block, so that it takes no more RAM.
inline void ask_for_huge_pages([[maybe_unused]] void* block, [[maybe_unused]] size_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr size_t kHugePage = size_t{2} << 20;
  const size_t skipped = (kHugePage - reinterpret_cast<uintptr_t>(block) % kHugePage) % kHugePage;
  if (bytes >= skipped + kHugePage) {
    madvise(static_cast<uint8_t*>(block) + skipped, (bytes - skipped) / kHugePage * kHugePage, MADV_HUGEPAGE);
  }
#endif
}

}  // namespace wick
