#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <wick/export.h>
#include <wick/model.h>
#include <wick/result.h>
#include <wick/span.h>
#include <wick/text/sampling.h>
#include <wick/text/tokenizer.h>

namespace wick::text {

/// Set its members by name, as more may be added.
struct ConversationOptions {
  /// The app's own chat format, in Jinja as transformers takes it. Empty means that of the tokenizer's
  /// folder.
  std::string chat_template;
  /// When the context is full, the model forgets the oldest turns, but never the system message. messages()
  /// still has them. With false, a full context is an error.
  bool drop_oldest_turns = false;
  /// Guesses the next tokens from the conversation's own text, and checks them in one run, if the export
  /// allows that. It changes the speed, and the reply only by rounding.
  bool speculate = true;
  /// The most tokens that the model is given at a time. 0 means all that the export has room for.
  size_t context = 0;
  /// As in SessionOptions.
  size_t threads = 0;
};

/// Why a reply ended.
enum class Finish : uint8_t {
  None,       ///< It goes on, or there has been none.
  EndOfTurn,  ///< The model had no more to say.
  Stop,       ///< One of Sampling::stop came.
  MaxTokens,
  Cancelled,
  Failed,  ///< next() gave an error, such as that of a full context.
};

/// About the latest reply. More members may be added.
struct ReplyInfo {
  Finish finish = Finish::None;
  size_t prompt_tokens = 0;     ///< All that came before the reply.
  size_t read_tokens = 0;       ///< Those of them that the cache did not have yet.
  size_t reply_tokens = 0;      ///< Without the one that ends the turn.
  size_t guessed_tokens = 0;    ///< Those of them that speculation guessed, so that they took no run.
  size_t dropped_messages = 0;  ///< The oldest ones, which the model no longer sees.
  size_t context = 0;           ///< The most tokens that the prompt and the reply may have together.
};

/// A chat with a language model. It keeps the model's cache, so each turn reads only what is new.
///
///     auto chat = wick::text::Conversation::start(*model, *tokenizer);
///     auto reply = chat->reply("Why is the sky blue?", {}, [](std::string_view piece) { std::cout << piece;
///     });
///
/// Ownership: it has a session of its own, and keeps the model and the tokenizer alive. Any number of
///   conversations share one Model.
/// Threads: one call at a time; one that overlaps another fails. cancel() is safe at any time.
/// Failures: the conversation stays usable, and loses no message.
class WICK_API Conversation {
 public:
  static Result<Conversation> start(const Model& model, const Tokenizer& tokenizer,
                                    const ConversationOptions& options = {});

  Conversation(Conversation&& other) noexcept;
  Conversation& operator=(Conversation&& other) noexcept;
  ~Conversation();

  /// Adds a message that needs no reply: the system message, or one of an earlier chat.
  Result<void> add(Role role, std::string_view text);

  /// Adds the user's message, and an empty reply for next() to fill. This does not run the model. If it
  /// fails, as with Status::LimitExceeded when the context has no room, nothing is added.
  Result<void> ask(std::string_view text, const Sampling& sampling = {});
  /// Runs the model until the reply has more text, and gives that. It is whole characters, and is valid until
  /// the next call. It is empty only when the reply has ended.
  /// A reply need not be read to its end: add(), ask(), rewind() and restore() end it where it is.
  Result<std::string_view> next();
  /// ask(), and then next() to the end. Gives the whole reply.
  Result<std::string> reply(std::string_view text, const Sampling& sampling = {},
                            const std::function<void(std::string_view piece)>& on_piece = {});

  /// Ends the reply in progress soon, with Finish::Cancelled and no error. Its text so far is kept. This does
  /// not wait, and has no effect on a later reply.
  void cancel();

  Result<ReplyInfo> reply_info() const;
  /// All messages, with the reply in progress as far as next() has given it.
  Result<std::vector<Message>> messages() const;

  /// Keeps only the first `count` messages.
  Result<void> rewind(size_t count);
  /// Another conversation with a copy of the messages and the cache. A reply in progress goes on only here.
  Result<Conversation> fork();
  /// The messages and the cache, for restore().
  Result<std::vector<uint8_t>> save();
  /// Takes what a conversation with the same model has saved, in any process. If it is refused, nothing
  /// changes.
  Result<void> restore(Bytes saved);

 private:
  class Impl;
  explicit Conversation(std::unique_ptr<Impl> impl);

  std::unique_ptr<Impl> impl_;
};

}  // namespace wick::text
