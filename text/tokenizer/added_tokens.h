#pragma once

#include <bitset>
#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "text/support/marked.h"
#include "text/tokenizer/bpe.h"
#include "text/tokenizer/regex.h"

namespace wick::text {

/// A token that is looked for in the text as a whole, before the text is split into words.
struct AddedToken {
  Token id = kNoToken;
  bool special = false;
  bool normalized = false;   ///< It is looked for after the normalizer has run.
  bool strips_left = false;  ///< It takes in the spaces on that side.
  bool strips_right = false;
};

class AddedTokenFinder {
 public:
  /// A token, or with kNoToken the text between two.
  struct Part {
    Range range;
    Token token;
  };

  void add(std::string_view pattern, const AddedToken& token);
  /// Takes the leftmost match each time, and of those the longest.
  std::vector<Part> parts_of(const Marked& text) const;

 private:
  const AddedToken* longest_at(const Marked& text, size_t start, size_t& end) const;

  // A trie, whose root is node 0.
  std::unordered_map<uint64_t, uint32_t> child_of_node_and_byte_;
  std::unordered_map<uint32_t, AddedToken> token_of_node_;
  std::bitset<256> first_bytes_;
};

}  // namespace wick::text
