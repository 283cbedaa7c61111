#include "optimizer/workshop.h"

#include <cstring>
#include <new>

#include "runtime/huge_pages.h"
#include "runtime/limit_checks.h"

namespace wick::opt {

Status Workshop::check_room(uint64_t bytes) {
  const uint64_t total = saturating_add(*allocated_, bytes);
  WICK_CHECK(*this, options_.memory_limit == 0 || total <= options_.memory_limit, LimitExceeded,
             "optimizing needs at least {} bytes for rewritten weights, but the memory limit is {}.\n"
             "Raise the limit, or run the model as it is.",
             total, options_.memory_limit);
  WICK_CHECK_LIMIT(*this, options_.limits, optimizer_bytes, total,
                   "optimizing needs at least {} bytes for rewritten weights");
  return Status::Ok;
}

Status Workshop::allocate(uint64_t bytes, Data& data) {
  WICK_TRY(check_room(bytes));
  static constexpr std::align_val_t kCacheLine{64};
  void* memory = bytes < SIZE_MAX / 2
                     ? ::operator new(static_cast<size_t>(bytes) + kOverreadBytes, kCacheLine, std::nothrow)
                     : nullptr;
  WICK_CHECK(*this, memory != nullptr, OutOfMemory, "there is no memory for {} bytes of rewritten weights",
             bytes);
  ask_for_huge_pages(memory, static_cast<size_t>(bytes));
  std::memset(static_cast<uint8_t*>(memory) + bytes, 0, kOverreadBytes);
  *allocated_ += bytes;
  const auto release = [allocated = allocated_, bytes](void* block) {
    *allocated -= bytes;
    ::operator delete(block, kCacheLine);
  };
  data = {{{static_cast<const uint8_t*>(memory), static_cast<size_t>(bytes)}, true},
          {},
          std::shared_ptr<void>(memory, release)};
  return Status::Ok;
}

void Workshop::done_reading(Var& constant, bool is_last_use) const {
  if (constant.data.owner == nullptr && options_.on_weights_read)
    options_.on_weights_read(constant.data.blob.bytes);
  if (constant.data.owner != nullptr && is_last_use) constant.data = {};
}

}  // namespace wick::opt
