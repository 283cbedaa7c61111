// A session's state as plain memory, and the bytes that it is saved as.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include <wick/span.h>
#include <wick/status.h>

#include "schema/session_generated.h"

namespace wick {

/// Where the state of a session's loaded methods lies.
struct StateMemory {
  struct OfMethod {
    std::string_view name;
    std::vector<Span<uint8_t>> buffers;  ///< Without those in `shared`.
  };

  std::vector<OfMethod> methods;
  Span<uint8_t> shared;
};

/// These write only what differs, so the unused part of a long cache still takes no RAM.
void clear_sparsely(Span<uint8_t> memory);
void copy_sparsely(Bytes from, Span<uint8_t> to);

Status save_state(const StateMemory& state, uint64_t model, std::vector<uint8_t>& saved, Diagnostic& diag);

/// `saved` must be aligned to 8 bytes.
Status open_saved_state(Bytes saved, uint64_t model, const fb::SavedSession*& root, Diagnostic& diag);
Status check_fit(const fb::SavedBuffer& saved, Span<uint8_t> memory, Diagnostic& diag);
/// Needs check_fit().
void restore_buffer(const fb::SavedBuffer& saved, Span<uint8_t> memory);

}  // namespace wick
