// What the C functions share.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>

#include <wick/c_handles.h>
#include <wick/text/tokenizer.h>
#include <wick/wick_text.h>

#include "text/support/failure.h"

namespace wick::text {

extern const c::HandleType kTokenizerType;

/// The body of a C function, which may throw a Failure.
template <class Step>
wick_status c_call(Step step) noexcept {
  return c::guarded([&] { return catching(step); });
}

/// The same with `step(T&)`, for the object of a handle.
template <class T, class Step>
wick_status c_call(const c::HandleType& type, const void* handle, Step step) noexcept {
  return c::with_object<T>(type, handle, [&](T& object) { return catching([&] { step(object); }); });
}

template <class T>
T& needed(T* pointer, const char* name) {
  if (pointer == nullptr) throw Failure{c::null_argument(name)};
  return *pointer;
}

/// Null will do for no elements.
template <class T>
Span<const T> span_of(const T* data, size_t count, const char* name) {
  return {count > 0 ? &needed(data, name) : nullptr, count};
}

inline Bytes bytes_of(const void* data, size_t count, const char* name) {
  return span_of(static_cast<const uint8_t*>(data), count, name);
}

inline std::string_view text_of(const char* text, size_t bytes) {
  return {span_of(text, bytes, "text").data(), bytes};
}

/// The body of a function that makes a handle for the object that `make()` gives.
template <class Handle, class Make>
wick_status make_handle(const c::HandleType& type, Handle** handle, const char* name, Make make) noexcept {
  return c_call([&] {
    needed(handle, name) = nullptr;
    *handle = static_cast<Handle*>(must(c::open_handle(type, new auto(make()))));
  });
}

inline wick_status free_handle(const c::HandleType& type, const void* handle) noexcept {
  return c::guarded([&] { return c::close_handle(type, handle); });
}

Tokenizer tokenizer_of(const wick_tokenizer* handle);

/// Memory for wick_free(), with a copy of `bytes` bytes and then `zeros` zeros. It is never null.
void* copy_for_caller(const void* data, size_t bytes, size_t zeros = 1);

/// Fails unless `given` is the size of a struct that has `known` bytes in this version, or more in a later
/// one.
void check_struct_size(size_t given, size_t known, const char* name);

/// Null gives the defaults. The members that a later version adds must be zeros, which ask for nothing.
template <class Options>
Options options_of(const Options* given, const char* name) {
  if (given == nullptr) return {};
  check_struct_size(given->size, sizeof(Options), name);
  const auto* bytes = reinterpret_cast<const uint8_t*>(given);
  if (std::any_of(bytes + sizeof(Options), bytes + given->size, [](uint8_t byte) { return byte != 0; })) {
    fail(Status::Unsupported, name, " has a member set that this version of wick lacks.\nLink a later one.");
  }
  return *given;
}

}  // namespace wick::text
