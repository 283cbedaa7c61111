#pragma once

#include <cstdint>
#include <memory>

#include "optimizer/ir/graph.h"
#include "optimizer/options.h"

namespace wick::opt {

/// What a pass has at hand besides its graph: the options, the diagnostic, and memory for new weights.
class Workshop {
 public:
  Workshop(const Options& options, Diagnostic& diag) : options_(options), diag_(diag) {}
  /// With other options, and one count of the memory in use.
  Workshop(const Options& options, const Workshop& other)
      : options_(options), diag_(other.diag_), allocated_(other.allocated_) {}

  const Options& options() const { return options_; }
  const Target& target() const { return options_.target; }

  /// Fails if this many more bytes of weights would pass a limit.
  Status check_room(uint64_t bytes);
  /// Uninitialised memory for a new constant. It counts against the limit until its last copy is gone.
  Status allocate(uint64_t bytes, Data& data);
  Status allocate(const TensorType& type, Data& data) { return allocate(type.nbytes(), data); }
  static void* writable(const Data& data) { return const_cast<uint8_t*>(data.blob.bytes.data()); }

  /// Says that a constant's bytes have been read. If nothing else needs them, `is_last_use` frees them.
  void done_reading(Var& constant, bool is_last_use) const;

  /// The nodes and values of payloads that may still be lifted. It is for all methods, as the limit is.
  uint64_t& room_for_lifting() { return room_for_lifting_; }

  friend Diagnostic& diagnostic_of(Workshop& workshop) { return workshop.diag_; }

 private:
  const Options& options_;
  Diagnostic& diag_;
  std::shared_ptr<uint64_t> allocated_ = std::make_shared<uint64_t>(0);
  uint64_t room_for_lifting_ = options_.limits.instructions / 8;  // A node can become several instructions.
};

}  // namespace wick::opt
