#include "text/support/failure.h"

#include <cstdio>

#include "text/support/utf8.h"

namespace wick::text {

void fail_with(Status code, std::initializer_list<MessagePart> parts) {
  std::string message;
  for (const MessagePart& part : parts) {
    char digits[32];
    if (part.is_number) (void)std::snprintf(digits, sizeof(digits), "%.12g", part.number);
    message += part.is_number ? digits : part.text;
  }
  throw Failure{Error(code, std::move(message))};
}

std::string shown(std::string_view text) {
  constexpr size_t kMostBytes = 200;
  std::string result = "'";
  while (!text.empty() && result.size() < kMostBytes) {
    const Character first = first_character(text);
    if (first.code < 0x20 || (first.code >= 0x7f && first.code < 0xa0)) {
      for (const char byte : text.substr(0, first.size)) {
        char escape[5];
        (void)std::snprintf(escape, sizeof(escape), "\\x%02x", static_cast<uint8_t>(byte));
        result += escape;
      }
    } else {
      result += text.substr(0, first.size);
    }
    text.remove_prefix(first.size);
  }
  return result + (text.empty() ? "'" : "...'");
}

}  // namespace wick::text
