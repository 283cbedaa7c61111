#include "api/reserved_memory.h"

#include <sys/mman.h>
#include <unistd.h>

#ifdef __APPLE__
#include <malloc/malloc.h>
#else
#include <malloc.h>
#endif

#include <utility>

#include "runtime/message.h"

namespace wick {
namespace {

Mapping map_zeros(uint64_t bytes) {
  if (bytes > PTRDIFF_MAX) return {};
  const size_t length = (static_cast<size_t>(bytes) + page_size() - 1) / page_size() * page_size();
  Mapping mapping(
      mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0),
      length);
#ifdef MADV_NOHUGEPAGE
  // Small tensors at the offsets of a large plan would each make a whole huge page resident.
  if (!mapping.bytes().empty()) madvise(mapping.bytes().data(), length, MADV_NOHUGEPAGE);
#endif
  return mapping;
}

// Applies to the whole pages in `bytes`. Returns false if the system refuses.
bool advise(Bytes bytes, int advice) {
  const size_t page = page_size();
  const size_t skipped = (page - reinterpret_cast<uintptr_t>(bytes.data()) % page) % page;
  if (bytes.size() < skipped + page) return true;
  return madvise(const_cast<uint8_t*>(bytes.data()) + skipped, (bytes.size() - skipped) / page * page,
                 advice) == 0;
}

}  // namespace

size_t page_size() { return static_cast<size_t>(sysconf(_SC_PAGESIZE)); }

void discard_pages(Bytes bytes) {
#ifdef __APPLE__
  // There MADV_DONTNEED keeps the contents. MADV_FREE_REUSABLE takes the pages out of the app's footprint at
  // once, but can be refused. MADV_FREE lets the system take them when it runs short.
  if (!advise(bytes, MADV_FREE_REUSABLE)) advise(bytes, MADV_FREE);
#else
  advise(bytes, MADV_DONTNEED);
#endif
}

// Apple's systems only make these the first to go. Being clean, they are no part of the app's footprint.
void drop_file_pages(Bytes bytes) { advise(bytes, MADV_DONTNEED); }

// Android's allocator purges by itself within a second.
void release_free_heap() {
#ifdef __GLIBC__
  malloc_trim(0);
#elif defined(__APPLE__)
  malloc_zone_pressure_relief(nullptr, 0);
#endif
}

Mapping::Mapping(void* address, size_t bytes) {
  if (address != MAP_FAILED) bytes_ = {static_cast<uint8_t*>(address), bytes};
}

Mapping::Mapping(Mapping&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}

Mapping& Mapping::operator=(Mapping&& other) noexcept {
  std::swap(bytes_, other.bytes_);
  return *this;
}

Mapping::~Mapping() {
  if (!bytes_.empty()) munmap(bytes_.data(), bytes_.size());
}

Status ReservedMemory::reserve(uint64_t bytes, Diagnostic& diag) {
  const uint64_t needed = bytes > UINT64_MAX - kOverreadBytes ? UINT64_MAX : bytes + kOverreadBytes;
  const uint64_t held = mapping_.bytes().size();
  if (needed <= held) return Status::Ok;
  // Doubling costs only addresses, and saves a sequence that gets longer in each run from fresh pages.
  Mapping larger = needed < 2 * held ? map_zeros(2 * held) : Mapping();
  if (larger.bytes().empty()) larger = map_zeros(needed);
  WICK_CHECK(diag, !larger.bytes().empty(), OutOfMemory,
             "needs {} bytes ({} MiB), which the system would not reserve.\n"
             "Export the model with smaller shapes or bounds, or raise the process's memory limit.",
             bytes, bytes >> 20);
  mapping_ = std::move(larger);
  return Status::Ok;
}

Span<uint8_t> GrowingScratch::reserve(size_t bytes) {
  Diagnostic unheard;  // The caller sees that it got too little, and reports that.
  if (bytes > 0) (void)memory_.reserve(bytes, unheard);
  return memory_.bytes();
}

}  // namespace wick
