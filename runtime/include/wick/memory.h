#pragma once

#include <cstddef>
#include <cstdint>

#include <wick/export.h>
#include <wick/span.h>

namespace wick {

/// Model files, arenas and scratch must start at a multiple of this.
inline constexpr size_t kAlignment = 16;

/// Some backends read this far past a tensor. They copy an input that has no such room after it.
inline constexpr size_t kOverreadBytes = 16;

/// Gives out memory that is never returned piece by piece.
class WICK_API Allocator {
 public:
  /// Null if there is no room. `alignment` is a power of two, at most kAlignment.
  virtual void* allocate(size_t bytes, size_t alignment) = 0;

 protected:
  ~Allocator() = default;
};

/// Memory that one call of a kernel may use as it likes.
class WICK_API Scratch {
 public:
  /// At least `bytes` bytes if that can be had, and fewer if not. What an earlier call returned may
  /// move and lose its contents, but the size never shrinks.
  virtual Span<uint8_t> reserve(size_t bytes) = 0;

 protected:
  ~Scratch() = default;
};

/// An Allocator over a buffer that it borrows.
class WICK_API BufferAllocator final : public Allocator {
 public:
  explicit constexpr BufferAllocator(Span<uint8_t> buffer) : buffer_(buffer) {}
  void* allocate(size_t bytes, size_t alignment) override;
  size_t used() const { return used_; }

 private:
  Span<uint8_t> buffer_;
  size_t used_ = 0;
};

/// Scratch of a fixed size, in a buffer that it borrows.
class WICK_API BufferScratch final : public Scratch {
 public:
  explicit constexpr BufferScratch(Span<uint8_t> buffer) : buffer_(buffer) {}
  Span<uint8_t> reserve(size_t /*bytes*/) override { return buffer_; }

 private:
  Span<uint8_t> buffer_;
};

}  // namespace wick
