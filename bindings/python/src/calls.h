// Calling wick from Python: errors, text, the GIL and forks.
#pragma once

#include <nanobind/nanobind.h>
#include <unistd.h>

#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include <wick/result.h>
#include <wick/span.h>

namespace wick::python {

namespace nb = nanobind;

/// Raises the exception that wick._errors has for the code. A pending Ctrl-C is raised in its place.
[[noreturn]] void fail(const Error& error);

inline void take(const Result<void>& result) {
  if (!result) fail(result.error());
}
template <class T>
T take(Result<T> result) {
  if (!result) fail(result.error());
  return *std::move(result);
}

/// A model's names need not be UTF-8. Other bytes become lone surrogates, as they do in file names.
nb::str str_of(std::string_view text);
inline std::string_view view_of(const nb::bytes& text) { return {text.c_str(), text.size()}; }
inline Bytes bytes_of(const nb::bytes& data) {
  return {static_cast<const uint8_t*>(data.data()), data.size()};
}
inline nb::bytes copy_to_bytes(Bytes data) { return nb::bytes(data.data(), data.size()); }

/// Wraps a call of Python's C API that may wait for the GIL. Before 3.14, an interpreter that is exiting ends
/// a daemon thread there by unwinding its stack, which would abort the process. The thread waits for the end
/// instead, as it does in later versions.
template <class Call>
auto park_at_exit(Call call) {
  try {
    return call();
  } catch (...) {
    for (;;) pause();
  }
}

/// Lets other threads run Python while it lives.
class ReleasedGil {
 public:
  ReleasedGil() : state_(PyEval_SaveThread()) {}
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;
  ~ReleasedGil() {
    park_at_exit([&] { PyEval_RestoreThread(state_); });
  }

 private:
  PyThreadState* state_;
};

template <class Call>
auto without_gil(Call call) {
  const ReleasedGil released;
  return call();
}

/// Owns an object that has threads. A forked child has none of those, and would wait for them for ever if it
/// destroyed the object, so it does not.
template <class T>
class WithThreads {
 public:
  explicit WithThreads(T object) : object_(std::make_unique<T>(std::move(object))) {}
  WithThreads(WithThreads&&) noexcept = default;
  ~WithThreads() {
    if (getpid() != process_) (void)object_.release();
  }

  T& operator*() const { return *object_; }
  T* operator->() const { return object_.get(); }

 private:
  std::unique_ptr<T> object_;
  pid_t process_ = getpid();
};

}  // namespace wick::python
