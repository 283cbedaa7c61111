#include "test/text/helpers.h"

namespace wick::text {

std::string read_text(const std::string& path) {
  const test::Buffer bytes = test::read_file(path);
  return {bytes.begin(), bytes.end()};
}

JsonFile read_json(const std::string& path) { return {path, read_text(path)}; }

std::vector<Token> tokens_in(Json list) {
  std::vector<Token> tokens;
  for (const Json id : list) tokens.push_back(static_cast<Token>(id.integer()));
  return tokens;
}

std::vector<Message> messages_in(Json list) {
  std::vector<Message> messages;
  for (const Json message : list) {
    const std::string_view role = message["role"].string();
    messages.push_back({role == "system" ? Role::System
                        : role == "user" ? Role::User
                                         : Role::Assistant,
                        std::string(message["content"].string())});
  }
  return messages;
}

Result<Tokenizer> tokenizer_from(const std::map<std::string, std::string>& files) {
  std::vector<NamedFile> named;
  named.reserve(files.size());
  for (const auto& [name, contents] : files) {
    named.push_back({name, {reinterpret_cast<const uint8_t*>(contents.data()), contents.size()}});
  }
  return Tokenizer::from_files(named);
}

std::vector<Message> expected_chat(const char* key) {
  return messages_in(read_json(fixture("chat.json")).root()[key]);
}

Conversation start_chat(const std::string& model, ConversationOptions options) {
  options.threads = 1;
  return ok(
      Conversation::start(ok(Model::load(fixture(model))), ok(Tokenizer::load(fixture("chat"))), options));
}

}  // namespace wick::text
