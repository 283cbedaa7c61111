#include "text/chat/chat.h"

#include <algorithm>
#include <utility>

#include "text/chat/metadata.h"
#include "text/support/failure.h"

namespace wick::text {
namespace {

size_t context_of(Session& session, const Signature& signature, size_t wanted) {
  size_t room = signature.positions ? cache_size(session) : signature.most_tokens;
  if (room == 0) room = wanted > 0 ? std::min<size_t>(wanted, INT32_MAX) : signature.most_tokens;
  if (wanted > room) {
    fail(Status::LimitExceeded, "a context of ", wanted, " tokens is more than the ", room,
         " that the model has room for.\nAsk for less, or export the model with a longer context.");
  }
  if (room == 1 && wanted == 0) {
    fail(Status::Unsupported,
         "the model does not say how many tokens its cache holds.\nGive the context's size.");
  }
  return wanted > 0 ? wanted : room;
}

Decoder decoder_of(Session& session, const Folder& folder, size_t wanted_context) {
  if (session.method_info("text_decoder") && !session.method_info("forward")) {
    fail(Status::Unsupported, "the model has an encoder, as Whisper does, so it is not one for chat.\n",
         "To transcribe speech, use a transcriber or `wick transcribe`.");
  }
  Signature signature = Signature::of(session.model(), "forward");
  if (signature.speech) {
    fail(Status::Unsupported, "input ", *signature.speech,
         " of 'forward' is neither tokens nor their positions.\n", "Export a model that takes only those.");
  }
  check_vocabulary(folder, signature.vocabulary);
  const size_t context = context_of(session, signature, wanted_context);
  must(session.load_method(signature.method));
  return {session, std::move(signature), context};
}

// Whether a prompt's last token is the end of a message, which the reply then continues.
bool ends_with_text(const Pipeline& pipeline, Token last, std::string_view text) {
  if (!pipeline.has(last) || pipeline.is_special(last)) return false;
  const std::string_view bytes = pipeline.bytes_of(last);
  const size_t shared = std::min(bytes.size(), text.size());
  return shared > 0 && bytes.substr(bytes.size() - shared) == text.substr(text.size() - shared);
}

}  // namespace

Chat::Chat(const Model& model, const Tokenizer& tokenizer, const ConversationOptions& options)
    : session_(session_of(model, options.threads)),
      decoder_(decoder_of(session_, Folder::of(tokenizer), options.context)),
      format_(tokenizer, options.chat_template),
      end_tokens_(end_tokens(session_, format_.folder())),
      drops_turns_(options.drop_oldest_turns),
      speculates_(options.speculate) {
  end_tokens_.push_back(format_.end_of_turn());
  info_.context = decoder_.context();
}

Chat::Chat(const Chat& other, Session session)
    : session_(std::move(session)),
      decoder_(session_, other.decoder_),
      format_(other.format_),
      end_tokens_(other.end_tokens_),
      drops_turns_(other.drops_turns_),
      speculates_(other.speculates_),
      history_(other.history_),
      info_(other.info_) {
  if (other.reply_) info_.finish = Finish::Cancelled;
}

Session Chat::clone_session() { return must(session_.clone()); }

void Chat::abandon_reply() {
  if (reply_) info_.finish = Finish::Cancelled;
  reply_.reset();
  failure_.reset();
}

void Chat::add(Role role, std::string_view text) {
  check_message(role, text);
  history_.messages.push_back({role, std::string(text)});
  abandon_reply();
}

// Makes room for one more token after `sequence`, which is the first messages and then a part of a reply.
void Chat::fit(std::vector<Token>& sequence, size_t reply_tokens, size_t message_count) {
  const size_t context = decoder_.context();
  if (sequence.size() >= context && drops_turns_) {
    // What is left has to be read again, so free enough that this is seldom needed.
    const size_t target = context - context / 3;
    std::vector<Token> shorter =
        history_.shorten(format_, message_count, target - std::min(target, reply_tokens + 1));
    shorter.insert(shorter.end(), sequence.end() - static_cast<ptrdiff_t>(reply_tokens), sequence.end());
    sequence = std::move(shorter);
  }
  if (sequence.size() < context) return;
  const bool is_one_turn = drops_turns_ || message_count <= history_.system_count() + 1;
  fail(Status::LimitExceeded, "the context is full: ", is_one_turn ? "this turn" : "the conversation",
       " has ", sequence.size(), " tokens, and the reply needs more, but the limit is ", context, ".\n",
       is_one_turn ? "Ask for less" : "Rewind, let wick drop the oldest turns", ", or use a longer context.");
}

void Chat::ask(std::string_view text, const Sampling& sampling) {
  check_message(Role::User, text);
  Reply reply{
      Sampler(sampling), ReplyText(format_.folder().pipeline, sampling.stop), sampling.max_tokens, {}, {}};
  const size_t count = history_.messages.size();
  const size_t dropped = history_.dropped;
  try {
    history_.messages.push_back({Role::User, std::string(text)});
    reply.sequence = history_.prompt(format_, count + 1);
    fit(reply.sequence, 0, count + 1);
    if (reply.sequence.empty()) {
      fail(Status::InvalidArgument,
           "the chat template makes no tokens of these messages.\nGive another one.");
    }
    if (ends_with_text(format_.folder().pipeline, reply.sequence.back(), text)) reply.text.keep_first_space();
    history_.messages.push_back({Role::Assistant, ""});
  } catch (...) {
    history_.messages.resize(count);
    history_.dropped = dropped;
    throw;
  }

  info_ = {};
  info_.context = decoder_.context();
  info_.dropped_messages = history_.dropped;
  info_.prompt_tokens = reply.sequence.size();
  info_.read_tokens = info_.prompt_tokens - decoder_.reusable(reply.sequence);
  failure_.reset();
  reply_ = std::move(reply);
  is_cancelled_ = false;
}

Finish Chat::accept(Token token, Reply& reply) {
  if (std::find(end_tokens_.begin(), end_tokens_.end(), token) != end_tokens_.end()) return Finish::EndOfTurn;
  reply.sequence.push_back(token);
  ++info_.reply_tokens;
  if (reply.text.add(token, piece_)) return Finish::Stop;
  return info_.reply_tokens == reply.max_tokens ? Finish::MaxTokens : Finish::None;
}

// One run of the model. A guess counts only if it is the token that the sampler picks there, so guessing
// changes neither greedy replies nor those of a seed.
void Chat::step(Reply& reply) {
  std::vector<Token>& sequence = reply.sequence;
  if (sequence.size() >= decoder_.context()) {
    fit(sequence, info_.reply_tokens, history_.messages.size() - 1);
    reply.sampler.forget();
    info_.dropped_messages = history_.dropped;
    info_.prompt_tokens = sequence.size() - info_.reply_tokens;
    info_.read_tokens = info_.prompt_tokens - std::min(info_.prompt_tokens, decoder_.reusable(sequence));
  }
  const size_t size = sequence.size();
  const size_t wanted = reply.max_tokens > 0 ? reply.max_tokens - info_.reply_tokens : SIZE_MAX;
  const size_t most_rows =
      speculates_ ? std::min({decoder_.most_rows(), decoder_.context() - size, wanted}) : 1;
  const Span<const Token> guessed = reply.guesser.guess(sequence, most_rows - 1);
  guesses_.assign(guessed.begin(), guessed.end());

  sequence.insert(sequence.end(), guesses_.begin(), guesses_.end());
  const Span<const float> logits = decoder_.read(sequence, guesses_.size() + 1, [this] {
    may_stop_run_ = decoder_.rewinds();  // Any other model would lose its whole cache.
    if (is_cancelled_) fail(Status::Cancelled, "the reply was cancelled");
  });
  sequence.resize(size);

  const size_t vocabulary = decoder_.signature().vocabulary;
  size_t right = 0;
  for (;; ++right) {
    const Token token = reply.sampler.pick(logits.subspan(right * vocabulary, vocabulary), sequence);
    info_.finish = accept(token, reply);
    if (info_.finish != Finish::None || right == guesses_.size() || token != guesses_[right]) break;
  }
  reply.guesser.settle(right);
  info_.guessed_tokens += right;
}

std::string_view Chat::next() {
  piece_.clear();
  while (reply_ && piece_.empty()) {
    Reply& reply = *reply_;
    const Result<void> done = catching([&] { step(reply); });
    if (!done) info_.finish = done.error().code() == Status::Cancelled ? Finish::Cancelled : Finish::Failed;
    if (info_.finish == Finish::Failed) failure_ = done.error();
    if (info_.finish == Finish::None) continue;
    Reply ended = std::move(reply);
    reply_.reset();
    if (info_.finish != Finish::Stop) ended.text.finish(piece_);
  }
  if (!piece_.empty()) {
    history_.messages.back().text += piece_;
  } else if (failure_) {
    Error error = std::move(*failure_);
    failure_.reset();
    throw Failure{std::move(error)};
  }
  return piece_;
}

void Chat::cancel() {
  is_cancelled_ = true;
  if (may_stop_run_) session_.cancel();
}

void Chat::rewind(size_t count) {
  if (count > history_.messages.size()) {
    fail(Status::InvalidArgument, "cannot rewind to ", count, " messages, as the conversation has only ",
         history_.messages.size());
  }
  abandon_reply();
  history_.rewind(count);
}

std::vector<uint8_t> Chat::save() { return write_saved(history_, decoder_.cached(), must(session_.save())); }

void Chat::restore(Bytes bytes) {
  SavedConversation saved = read_saved(bytes);
  must(session_.restore(saved.session));
  abandon_reply();
  info_ = {};
  info_.context = decoder_.context();
  history_ = std::move(saved.history);
  decoder_.restored(std::move(saved.cached));
}

}  // namespace wick::text
