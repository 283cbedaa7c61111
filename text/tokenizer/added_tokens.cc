#include "text/tokenizer/added_tokens.h"

#include "text/support/utf8.h"

namespace wick::text {
namespace {

uint64_t edge(uint32_t node, char byte) { return uint64_t{node} << 8 | static_cast<uint8_t>(byte); }

}  // namespace

void AddedTokenFinder::add(std::string_view pattern, const AddedToken& token) {
  if (pattern.empty()) return;
  first_bytes_.set(static_cast<uint8_t>(pattern[0]));
  uint32_t node = 0;
  for (const char byte : pattern) {
    const auto unused = static_cast<uint32_t>(child_of_node_and_byte_.size() + 1);
    node = child_of_node_and_byte_.emplace(edge(node, byte), unused).first->second;
  }
  token_of_node_[node] = token;
}

const AddedToken* AddedTokenFinder::longest_at(const Marked& text, size_t start, size_t& end) const {
  if (!first_bytes_[static_cast<uint8_t>(text.text()[start])]) return nullptr;
  const AddedToken* longest = nullptr;
  uint32_t node = 0;
  for (size_t at = start; at < text.size(); ++at) {
    const auto child = child_of_node_and_byte_.find(edge(node, text.text()[at]));
    if (child == child_of_node_and_byte_.end()) break;
    node = child->second;
    const auto token = token_of_node_.find(node);
    if (token == token_of_node_.end()) continue;
    if (token->second.special && text.has_foreign(start, at + 1 - start)) continue;
    longest = &token->second;
    end = at + 1;
  }
  return longest;
}

std::vector<AddedTokenFinder::Part> AddedTokenFinder::parts_of(const Marked& text) const {
  std::vector<Part> parts;
  size_t done = 0;
  for (size_t at = 0; at < text.size();) {
    size_t end = 0;
    const AddedToken* token = longest_at(text, at, end);
    if (token == nullptr) {
      ++at;
      continue;
    }
    std::string_view before = text.text().substr(done, at - done);
    while (token->strips_left && !before.empty() && is_space(last_character(before).code)) {
      before.remove_suffix(last_character(before).size);
    }
    std::string_view after = text.text().substr(end);
    while (token->strips_right && !after.empty() && is_space(first_character(after).code)) {
      after.remove_prefix(first_character(after).size);
    }
    if (!before.empty()) parts.push_back({{done, done + before.size()}, kNoToken});
    parts.push_back({{at, end}, token->id});
    done = at = text.size() - after.size();
  }
  if (done < text.size()) parts.push_back({{done, text.size()}, kNoToken});
  return parts;
}

}  // namespace wick::text
