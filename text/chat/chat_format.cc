#include "text/chat/chat_format.h"

#include "text/jinja/render.h"
#include "text/support/failure.h"
#include "text/support/utf8.h"

namespace wick::text {
namespace {

using jinja::Value;

Value list_of(Span<const Message> messages) {
  constexpr const char* kRoles[] = {"system", "user", "assistant"};
  Value::Items items;
  try {
    for (const Message& message : messages) {
      items.push_back(Value::dict({{Value("role"), Value(kRoles[static_cast<size_t>(message.role)])},
                                   {Value("content"), Value(Marked(message.text, true))}}));
    }
    return Value(std::move(items));
  } catch (const jinja::Problem&) {
    fail(Status::LimitExceeded, "the messages take more than ", Value::kMaxWeight,
         " bytes.\nLeave some out.");
  }
}

}  // namespace

void check_message(Role role, std::string_view text) {
  if (role > Role::Assistant) {
    fail(Status::InvalidArgument, static_cast<int>(role), " is not a role.\nUse system, user or assistant.");
  }
  check_text(text, "the message");
}

ChatFormat::ChatFormat(const Tokenizer& tokenizer, std::string_view chat_template) : tokenizer_(tokenizer) {
  if (chat_template.empty()) chat_template = folder().chat_template;
  if (chat_template.empty()) {
    fail(Status::NotFound,
         "the tokenizer has no chat template, in chat_template.jinja or in tokenizer_config.json.\n"
         "Use the folder of a model that is tuned for chat, or give a chat template of your own.");
  }
  template_ = std::make_shared<jinja::Node>(jinja::parse(chat_template));
}

Marked ChatFormat::render(Span<const Message> messages, bool begins_reply) const {
  jinja::Variables variables{{"messages", list_of(messages)},
                             {"add_generation_prompt", Value::boolean(begins_reply)},
                             {"tools", Value::none()},
                             {"documents", Value::none()}};
  for (const auto& [key, name] : folder().named_tokens) variables[key] = Value(name);
  return jinja::render(*template_, std::move(variables));
}

std::vector<Token> ChatFormat::encode(Span<const Message> messages) const {
  std::vector<Token> tokens;
  folder().pipeline.encode(render(messages, true), tokens);
  return tokens;
}

Token ChatFormat::end_of_turn() const {
  const Message turn[] = {{Role::User, "Hi"}, {Role::Assistant, "Hello"}};
  const Result<Marked> text = catching([&] { return render(turn, false); });
  if (!text || !text->has_foreign()) return kNoToken;
  const Pipeline& pipeline = folder().pipeline;
  std::vector<Token> tokens;
  pipeline.encode(text->part(text->end_of_foreign()), tokens);
  for (const Token token : tokens) {
    if (pipeline.is_special(token)) return token;
  }
  return kNoToken;
}

}  // namespace wick::text
