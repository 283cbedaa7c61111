// The table of the C API's handles. A handle is a slot's number and generation, and slots are never freed, so
// that one which is stale can be told from one which is not.
#include <atomic>
#include <memory>
#include <mutex>
#include <string>

#include <wick/c_handles.h>

namespace wick::c {
namespace {

constexpr int kIndexBits = sizeof(void*) == 8 ? 20 : 16;
constexpr uint32_t kSlotCount = 1U << kIndexBits;
constexpr uint32_t kChunkSlots = 256;
constexpr auto kLastGeneration = static_cast<uint32_t>(UINTPTR_MAX >> kIndexBits);
constexpr uint32_t kNoSlot = UINT32_MAX;

struct Slot {
  static constexpr uint64_t kOpen = uint64_t{1} << 31;

  /// The generation in the high half, then kOpen, and then the number of Pins.
  std::atomic<uint64_t> word{0};
  const HandleType* type = nullptr;
  void* object = nullptr;
  uint32_t next_free = kNoSlot;
};

// All of it is constant-initialized.
struct Table {
  std::atomic<Slot*> chunks[kSlotCount / kChunkSlots] = {};
  std::mutex mutex;  // For the rest, and each `next_free`.
  uint32_t used = 0;
  uint32_t first_free = kNoSlot;
} table;

uint32_t index_of(const void* handle) { return reinterpret_cast<uintptr_t>(handle) % kSlotCount; }

Slot* slot_at(uint32_t index) {
  Slot* chunk = table.chunks[index / kChunkSlots].load(std::memory_order_acquire);
  return chunk != nullptr ? chunk + index % kChunkSlots : nullptr;
}

// Null unless the handle is open.
Slot* pin(const void* handle) {
  Slot* slot = slot_at(index_of(handle));
  if (slot == nullptr) return nullptr;
  const uint64_t generation = reinterpret_cast<uintptr_t>(handle) >> kIndexBits;
  uint64_t word = slot->word.load(std::memory_order_relaxed);
  do {
    if (word >> 32 != generation || (word & Slot::kOpen) == 0) return nullptr;
  } while (!slot->word.compare_exchange_weak(word, word + 1, std::memory_order_acquire));
  return slot;
}

void unpin(const void* handle) {
  Slot& slot = *slot_at(index_of(handle));
  if (static_cast<uint32_t>(slot.word.fetch_sub(1, std::memory_order_acq_rel)) != 1) return;
  slot.type->destroy(slot.object);
  slot.object = nullptr;
  const std::scoped_lock lock(table.mutex);
  slot.next_free = std::exchange(table.first_free, index_of(handle));
}

uint32_t take_slot() {
  const std::scoped_lock lock(table.mutex);
  if (table.first_free != kNoSlot)
    return std::exchange(table.first_free, slot_at(table.first_free)->next_free);
  if (table.used == kSlotCount) return kNoSlot;
  if (table.used % kChunkSlots == 0) table.chunks[table.used / kChunkSlots] = new Slot[kChunkSlots];
  return table.used++;
}

}  // namespace

Result<void*> open_handle(const HandleType& type, void* object) {
  std::unique_ptr<void, void (*)(void*)> owned(object, type.destroy);
  const uint32_t index = take_slot();
  if (index == kNoSlot) {
    return Error(Status::LimitExceeded, std::to_string(kSlotCount) +
                                            " handles are open, which is the limit.\nFree those not in use.");
  }
  Slot& slot = *slot_at(index);
  slot.type = &type;
  slot.object = owned.release();
  // It is never 0, so no handle is null.
  const uint64_t generation = (slot.word.load(std::memory_order_relaxed) >> 32) % kLastGeneration + 1;
  slot.word.store(generation << 32 | Slot::kOpen, std::memory_order_release);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): It is never followed.
  return reinterpret_cast<void*>(static_cast<uintptr_t>(generation << kIndexBits | index));
}

Result<void> close_handle(const HandleType& type, const void* handle) {
  if (handle == nullptr) return {};
  const Pin pinned(type, handle);
  const bool was_open = pinned.object() != nullptr &&
                        (slot_at(index_of(handle))->word.fetch_and(~Slot::kOpen) & Slot::kOpen) != 0;
  if (!was_open) return pinned.error();
  return {};
}

Pin::Pin(const HandleType& type, const void* handle) : type_(type), handle_(handle) {
  const Slot* slot = pin(handle);
  if (slot == nullptr) return;
  if (slot->type == &type) {
    object_ = slot->object;
  } else {
    unpin(handle);
  }
}

Pin::~Pin() {
  if (object_ != nullptr) unpin(handle_);
}

Error Pin::error() const {
  const std::string what = std::string("the ") + type_.name;
  if (handle_ == nullptr) return {Status::InvalidArgument, what + " is null"};
  return {Status::InvalidArgument, what + " has been freed, or is no " + type_.name};
}

}  // namespace wick::c
