#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace wick::text {

/// The most that is encoded at once, or that a message may have.
inline constexpr size_t kMaxTextBytes = size_t{16} << 20;

struct Character {
  int32_t code;  ///< Negative for a byte that begins no character.
  size_t size;
};

/// `text` must not be empty.
Character first_character(std::string_view text);
Character last_character(std::string_view text);
void append_character(int32_t code, std::string& text);

/// Unicode's White_Space.
bool is_space(int32_t code);

/// Fails unless `text` is UTF-8 of at most kMaxTextBytes. `what` is like "the message".
void check_text(std::string_view text, std::string_view what);

/// Moves the whole characters of `bytes` to `text`, with U+FFFD for bytes that make none. The start of a last
/// character stays in `bytes`, unless this is the end.
void move_characters(std::string& bytes, bool is_end, std::string& text);

inline bool starts_with(std::string_view text, std::string_view start) {
  return text.substr(0, start.size()) == start;
}

inline bool ends_with(std::string_view text, std::string_view end) {
  return text.size() >= end.size() && text.substr(text.size() - end.size()) == end;
}

}  // namespace wick::text
