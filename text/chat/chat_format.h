#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include <wick/text/tokenizer.h>

#include "text/jinja/syntax.h"
#include "text/support/marked.h"
#include "text/tokenizer/folder.h"

namespace wick::text {

/// Fails unless this can be a message.
void check_message(Role role, std::string_view text);

/// A chat template with its tokenizer. Copies share both.
class ChatFormat {
 public:
  /// An empty `chat_template` means the folder's.
  ChatFormat(const Tokenizer& tokenizer, std::string_view chat_template);

  const Folder& folder() const { return Folder::of(tokenizer_); }
  /// Up to where the next reply begins.
  std::vector<Token> encode(Span<const Message> messages) const;
  /// The special token with which the template ends a reply, or kNoToken.
  Token end_of_turn() const;

 private:
  Marked render(Span<const Message> messages, bool begins_reply) const;

  Tokenizer tokenizer_;
  std::shared_ptr<const jinja::Node> template_;
};

}  // namespace wick::text
