// For loading a method only to learn what memory it takes.
#pragma once

#include <cstdint>
#include <vector>

#include <wick/method.h>

#include "api/heap_allocator.h"
#include "api/reserved_memory.h"

namespace wick::cli {

/// Counts as a BufferAllocator does.
class CountingAllocator final : public Allocator {
 public:
  void* allocate(size_t bytes, size_t alignment) override {
    used_ = (used_ + alignment - 1) / alignment * alignment + bytes;
    if (alignment == 1) byte_arrays_ += bytes;
    return heap_.allocate(bytes, alignment);
  }
  uint64_t used() const { return used_; }
  /// The part of used() that is arrays of bytes.
  size_t byte_arrays() const { return byte_arrays_; }

 private:
  HeapAllocator heap_;
  uint64_t used_ = 0;
  size_t byte_arrays_ = 0;
};

/// Arenas that take address space, but no RAM.
class UntouchedArenas {
 public:
  /// Lends them to `config`.
  Status reserve(const MethodInfo& info, MethodConfig& config, Diagnostic& diag);

 private:
  std::vector<ReservedMemory> memory_;
  std::vector<Span<uint8_t>> arenas_;
};

struct Sizing {
  uint64_t scratch_bytes = 0;
  bool has_all_kernels = true;
  bool has_all_delegates = true;
};

/// A load has prepared the calls whose shapes are fixed. This takes the others at their bounds.
Sizing size_calls(const Method& method);

}  // namespace wick::cli
