#pragma once

#include <cstddef>
#include <cstdint>

namespace wick {

/// How a call ended. New codes may be added.
enum class [[nodiscard]] Status : uint8_t{
    Ok,
    InvalidProgram,   ///< A file is damaged, or of another format.
    InvalidArgument,  ///< An input, or a value computed from it, is not one that the model takes.
    NotFound,         ///< No such method, file or external weight.
    Unsupported,      ///< The model needs an operator, backend or feature that this build lacks.
    OutOfMemory,
    LimitExceeded,
    IoError,
    Mismatch,  ///< An output is not the one that a bundled test case expects.
    Cancelled,
};

/// Receives the message of a failed call, cut to fit the buffer that it borrows.
/// Text that came from a model has its control characters escaped.
class Diagnostic {
 public:
  /// Discards messages.
  constexpr Diagnostic() = default;
  Diagnostic(char* buffer, size_t capacity) : buffer_(buffer), capacity_(capacity) { clear(); }
  template <size_t N>
  explicit Diagnostic(char (&buffer)[N]) : Diagnostic(buffer, N) {}

  /// Describes the latest failure. Empty in a build without WICK_MESSAGES.
  const char* message() const { return capacity_ > 0 ? buffer_ : ""; }

  void clear() {
    length_ = 0;
    if (capacity_ > 0) buffer_[0] = '\0';
  }

 private:
  friend class MessageWriter;

  char* buffer_ = nullptr;
  size_t capacity_ = 0;
  size_t length_ = 0;
};

}  // namespace wick
