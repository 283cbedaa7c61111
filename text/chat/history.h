#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include <wick/span.h>
#include <wick/text/tokenizer.h>

#include "text/chat/chat_format.h"

namespace wick::text {

/// The messages of a conversation, and which of them the model still sees.
struct History {
  std::vector<Message> messages;
  /// So many after the system messages at the start are dropped.
  size_t dropped = 0;

  size_t system_count() const;
  /// The tokens of the first `count` messages, less the dropped ones.
  std::vector<Token> prompt(const ChatFormat& format, size_t count) const;
  /// The same with at most `most` tokens, by dropping whole turns. The last turn is kept even if it is
  /// longer.
  std::vector<Token> shorten(const ChatFormat& format, size_t count, size_t most);
  void rewind(size_t count);
};

/// What Conversation::save() writes.
struct SavedConversation {
  History history;
  std::vector<Token> cached;
  Bytes session;  ///< What Session::save() gave.
};

std::vector<uint8_t> write_saved(const History& history, Span<const Token> cached, Bytes session);
/// The result borrows from `bytes`.
SavedConversation read_saved(Bytes bytes);

}  // namespace wick::text
