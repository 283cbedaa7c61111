#include "text/tokenizer/pipeline.h"

#include <algorithm>
#include <charconv>

#include "text/support/failure.h"
#include "text/support/utf8.h"

namespace wick::text {
namespace {

std::string bytes_named(const std::string& name, const Spelling& spelling) {
  if (spelling.byte_level) return bytes_spelled_by(name).value_or(name);
  if (spelling.byte_fallback && name.size() == 6 && starts_with(name, "<0x") && name[5] == '>') {
    uint8_t byte = 0;
    if (std::from_chars(&name[3], &name[5], byte, 16).ptr == &name[5]) return {static_cast<char>(byte)};
  }
  if (spelling.space_mark.empty()) return name;
  std::string bytes;
  for (std::string_view rest = name; !rest.empty();) {
    const bool is_mark = starts_with(rest, spelling.space_mark);
    bytes += is_mark ? ' ' : rest[0];
    rest.remove_prefix(is_mark ? spelling.space_mark.size() : 1);
  }
  return bytes;
}

}  // namespace

void Pipeline::prepare() {
  Token highest = kNoToken;
  for (const auto& [name, id] : bpe.vocabulary) highest = std::max(highest, id);
  for (const auto& [name, token] : added) highest = std::max(highest, token.id);
  constexpr size_t kMostUnusedIds = 65536;
  const size_t count = bpe.vocabulary.size() + added.size();
  if (count == 0 || static_cast<size_t>(highest) >= count + kMostUnusedIds) {
    fail(Status::InvalidProgram, "the tokenizer is damaged: it has ", count,
         " tokens, and its highest id is ", highest, ".\nDownload it again.");
  }

  bytes_.resize(static_cast<size_t>(highest) + 1);
  std::vector<bool> special(bytes_.size());
  for (const auto& [name, id] : bpe.vocabulary) bytes_[static_cast<size_t>(id)] = bytes_named(name, spelling);
  for (const auto& [name, token] : added) {
    const std::string text(token.normalized ? normalized(normalizers, Marked(name)).text() : name);
    bytes_[static_cast<size_t>(token.id)] = bytes_named(text, spelling);
    if (token.special) special[static_cast<size_t>(token.id)] = true;
    (token.normalized ? in_normalized_text_ : in_raw_text_).add(text, token);
  }
  bpe.prepare(std::move(special));
}

void Pipeline::encode(const Marked& text, std::vector<Token>& tokens) const {
  for (const auto& [raw, raw_token] : in_raw_text_.parts_of(text)) {
    if (raw_token != kNoToken) {
      tokens.push_back(raw_token);
      continue;
    }
    const Marked normal = normalized(normalizers, text.part(raw.start, raw.end - raw.start));
    for (const auto& [range, token] : in_normalized_text_.parts_of(normal)) {
      if (token != kNoToken) {
        tokens.push_back(token);
        continue;
      }
      const std::string_view part = normal.text().substr(range.start, range.end - range.start);
      for (const std::string& word : words_of(splitters, part, raw.start == 0 && range.start == 0)) {
        bpe.encode(word, tokens);
      }
    }
  }
}

Token Pipeline::find(const std::string& name) const {
  const auto found = added.find(name);
  return found != added.end() ? found->second.id : bpe.find(name);
}

void Detokenizer::add(Token token, std::string& text) {
  if (!pipeline_->has(token) || (pipeline_->is_special(token) && !keep_special_)) return;
  std::string_view bytes = pipeline_->bytes_of(token);
  if (drops_space_ && starts_with(bytes, " ")) bytes.remove_prefix(1);
  drops_space_ = false;
  unfinished_ += bytes;
  move_characters(unfinished_, false, text);
}

void Detokenizer::finish(std::string& text) { move_characters(unfinished_, true, text); }

}  // namespace wick::text
