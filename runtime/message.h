// How wick's own code reports a failure.
#pragma once

#include <cstdint>
#include <string_view>
#include <type_traits>

#include <wick/dtype.h>
#include <wick/shape.h>
#include <wick/status.h>
#include <wick/view.h>

namespace wick {

/// One value to put in a message. It borrows from the expression that it is part of.
class MessageArg {
 public:
  template <class T, class = std::enable_if_t<std::is_arithmetic_v<T>>>
  MessageArg(T number) {
    if constexpr (std::is_floating_point_v<T>) {
      double_ = number;
      type_ = Type::Double;
    } else {
      bits_ = static_cast<uint64_t>(+number);
      type_ = std::is_same_v<T, bool> ? Type::Bool : std::is_signed_v<T> ? Type::Signed : Type::Unsigned;
    }
  }
  MessageArg(std::string_view text) : text_(text.data()), size_(text.size()), type_(Type::Text) {}
  MessageArg(const char* text) : MessageArg(std::string_view(text)) {}
  MessageArg(const Shape& shape) : shape_(&shape), type_(Type::Shape) {}
  MessageArg(DType dtype) : MessageArg(dtype_name(dtype)) {}
  MessageArg(Kind kind) : MessageArg(kind_name(kind)) {}

 private:
  friend class MessageWriter;
  enum class Type : uint8_t { Signed, Unsigned, Bool, Double, Text, Shape };

  union {
    uint64_t bits_;
    double double_;
    const char* text_;
    const Shape* shape_;
  };
  size_t size_ = 0;
  Type type_;
};

enum class Edit : uint8_t { Replace, Append, Prepend };

/// Writes `format` with each "{}" replaced by the next argument.
[[gnu::cold]] void write_message(Diagnostic& diag, Edit edit, const char* format,
                                 std::initializer_list<MessageArg> args);

template <class... A>
[[gnu::cold, gnu::noinline]] int write_message(Edit edit, Diagnostic& diag, const char* format, A... args) {
  write_message(diag, edit, format, {MessageArg(args)...});
  return 0;
}

inline Diagnostic& diagnostic_of(Diagnostic& diag) { return diag; }

}  // namespace wick

// `where` is a Diagnostic, or a Context, which has one.
#if WICK_MESSAGES
#define WICK_MESSAGE(edit, where, ...) \
  ((void)::wick::write_message(::wick::Edit::edit, diagnostic_of(where), __VA_ARGS__))
#else  // sizeof keeps the arguments type-checked, but emits no string and no call.
#define WICK_MESSAGE(edit, where, ...) \
  ((void)sizeof(::wick::write_message(::wick::Edit::edit, diagnostic_of(where), __VA_ARGS__)))
#endif

/// `return WICK_FAIL(diag, OutOfMemory, "needs {} bytes, but has {}", needed, left);`
/// The first line says what is wrong. The fix, if there is one, is a sentence on a second line.
#define WICK_FAIL(where, code, ...) (WICK_MESSAGE(Replace, where, __VA_ARGS__), ::wick::Status::code)

/// Returns a failure unless the condition holds.
#define WICK_CHECK(where, condition, code, ...)                                        \
  do {                                                                                 \
    if (__builtin_expect(!(condition), 0)) return WICK_FAIL(where, code, __VA_ARGS__); \
  } while (false)

/// Passes a failure on.
#define WICK_TRY(...)                                                                 \
  do {                                                                                \
    const ::wick::Status tried_status = (__VA_ARGS__);                                \
    if (__builtin_expect(tried_status != ::wick::Status::Ok, 0)) return tried_status; \
  } while (false)

/// Passes a failure on, with its place put in front of the message.
#define WICK_TRY_AT(where, call, ...)                              \
  do {                                                             \
    const ::wick::Status tried_status = (call);                    \
    if (__builtin_expect(tried_status != ::wick::Status::Ok, 0)) { \
      WICK_MESSAGE(Prepend, where, __VA_ARGS__);                   \
      return tried_status;                                         \
    }                                                              \
  } while (false)
