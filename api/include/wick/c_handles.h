// For a library that adds to the C API, as wick::text does: handles that are checked, and errors.
#pragma once

#include <cstdint>
#include <new>
#include <utility>

#include <wick/export.h>
#include <wick/model.h>
#include <wick/wick.h>

namespace wick::c {

/// One constant for each type of handle. Its address tells the types apart.
struct HandleType {
  const char* name;  ///< As in C, such as "wick_model".
  void (*destroy)(void* object);
};

template <class T>
void destroy(void* object) {
  delete static_cast<T*>(object);
}

/// A handle is a number that is looked up, so a stale one is never followed. This takes `object`, also if it
/// fails.
WICK_API Result<void*> open_handle(const HandleType& type, void* object);
/// The object is destroyed as soon as no Pin has it. Null is ignored.
WICK_API Result<void> close_handle(const HandleType& type, const void* handle);

/// Keeps the object of a handle alive during a call. It takes no lock.
class WICK_API Pin {
 public:
  Pin(const HandleType& type, const void* handle);
  Pin(const Pin&) = delete;
  Pin& operator=(const Pin&) = delete;
  ~Pin();

  /// Null if the handle is null, stale or of another type. error() then says which.
  void* object() const { return object_; }
  Error error() const;

 private:
  const HandleType& type_;
  const void* handle_;
  void* object_ = nullptr;
};

/// Leaves the message for wick_error_message(), and returns the code.
WICK_API wick_status report(const Error& error) noexcept;

/// The body of a C function: calls `Result<void> step()`, and lets no exception out.
template <class Step>
wick_status guarded(Step step) noexcept {
  const auto call = [&]() -> wick_status {
    const Result<void> result = step();
    return result ? WICK_OK : report(result.error());
  };
#ifdef __cpp_exceptions
  try {
    return call();
  } catch (const std::bad_alloc&) {
    return report({Status::OutOfMemory, "no memory"});
  }
#else
  return call();
#endif
}

/// The same with `Result<void> step(T&)`, for the object of a handle.
template <class T, class Step>
wick_status with_object(const HandleType& type, const void* handle, Step step) noexcept {
  return guarded([&]() -> Result<void> {
    const Pin pin(type, handle);
    if (pin.object() == nullptr) return pin.error();
    return step(*static_cast<T*>(pin.object()));
  });
}

/// The error for an argument that must not be null.
WICK_API Error null_argument(const char* name);

WICK_API Result<Model> model_of(const wick_model* model);

}  // namespace wick::c
