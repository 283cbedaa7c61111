#include "text/support/utf8.h"

#include <utf8proc.h>

#include "text/support/failure.h"

namespace wick::text {
namespace {

bool continues(char byte) { return (static_cast<uint8_t>(byte) & 0xc0) == 0x80; }

// How many bytes at the start of `bytes`, which is no whole character, could be the start of one.
size_t unfinished_size(std::string_view bytes) {
  const auto lead = static_cast<uint8_t>(bytes[0]);
  if (lead < 0xc2 || lead > 0xf4) return 0;
  if (bytes.size() == 1) return 1;
  const char completed[] = {bytes[0], bytes[1], '\x80', '\x80'};
  if (first_character({completed, sizeof(completed)}).code < 0) return 1;
  return bytes.size() > 2 && continues(bytes[2]) ? 3 : 2;
}

}  // namespace

Character first_character(std::string_view text) {
  utf8proc_int32_t code = 0;
  const auto size = utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()),
                                     static_cast<utf8proc_ssize_t>(text.size()), &code);
  return size > 0 ? Character{code, static_cast<size_t>(size)} : Character{-1, 1};
}

Character last_character(std::string_view text) {
  size_t start = text.size() - 1;
  while (start > 0 && text.size() - start < 4 && continues(text[start])) --start;
  const Character last = first_character(text.substr(start));
  return start + last.size == text.size() ? last : Character{-1, 1};
}

void append_character(int32_t code, std::string& text) {
  uint8_t bytes[4];
  const auto size = static_cast<size_t>(utf8proc_encode_char(code, bytes));
  text.append(reinterpret_cast<const char*>(bytes), size);
}

bool is_space(int32_t code) {
  const utf8proc_category_t category = utf8proc_category(code);
  return (code >= '\t' && code <= '\r') || code == 0x85 ||
         (category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP);
}

void check_text(std::string_view text, std::string_view what) {
  if (text.size() > kMaxTextBytes) {
    fail(Status::LimitExceeded, what, " has ", text.size(), " bytes, and the limit is ", kMaxTextBytes,
         ".\nSplit it into parts.");
  }
  for (size_t at = 0; at < text.size();) {
    const Character next = first_character(text.substr(at));
    if (next.code < 0) {
      fail(Status::InvalidArgument, what, " is not UTF-8 at byte ", at, ": ", shown(text.substr(at, 8)),
           ".\nConvert it to UTF-8.");
    }
    at += next.size;
  }
}

void move_characters(std::string& bytes, bool is_end, std::string& text) {
  std::string_view rest = bytes;
  while (!rest.empty()) {
    const Character next = first_character(rest);
    if (next.code >= 0) {
      text += rest.substr(0, next.size);
      rest.remove_prefix(next.size);
      continue;
    }
    const size_t unfinished = unfinished_size(rest);
    if (unfinished == rest.size() && !is_end) break;
    append_character(0xfffd, text);
    rest.remove_prefix(unfinished > 0 ? unfinished : 1);
  }
  bytes.erase(0, bytes.size() - rest.size());
}

}  // namespace wick::text
