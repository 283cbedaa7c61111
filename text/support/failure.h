// Inside this library a failure is thrown. The public functions turn it into a Result.
#pragma once

#include <atomic>
#include <initializer_list>
#include <new>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include <wick/result.h>

namespace wick::text {

struct Failure {
  Error error;
};

/// A word or a number of a message.
struct MessagePart {
  MessagePart(std::string_view words) : text(words) {}
  MessagePart(const std::string& words) : text(words) {}
  MessagePart(const char* words) : text(words) {}
  MessagePart(double value) : number(value), is_number(true) {}
  template <class T, class = std::enable_if_t<std::is_integral_v<T>>>
  MessagePart(T value) : MessagePart(static_cast<double>(value)) {}

  std::string_view text;
  double number = 0;
  bool is_number = false;
};

[[noreturn]] void fail_with(Status code, std::initializer_list<MessagePart> parts);

template <class... Parts>
[[noreturn]] void fail(Status code, const Parts&... parts) {
  fail_with(code, {MessagePart(parts)...});
}

/// Text from a file or a user, for a message: in quotes, cut if it is long, and with control characters
/// escaped.
std::string shown(std::string_view text);

inline void must(const Result<void>& result) {
  if (!result) throw Failure{result.error()};
}

template <class T>
T must(Result<T> result) {
  if (!result) throw Failure{result.error()};
  return *std::move(result);
}

/// The body of a public function.
template <class Step>
auto catching(Step step) -> Result<decltype(step())> {
  try {
    if constexpr (std::is_void_v<decltype(step())>) {
      step();
      return {};
    } else {
      return step();
    }
  } catch (Failure& failure) {
    return std::move(failure.error);
  } catch (const std::bad_alloc&) {
    return Error(Status::OutOfMemory, "no memory");
  }
}

/// Refuses a call that overlaps another.
class OneCall {
 public:
  OneCall(std::atomic<bool>& busy, const char* what) : busy_(busy) {
    if (!busy.exchange(true, std::memory_order_acquire)) return;
    fail(Status::InvalidArgument, "the ", what, " is in another call.\nGive each thread a ", what,
         " of its own.");
  }
  OneCall(const OneCall&) = delete;
  OneCall& operator=(const OneCall&) = delete;
  ~OneCall() { busy_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool>& busy_;
};

/// The same as catching(), with `step(*impl)` as the only call of an object that may have been moved from.
template <class Impl, class Step>
auto alone(Impl* impl, const char* what, Step step) {
  return catching([&] {
    if (impl == nullptr) fail(Status::InvalidArgument, "the ", what, " has been moved from");
    const OneCall call(impl->busy, what);
    return step(*impl);
  });
}

}  // namespace wick::text
