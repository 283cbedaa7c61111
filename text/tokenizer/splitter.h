// What tokenizer.json calls pre-tokenizers: the steps that cut a text into words, across which nothing
// merges.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "text/tokenizer/regex.h"

namespace wick::text {

/// Cuts at the matches of a pattern.
struct Split {
  /// What becomes of a match.
  enum class Behavior : uint8_t { Isolated, Removed, MergedWithPrevious, MergedWithNext, Contiguous };

  Regex pattern;
  Behavior behavior = Behavior::Isolated;
  bool invert = false;  ///< The text between the matches counts as the matches.
};

/// Writes each space as `mark`, and puts one before a word that lacks it.
struct MarkSpaces {
  enum class Prepend : uint8_t { Never, First, Always };

  std::string mark;
  Prepend prepend = Prepend::Never;
};

/// Writes each byte as a printable character, as GPT-2 does.
struct SpellBytes {};

using Splitter = std::variant<Split, MarkSpaces, SpellBytes>;

/// `is_first` says that nothing comes before `text`.
std::vector<std::string> words_of(const std::vector<Splitter>& steps, std::string_view text, bool is_first);

/// The reverse of SpellBytes. It gives nothing for a name with other characters.
std::optional<std::string> bytes_spelled_by(std::string_view name);

}  // namespace wick::text
