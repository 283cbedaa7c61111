#pragma once

#include <stdexcept>
#include <utility>

#include <wick/result.h>

namespace wick::test {

/// The value. An error is thrown, which fails the test.
template <class T>
T must(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().message());
  return *std::move(result);
}

}  // namespace wick::test
