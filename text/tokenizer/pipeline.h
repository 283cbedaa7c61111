#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "text/support/json.h"
#include "text/support/marked.h"
#include "text/tokenizer/added_tokens.h"
#include "text/tokenizer/bpe.h"
#include "text/tokenizer/normalizer.h"
#include "text/tokenizer/splitter.h"

namespace wick::text {

/// How the names of tokens are turned back into text.
struct Spelling {
  bool byte_level = false;
  bool byte_fallback = false;
  std::string space_mark;          ///< What stands for a space, if anything.
  bool drops_first_space = false;  ///< Encoding has put one before the text.
};

/// Text to tokens and back, in the steps of Hugging Face's `tokenizers`.
class Pipeline {
 public:
  std::unordered_map<std::string, AddedToken> added;
  std::vector<Normalizer> normalizers;
  std::vector<Splitter> splitters;
  Bpe bpe;
  std::vector<Token> before_text;  ///< What EncodeOptions::add_special adds.
  std::vector<Token> after_text;
  Spelling spelling;

  /// Call it once the members above are set.
  void prepare();

  /// `text` must be UTF-8.
  void encode(const Marked& text, std::vector<Token>& tokens) const;

  size_t size() const { return bytes_.size(); }
  Token find(const std::string& name) const;
  bool has(Token token) const { return token >= 0 && static_cast<size_t>(token) < size(); }
  /// These two need has(token).
  bool is_special(Token token) const { return bpe.is_special(token); }
  std::string_view bytes_of(Token token) const { return bytes_[static_cast<size_t>(token)]; }

 private:
  AddedTokenFinder in_raw_text_;
  AddedTokenFinder in_normalized_text_;
  std::vector<std::string> bytes_;
};

/// Turns tokens into text as they come.
class Detokenizer {
 public:
  Detokenizer(const Pipeline& pipeline, bool keep_special)
      : pipeline_(&pipeline),
        keep_special_(keep_special),
        drops_space_(pipeline.spelling.drops_first_space) {}

  /// For tokens that go on from other text.
  void keep_first_space() { drops_space_ = false; }
  /// Appends the characters that the token completes. An id that the tokenizer lacks has none.
  void add(Token token, std::string& text);
  void finish(std::string& text);

 private:
  const Pipeline* pipeline_;
  bool keep_special_;
  bool drops_space_;
  std::string unfinished_;
};

/// The readers of the two formats. They leave prepare() to the caller.
Pipeline read_tokenizer_json(Json root);
/// `config` is the root of tokenizer_config.json.
Pipeline read_sentencepiece(std::string_view name, std::string_view contents, Json config);

Token read_token(Json id);
/// `entry` is like {"content": "<s>", "special": true}.
void read_added_token(Json entry, Token id, Pipeline& pipeline);

}  // namespace wick::text
