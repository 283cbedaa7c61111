#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <wick/text/conversation.h>

#include "text/chat/chat_format.h"
#include "text/chat/decoder.h"
#include "text/chat/guesser.h"
#include "text/chat/history.h"
#include "text/chat/reply_text.h"
#include "text/chat/sampler.h"

namespace wick::text {

/// The work of a Conversation, whose header describes these functions.
///
/// Each turn encodes the messages anew, as transformers does. The decoder then finds which of those tokens
/// its cache has, so rewinding, dropping turns and templates that rewrite earlier turns need nothing of their
/// own.
class Chat {
 public:
  Chat(const Model& model, const Tokenizer& tokenizer, const ConversationOptions& options);
  /// `session` is a clone of the other's.
  Chat(const Chat& other, Session session);

  void add(Role role, std::string_view text);
  void ask(std::string_view text, const Sampling& sampling);
  std::string_view next();
  void cancel();
  void rewind(size_t count);
  std::vector<uint8_t> save();
  void restore(Bytes bytes);

  Session clone_session();
  const ReplyInfo& info() const { return info_; }
  const std::vector<Message>& messages() const { return history_.messages; }

 private:
  struct Reply {
    Sampler sampler;
    ReplyText text;
    size_t max_tokens;
    std::vector<Token> sequence;  // The prompt, and the reply so far.
    Guesser guesser;
  };

  void fit(std::vector<Token>& sequence, size_t reply_tokens, size_t message_count);
  void step(Reply& reply);
  Finish accept(Token token, Reply& reply);
  void abandon_reply();

  Session session_;
  Decoder decoder_;
  ChatFormat format_;
  std::vector<Token> end_tokens_;
  bool drops_turns_;
  bool speculates_;

  History history_;
  ReplyInfo info_;
  std::optional<Reply> reply_;
  std::optional<Error> failure_;  // It is given after the last piece.
  std::string piece_;
  std::vector<Token> guesses_;

  std::atomic<bool> is_cancelled_{false};
  std::atomic<bool> may_stop_run_{false};
};

}  // namespace wick::text
