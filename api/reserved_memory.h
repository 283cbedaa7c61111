#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

#include <wick/memory.h>
#include <wick/span.h>
#include <wick/status.h>

namespace wick {

size_t page_size();

inline bool overlap(Bytes a, Bytes b) {
  return std::less<>()(a.begin(), b.end()) && std::less<>()(b.begin(), a.end()) && !a.empty() && !b.empty();
}

/// Frees the RAM of the whole pages in `bytes`, whose contents are then lost.
void discard_pages(Bytes bytes);
/// Gives up the RAM of the whole pages in `bytes`, which are mapped from a file and are read anew when
/// needed.
void drop_file_pages(Bytes bytes);

/// Asks the C library to give the system back the free pages of the heap, which it would otherwise keep.
void release_free_heap();

/// Whole pages from mmap, which it unmaps.
class Mapping {
 public:
  Mapping() = default;
  /// Takes what mmap returned. MAP_FAILED gives an empty Mapping.
  Mapping(void* address, size_t bytes);
  Mapping(Mapping&& other) noexcept;
  Mapping& operator=(Mapping&& other) noexcept;
  ~Mapping();

  Span<uint8_t> bytes() const { return bytes_; }
  bool contains(const void* address) const {
    return reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(bytes_.data()) < bytes_.size();
  }

 private:
  Span<uint8_t> bytes_;
};

/// Memory that starts as zeros, and of which a page takes up RAM only once it is written.
class ReservedMemory {
 public:
  /// Makes room for `bytes` and kOverreadBytes more. Growing loses the contents; a failure changes nothing.
  /// Its message reads as the rest of a sentence that starts with what the memory is for.
  Status reserve(uint64_t bytes, Diagnostic& diag);

  /// All of it, which may be more than was asked for.
  Span<uint8_t> bytes() const { return mapping_.bytes(); }

 private:
  Mapping mapping_;
};

/// Scratch that grows to the most that any kernel asks for.
class GrowingScratch final : public Scratch {
 public:
  Span<uint8_t> reserve(size_t bytes) override;
  Bytes bytes() const { return memory_.bytes(); }

 private:
  ReservedMemory memory_;
};

}  // namespace wick
