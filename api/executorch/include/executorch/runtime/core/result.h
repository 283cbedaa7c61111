#pragma once

#include <optional>
#include <utility>

#include <executorch/runtime/core/error.h>
#include <executorch/runtime/platform/assert.h>

namespace executorch::runtime {

/// A value or an Error. As in ExecuTorch, taking the value of a failure aborts, so check ok() first.
template <class T>
class Result {
 public:
  using value_type = T;  // NOLINT(readability-identifier-naming)

  Result(Error error) : error_(error == Error::Ok ? Error::Internal : error) {}
  Result(const T& value) : value_(value) {}
  Result(T&& value) : value_(std::move(value)) {}

  bool ok() const { return value_.has_value(); }
  Error error() const { return error_; }

  const T& get() const {
    ET_CHECK_MSG(value_.has_value(), "the Result holds error 0x%x", static_cast<unsigned>(error_));
    return *value_;
  }
  T& get() { return const_cast<T&>(std::as_const(*this).get()); }
  T& operator*() & { return get(); }
  const T& operator*() const& { return get(); }
  T&& operator*() && { return std::move(get()); }
  T* operator->() { return &get(); }
  const T* operator->() const { return &get(); }

 private:
  std::optional<T> value_;
  Error error_ = Error::Ok;
};

}  // namespace executorch::runtime

/// The value of a Result, or else returns its Error from the calling function. A message may follow.
#define ET_UNWRAP(...) ET_DETAIL_UNWRAP(__VA_ARGS__, nullptr)
#define ET_DETAIL_UNWRAP(result, ...)                  \
  __extension__({                                      \
    auto et_result = (result);                         \
    ET_DETAIL_PASS_ON(et_result.error(), __VA_ARGS__); \
    std::move(*et_result);                             \
  })
