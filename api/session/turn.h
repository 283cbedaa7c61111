#pragma once

#include <atomic>

#include "runtime/message.h"

namespace wick {

/// Holds a session's flag for as long as it lives, unless another Turn has it.
class Turn {
 public:
  explicit Turn(std::atomic<bool>& busy)
      : busy_(busy), granted_(!busy.exchange(true, std::memory_order_acquire)) {}
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() {
    if (granted_) busy_.store(false, std::memory_order_release);
  }

  Status check(Diagnostic& diag) const {
    WICK_CHECK(diag, granted_, InvalidArgument,
               "the session is in another call, and takes one at a time.\n"
               "Guard it with a mutex, or give each thread a session of its own.");
    return Status::Ok;
  }

 private:
  std::atomic<bool>& busy_;
  bool granted_;
};

}  // namespace wick
