#include "api/session/shared_state.h"

#include <algorithm>

#include "api/session/saved_state.h"
#include "runtime/file/program_internals.h"
#include "runtime/limit_checks.h"

namespace wick {

Status SharedState::join(const SharedState& other, Diagnostic& diag) {
  const auto are_alike = [](const auto& a, const auto& b) {
    return a.first == b.first && dtype_of(*a.second) == dtype_of(*b.second) &&
           nbytes_of(*a.second) == nbytes_of(*b.second);
  };
  const auto& mine = layout_.buffers;
  const auto& theirs = other.layout_.buffers;
  WICK_CHECK(
      diag,
      layout_.bytes == other.layout_.bytes &&
          std::equal(mine.begin(), mine.end(), theirs.begin(), theirs.end(), are_alike),
      InvalidArgument,
      "the model shares {} buffers in {} bytes, which are not the {} in {} bytes of share_state_with.\n"
      "Give a session of the same file.",
      mine.size(), layout_.bytes, theirs.size(), other.layout_.bytes);
  memory_ = other.memory_;
  return Status::Ok;
}

Status SharedState::lend(MethodInfo method, MethodConfig& config, Diagnostic& diag) {
  if (memory_ == nullptr || method.arena_count() <= kSharedStateArena) return Status::Ok;
  WICK_TRY(start(diag));
  arenas_[kSharedStateArena] = memory_->bytes();
  config.arenas = arenas_;
  config.keeps_shared_state = true;
  return Status::Ok;
}

Status SharedState::start(Diagnostic& diag) {
  if (memory_ == nullptr || !memory_->bytes().empty()) return Status::Ok;
  WICK_CHECK_LIMIT(diag, files_.limits(), arena_bytes, layout_.bytes, "the shared state has {} bytes");
  WICK_TRY_AT(diag, memory_->reserve(layout_.bytes, diag), "the shared state ");
  write_first_values();
  return Status::Ok;
}

Span<uint8_t> SharedState::memory() const {
  if (memory_ == nullptr || memory_->bytes().empty()) return {};
  return memory_->bytes().subspan(0, static_cast<size_t>(layout_.bytes));
}

void SharedState::reset() {
  if (memory().empty()) return;
  clear_sparsely(memory());
  write_first_values();
}

void SharedState::write_first_values() {
  NamedData named_data(files_.program(), files_.data_files());
  for (const auto& [offset, buffer] : layout_.buffers) {
    const Bytes stored = opt::first_value_of(*buffer, files_.program(), named_data);
    std::copy(stored.begin(), stored.end(), memory_->bytes().data() + offset);
  }
}

Bytes SharedState::first_value_at(uint64_t offset) const {
  const auto buffer = layout_.buffers.find(offset);
  if (buffer == layout_.buffers.end()) return {};
  NamedData named_data(files_.program(), files_.data_files());
  return opt::first_value_of(*buffer->second, files_.program(), named_data);
}

}  // namespace wick
