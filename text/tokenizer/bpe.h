#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include <wick/text/tokenizer.h>

namespace wick::text {

inline constexpr Token kNoToken = -1;

/// Byte-pair encoding: a word starts as its characters, and neighbours are merged, lowest rank first.
class Bpe {
 public:
  struct Merge {
    Token left;
    Token right;
    Token result;
    uint32_t rank;
  };

  std::unordered_map<std::string, Token> vocabulary;
  std::vector<Merge> merges;  ///< Of two for the same pair, the later one counts.
  Token unknown = kNoToken;
  bool fuse_unknown = false;   ///< Unknown characters in a row make one token.
  bool byte_fallback = false;  ///< An unknown character is spelled in tokens like <0xE2>.
  bool whole_words = false;    ///< A word of the vocabulary is its token, whatever the merges say.

  /// Call it once the members above are set. `special` has a flag for each id. No merge makes one of those.
  void prepare(std::vector<bool> special);

  Token find(const std::string& name) const;
  bool is_special(Token token) const { return special_[static_cast<size_t>(token)]; }
  void encode(const std::string& word, std::vector<Token>& tokens) const;

 private:
  std::vector<Token> characters_of(std::string_view word) const;
  const Merge* merge_of(Token left, Token right) const;

  std::vector<bool> special_;
  std::vector<uint32_t> first_merge_;  // For each left token, as the merges are sorted.
  std::vector<Token> byte_tokens_;
};

}  // namespace wick::text
