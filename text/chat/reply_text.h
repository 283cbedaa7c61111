#pragma once

#include <string>
#include <vector>

#include "text/tokenizer/pipeline.h"

namespace wick::text {

/// Turns a reply's tokens into text that can be shown. It holds back the start of a character, and what may
/// be the start of a stop string.
class ReplyText {
 public:
  /// Fails for a stop string that is empty or not UTF-8.
  ReplyText(const Pipeline& pipeline, std::vector<std::string> stops);

  void keep_first_space() { detokenizer_.keep_first_space(); }
  /// Appends to `text`. True means that a stop string has come, and then the reply is complete.
  bool add(Token token, std::string& text);
  /// Appends what was held back.
  void finish(std::string& text);

 private:
  Detokenizer detokenizer_;
  std::vector<std::string> stops_;
  std::string held_;
};

}  // namespace wick::text
