// Usage: chat MODEL TOKENIZER MESSAGE
#include <iostream>

#include <wick/text.h>

namespace {

int report(const wick::Error& error) {
  std::cerr << error.message() << "\n";
  return 1;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  const auto model = wick::Model::load(argv[1]);
  if (!model) return report(model.error());
  const auto tokenizer = wick::text::Tokenizer::load(argv[2]);
  if (!tokenizer) return report(tokenizer.error());
  auto chat = wick::text::Conversation::start(*model, *tokenizer);
  if (!chat) return report(chat.error());
  const auto reply = chat->reply(argv[3], {}, [](std::string_view piece) { std::cout << piece; });
  return reply ? 0 : report(reply.error());
}
