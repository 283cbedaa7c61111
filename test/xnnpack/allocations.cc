#include "test/xnnpack/allocations.h"

#include <cerrno>
#include <cstdint>

namespace wick::xnn::test {
namespace {

thread_local Allocations so_far;
thread_local size_t aligned_limit = SIZE_MAX;

size_t count(size_t bytes) {
  ++so_far.count;
  so_far.bytes += bytes;
  return bytes;
}

}  // namespace

Allocations allocations() { return so_far; }

AlignedLimit::AlignedLimit(size_t bytes) { aligned_limit = bytes; }
AlignedLimit::~AlignedLimit() { aligned_limit = SIZE_MAX; }

// NOLINTBEGIN: the linker's --wrap option fixes these names.
extern "C" {
void* __real_malloc(size_t);
void* __real_realloc(void*, size_t);
int __real_posix_memalign(void**, size_t, size_t);
void* __real__Znwm(size_t);

void* __wrap_malloc(size_t bytes) { return __real_malloc(count(bytes)); }
void* __wrap_realloc(void* old, size_t bytes) { return __real_realloc(old, count(bytes)); }
int __wrap_posix_memalign(void** memory, size_t alignment, size_t bytes) {
  return bytes > aligned_limit ? ENOMEM : __real_posix_memalign(memory, alignment, count(bytes));
}
void* __wrap__Znwm(size_t bytes) { return __real__Znwm(count(bytes)); }
}
// NOLINTEND

}  // namespace wick::xnn::test
