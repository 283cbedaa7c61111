#pragma once

#include <optional>
#include <string>
#include <utility>

#include <wick/status.h>

namespace wick {

/// Why a call failed.
class Error {
 public:
  Error() = default;
  Error(Status code, std::string message) : message_(std::move(message)), code_(code) {}

  Status code() const { return code_; }
  /// The first line says what was wrong. The fix, if there is one, is on a second line.
  const std::string& message() const { return message_; }

 private:
  std::string message_;
  Status code_ = Status::Ok;
};

/// A value, or the Error that prevented it. As with std::optional, check it before using `*` or `->`.
template <class T>
class [[nodiscard]] Result {
 public:
  Result(T value) : value_(std::move(value)) {}
  Result(Error error) : error_(std::move(error)) {}

  bool ok() const { return value_.has_value(); }
  explicit operator bool() const { return ok(); }
  /// After a success it has Status::Ok and no message.
  const Error& error() const { return error_; }

  // NOLINTBEGIN(bugprone-unchecked-optional-access): the caller checks.
  T& operator*() & { return *value_; }
  const T& operator*() const& { return *value_; }
  T operator*() && { return std::move(*value_); }
  T* operator->() { return &*value_; }
  const T* operator->() const { return &*value_; }
  // NOLINTEND(bugprone-unchecked-optional-access)

 private:
  std::optional<T> value_;
  Error error_;
};

/// Success, or an Error.
template <>
class [[nodiscard]] Result<void> {
 public:
  Result() = default;
  Result(Error error) : error_(std::move(error)) {}

  bool ok() const { return error_.code() == Status::Ok; }
  explicit operator bool() const { return ok(); }
  const Error& error() const { return error_; }

 private:
  Error error_;
};

}  // namespace wick
