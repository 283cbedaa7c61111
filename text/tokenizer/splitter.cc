#include "text/tokenizer/splitter.h"

#include <array>

#include "text/support/utf8.h"

namespace wick::text {
namespace {

// A printable byte of Latin-1 stands for itself. The other 68 take the characters from U+0100 on.
struct ByteAlphabet {
  std::array<int16_t, 256> character_of{};
  std::array<int16_t, 256 + 68> byte_of{};

  constexpr ByteAlphabet() {
    for (int16_t& byte : byte_of) byte = -1;
    size_t spare = 256;
    for (size_t byte = 0; byte < 256; ++byte) {
      const bool is_printable = (byte > 0x20 && byte < 0x7f) || (byte > 0xa0 && byte != 0xad);
      const size_t character = is_printable ? byte : spare++;
      character_of[byte] = static_cast<int16_t>(character);
      byte_of[character] = static_cast<int16_t>(byte);
    }
  }
};
constexpr ByteAlphabet kAlphabet;

struct Words {
  std::vector<std::string> list;
  bool is_first;  // Nothing came before list[0].
};

void cut(const Split& split, std::string_view text, Words& words) {
  using Behavior = Split::Behavior;
  bool is_open = false;  // The last word is of this text.
  bool after_match = false;
  const auto add = [&](size_t start, size_t end, bool is_match) {
    const bool joins = (split.behavior == Behavior::MergedWithPrevious && is_match && !after_match) ||
                       (split.behavior == Behavior::MergedWithNext && !is_match && after_match) ||
                       (split.behavior == Behavior::Contiguous && is_match == after_match);
    after_match = is_match;
    if (split.behavior == Behavior::Removed && is_match) {
      if (words.list.empty() && end > start) words.is_first = false;
      return;
    }
    if (!is_open || !joins) is_open = false;
    if (start == end) return;
    if (!is_open) words.list.emplace_back();
    words.list.back() += text.substr(start, end - start);
    is_open = true;
  };

  size_t done = 0;
  for (const Range match : split.pattern.find_all(text)) {
    if (done < match.start) add(done, match.start, split.invert);
    add(match.start, match.end, !split.invert);
    done = match.end;
  }
  if (done < text.size()) add(done, text.size(), split.invert);
}

std::string with_marks(const MarkSpaces& step, std::string_view text, bool is_first) {
  std::string result;
  for (const char& byte : text)
    result += byte == ' ' ? std::string_view(step.mark) : std::string_view(&byte, 1);
  const bool prepends =
      step.prepend == MarkSpaces::Prepend::Always || (step.prepend == MarkSpaces::Prepend::First && is_first);
  return prepends && !starts_with(result, step.mark) ? step.mark + result : result;
}

std::string spelled(std::string_view text) {
  std::string result;
  for (const char byte : text) append_character(kAlphabet.character_of[static_cast<uint8_t>(byte)], result);
  return result;
}

}  // namespace

std::vector<std::string> words_of(const std::vector<Splitter>& steps, std::string_view text, bool is_first) {
  Words words{{std::string(text)}, is_first};
  for (const Splitter& step : steps) {
    Words result{{}, words.is_first};
    for (const std::string& word : words.list) {
      if (const auto* split = std::get_if<Split>(&step)) {
        cut(*split, word, result);
      } else if (const auto* spaces = std::get_if<MarkSpaces>(&step)) {
        result.list.push_back(with_marks(*spaces, word, words.is_first && result.list.empty()));
      } else {
        result.list.push_back(spelled(word));
      }
    }
    words = std::move(result);
  }
  return std::move(words.list);
}

std::optional<std::string> bytes_spelled_by(std::string_view name) {
  std::string bytes;
  while (!name.empty()) {
    const Character next = first_character(name);
    const auto code = static_cast<size_t>(next.code);
    if (code >= kAlphabet.byte_of.size() || kAlphabet.byte_of[code] < 0) return std::nullopt;
    bytes += static_cast<char>(kAlphabet.byte_of[code]);
    name.remove_prefix(next.size);
  }
  return bytes;
}

}  // namespace wick::text
