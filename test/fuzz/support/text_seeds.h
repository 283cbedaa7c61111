// For the fuzzers of wick::text, whose seeds are made from test/fixtures/text.
#pragma once

#include <cstdlib>
#include <fstream>
#include <iterator>
#include <string>
#include <string_view>

#include <wick/result.h>
#include <wick/span.h>

#include "test/fuzz/support/finding.h"
#include "text/support/failure.h"
#include "text/support/utf8.h"

namespace wick::fuzz {

/// Empty if there is no such file.
inline std::string text_fixture(const std::string& name) {
  std::ifstream file("test/fixtures/text/" + name, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

/// Does nothing unless tools/fuzz.py has asked for seeds.
inline void offer_seed(std::string_view contents) {
  static int count = 0;
  const char* folder = std::getenv("WICK_WRITE_SEEDS");  // NOLINT(concurrency-mt-unsafe)
  if (folder != nullptr)
    std::ofstream(folder + ("/seed" + std::to_string(count++)), std::ios::binary) << contents;
}

inline Bytes as_bytes(std::string_view text) {
  return {reinterpret_cast<const uint8_t*>(text.data()), text.size()};
}

inline void require_utf8(std::string_view text) {
  const auto status = text::catching([&] { text::check_text(text, ""); }).error().code();
  require(status != Status::InvalidArgument, "text is UTF-8");
}

/// Gives whether it is a success, having required a message that is safe to show if it is not.
template <class T>
bool succeeded(const Result<T>& result) {
  const std::string& message = result.error().message();
  require_utf8(message);
  require(message.find('\x1b') == std::string::npos, "a message cannot drive the terminal");
  return explained(result.error().code(), message) == Status::Ok;
}

}  // namespace wick::fuzz
