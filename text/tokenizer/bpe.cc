#include "text/tokenizer/bpe.h"

#include <algorithm>
#include <cstdio>
#include <functional>
#include <queue>

#include "text/support/utf8.h"

namespace wick::text {

void Bpe::prepare(std::vector<bool> special) {
  special_ = std::move(special);
  const auto makes_special = [this](const Merge& merge) { return is_special(merge.result); };
  merges.erase(std::remove_if(merges.begin(), merges.end(), makes_special), merges.end());
  std::sort(merges.begin(), merges.end(), [](const Merge& a, const Merge& b) {
    return std::tie(a.left, a.right, b.rank) < std::tie(b.left, b.right, a.rank);
  });
  first_merge_.assign(special_.size() + 1, 0);
  for (const Merge& merge : merges) ++first_merge_[static_cast<size_t>(merge.left) + 1];
  for (size_t i = 1; i < first_merge_.size(); ++i) first_merge_[i] += first_merge_[i - 1];

  for (int byte = 0; byte < 256; ++byte) {
    char name[16];
    (void)std::snprintf(name, sizeof(name), "<0x%02X>", byte);
    byte_tokens_.push_back(byte_fallback ? find(name) : kNoToken);
  }
}

Token Bpe::find(const std::string& name) const {
  const auto found = vocabulary.find(name);
  return found == vocabulary.end() ? kNoToken : found->second;
}

const Bpe::Merge* Bpe::merge_of(Token left, Token right) const {
  const Merge* end = merges.data() + first_merge_[static_cast<size_t>(left) + 1];
  const Merge* found = std::lower_bound(merges.data() + first_merge_[static_cast<size_t>(left)], end, right,
                                        [](const Merge& merge, Token token) { return merge.right < token; });
  return found != end && found->right == right ? found : nullptr;
}

std::vector<Token> Bpe::characters_of(std::string_view word) const {
  const auto byte_token = [this](char byte) { return byte_tokens_[static_cast<uint8_t>(byte)]; };
  std::vector<Token> tokens;
  bool after_unknown = false;
  while (!word.empty()) {
    const std::string character(word.substr(0, first_character(word).size));
    word.remove_prefix(character.size());
    const Token token = find(character);
    const bool is_unknown =
        token == kNoToken && std::any_of(character.begin(), character.end(),
                                         [&](char byte) { return byte_token(byte) == kNoToken; });
    if (token != kNoToken) {
      tokens.push_back(token);
    } else if (!is_unknown) {
      for (const char byte : character) tokens.push_back(byte_token(byte));
    } else if (unknown != kNoToken && !(fuse_unknown && after_unknown)) {
      tokens.push_back(unknown);
    }
    after_unknown = is_unknown;
  }
  return tokens;
}

// A heap of the possible merges keeps this O(n log n), as a SentencePiece "word" is a whole text.
void Bpe::encode(const std::string& word, std::vector<Token>& tokens) const {
  if (const Token whole = whole_words ? find(word) : kNoToken; whole != kNoToken && !is_special(whole)) {
    tokens.push_back(whole);
    return;
  }

  std::vector<Token> symbols =
      characters_of(word);  // One that is merged into its left neighbour is kNoToken.
  const auto count = static_cast<uint32_t>(symbols.size());
  std::vector<uint32_t> next(count);
  std::vector<uint32_t> previous(count);
  std::priority_queue<uint64_t, std::vector<uint64_t>, std::greater<>> ranks_and_places;
  const auto merge_at = [&](uint32_t at) {
    const bool is_pair = at < count && symbols[at] != kNoToken && next[at] < count;
    return is_pair ? merge_of(symbols[at], symbols[next[at]]) : nullptr;
  };
  const auto offer = [&](uint32_t at) {
    if (const Merge* merge = merge_at(at)) ranks_and_places.push(uint64_t{merge->rank} << 32 | at);
  };
  for (uint32_t at = 0; at < count; ++at) {
    next[at] = at + 1;
    previous[at] = at == 0 ? count : at - 1;
    offer(at);
  }

  while (!ranks_and_places.empty()) {
    const uint64_t best = ranks_and_places.top();
    ranks_and_places.pop();
    const auto at = static_cast<uint32_t>(best);
    const Merge* merge = merge_at(at);
    if (merge == nullptr || merge->rank != best >> 32) continue;  // One of the two has changed since.
    symbols[at] = merge->result;
    symbols[next[at]] = kNoToken;
    next[at] = next[next[at]];
    if (next[at] < count) previous[next[at]] = at;
    offer(previous[at]);
    offer(at);
  }
  for (uint32_t at = 0; at < count; at = next[at]) tokens.push_back(symbols[at]);
}

}  // namespace wick::text
