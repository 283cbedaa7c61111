#include <wick/text/conversation.h>

#include "text/chat/chat.h"
#include "text/support/failure.h"

namespace wick::text {
namespace {

constexpr char kWhat[] = "conversation";

}  // namespace

class Conversation::Impl : public Chat {
 public:
  using Chat::Chat;

  std::atomic<bool> busy{false};
};

Conversation::Conversation(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Conversation::Conversation(Conversation&& other) noexcept = default;
Conversation& Conversation::operator=(Conversation&& other) noexcept = default;
Conversation::~Conversation() = default;

Result<Conversation> Conversation::start(const Model& model, const Tokenizer& tokenizer,
                                         const ConversationOptions& options) {
  return catching([&] { return Conversation(std::make_unique<Impl>(model, tokenizer, options)); });
}

Result<void> Conversation::add(Role role, std::string_view text) {
  return alone(impl_.get(), kWhat, [&](Chat& chat) { chat.add(role, text); });
}

Result<void> Conversation::ask(std::string_view text, const Sampling& sampling) {
  return alone(impl_.get(), kWhat, [&](Chat& chat) { chat.ask(text, sampling); });
}

Result<std::string_view> Conversation::next() {
  return alone(impl_.get(), kWhat, [](Chat& chat) { return chat.next(); });
}

Result<std::string> Conversation::reply(std::string_view text, const Sampling& sampling,
                                        const std::function<void(std::string_view piece)>& on_piece) {
  return catching([&] {
    must(ask(text, sampling));
    std::string whole;
    for (std::string_view piece = must(next()); !piece.empty(); piece = must(next())) {
      whole += piece;
      if (on_piece) on_piece(piece);
    }
    return whole;
  });
}

void Conversation::cancel() {
  if (impl_) impl_->cancel();
}

Result<ReplyInfo> Conversation::reply_info() const {
  return alone(impl_.get(), kWhat, [](const Chat& chat) { return chat.info(); });
}

Result<std::vector<Message>> Conversation::messages() const {
  return alone(impl_.get(), kWhat, [](const Chat& chat) { return chat.messages(); });
}

Result<void> Conversation::rewind(size_t count) {
  return alone(impl_.get(), kWhat, [&](Chat& chat) { chat.rewind(count); });
}

Result<Conversation> Conversation::fork() {
  return alone(impl_.get(), kWhat,
               [](Chat& chat) { return Conversation(std::make_unique<Impl>(chat, chat.clone_session())); });
}

Result<std::vector<uint8_t>> Conversation::save() {
  return alone(impl_.get(), kWhat, [](Chat& chat) { return chat.save(); });
}

Result<void> Conversation::restore(Bytes saved) {
  return alone(impl_.get(), kWhat, [&](Chat& chat) { chat.restore(saved); });
}

}  // namespace wick::text
