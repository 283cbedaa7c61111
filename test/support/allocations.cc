#include "test/support/allocations.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/types.h>
#include <unwind.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <new>

// WRAPPER(f) takes the calls of f in all that is linked into the program, and REAL(f) is the C library's.
#ifdef __APPLE__
// Apple's linker has no --wrap. But there a definition in the program has just that reach, as each shared
// library stays bound to the library that it was linked against.
#define WRAPPER(name) name
#define REAL(name) reinterpret_cast<decltype(&::name)>(dlsym(RTLD_NEXT, #name))
#else
#define WRAPPER(name) __wrap_##name
#define REAL(name) __real_##name
// NOLINTBEGIN: the linker's --wrap option fixes these names.
extern "C" {
void* __real_malloc(size_t);
void* __real_calloc(size_t, size_t);
void* __real_realloc(void*, size_t);
int __real_posix_memalign(void**, size_t, size_t);
void* __real_mmap(void*, size_t, int, int, int, off_t);
int __real_munmap(void*, size_t);
}
// NOLINTEND
#endif

namespace wick::test {
namespace {

std::atomic<size_t> total_count;
std::atomic<size_t> total_bytes;
std::atomic<size_t> held;
std::atomic<int64_t> news_before_failure{-1};
std::atomic<size_t> aligned_limit{SIZE_MAX};

std::vector<uint64_t>* stacks;

bool is_to_fail() {
  if (stacks != nullptr && stacks->size() < stacks->capacity()) {
    const auto add_frame = [](_Unwind_Context* frame, void* hash) {
      *static_cast<uint64_t*>(hash) = (*static_cast<uint64_t*>(hash) ^ _Unwind_GetIP(frame)) * 0x100000001b3;
      return _URC_NO_REASON;
    };
    _Unwind_Backtrace(add_frame, &stacks->emplace_back());
  }
  return news_before_failure-- == 0;
}

void record(size_t bytes) {
  ++total_count;
  total_bytes += bytes;
}

void* allocate(size_t bytes, std::align_val_t alignment) noexcept {
  if (is_to_fail()) return nullptr;
  void* memory = nullptr;
  const size_t boundary = std::max(static_cast<size_t>(alignment), alignof(std::max_align_t));
  record(bytes);
  if (REAL(posix_memalign)(&memory, boundary, std::max<size_t>(bytes, 1)) != 0) return nullptr;
  ++held;
  return memory;
}

void release(void* memory) noexcept {
  if (memory != nullptr) --held;
  std::free(memory);
}

}  // namespace

Allocations allocations() { return {total_count, total_bytes, held}; }

bool fail_new_after(int64_t successes) { return news_before_failure.exchange(successes) >= 0; }

void record_stacks(std::vector<uint64_t>* hashes) { stacks = hashes; }

void limit_aligned_blocks(size_t bytes) { aligned_limit = bytes; }

// NOLINTBEGIN: the C library and the linker fix these names.
extern "C" {
void* WRAPPER(malloc)(size_t bytes) { return record(bytes), REAL(malloc)(bytes); }
void* WRAPPER(calloc)(size_t count, size_t bytes) {
  return record(count * bytes), REAL(calloc)(count, bytes);
}
void* WRAPPER(realloc)(void* old, size_t bytes) { return record(bytes), REAL(realloc)(old, bytes); }
void* WRAPPER(mmap)(void* at, size_t bytes, int access, int flags, int file, off_t offset) {
  record(0);
  if (is_to_fail()) return errno = ENOMEM, MAP_FAILED;
  void* mapping = REAL(mmap)(at, bytes, access, flags, file, offset);
  if (mapping != MAP_FAILED && (flags & MAP_FIXED) == 0) ++held;
  return mapping;
}
void* WRAPPER(mmap64)(void* at, size_t bytes, int access, int flags, int file, int64_t offset) {
  return WRAPPER(mmap)(at, bytes, access, flags, file, static_cast<off_t>(offset));
}
int WRAPPER(munmap)(void* at, size_t bytes) { return --held, REAL(munmap)(at, bytes); }
int WRAPPER(posix_memalign)(void** memory, size_t alignment, size_t bytes) {
  if (bytes > aligned_limit) return ENOMEM;
  return record(bytes), REAL(posix_memalign)(memory, alignment, bytes);
}
}
// NOLINTEND

}  // namespace wick::test

// These are replaced, as the wrappers do not reach the calls inside the C++ library.
void* operator new(size_t bytes, std::align_val_t alignment, const std::nothrow_t&) noexcept {
  return wick::test::allocate(bytes, alignment);
}
void* operator new(size_t bytes, const std::nothrow_t&) noexcept { return wick::test::allocate(bytes, {}); }
void* operator new(size_t bytes, std::align_val_t alignment) {
  if (void* memory = wick::test::allocate(bytes, alignment)) return memory;
  throw std::bad_alloc();
}
void* operator new(size_t bytes) { return operator new (bytes, std::align_val_t{1}); }

void operator delete(void* memory) noexcept { wick::test::release(memory); }
void operator delete(void* memory, size_t) noexcept { wick::test::release(memory); }
void operator delete(void* memory, std::align_val_t) noexcept { wick::test::release(memory); }
void operator delete(void* memory, size_t, std::align_val_t) noexcept { wick::test::release(memory); }
void operator delete(void* memory, const std::nothrow_t&) noexcept { wick::test::release(memory); }
void operator delete(void* memory, std::align_val_t, const std::nothrow_t&) noexcept {
  wick::test::release(memory);
}
