#pragma once

#include <gmock/gmock.h>

#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include <wick/text.h>

#include "test/support/files.h"
#include "text/support/json.h"

namespace wick::text {

using ::testing::HasSubstr;

inline std::string fixture(const std::string& name) { return "test/fixtures/text/" + name; }

/// A failure throws, which fails the test.
template <class T>
T ok(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().message());
  if constexpr (!std::is_void_v<T>) return *std::move(result);
}

template <class T>
void expect_error(const Result<T>& result, Status code, const std::string& words) {
  EXPECT_EQ(result.error().code(), code) << result.error().message();
  EXPECT_THAT(result.error().message(), HasSubstr(words));
}

std::string read_text(const std::string& path);
JsonFile read_json(const std::string& path);
std::vector<Token> tokens_in(Json list);
std::vector<Message> messages_in(Json list);
/// `files` maps names to contents.
Result<Tokenizer> tokenizer_from(const std::map<std::string, std::string>& files);

/// What transformers answers, under a key of chat.json.
std::vector<Message> expected_chat(const char* key = "turns");
Conversation start_chat(const std::string& model = "chat.pte", ConversationOptions options = {});

inline bool operator==(const Message& a, const Message& b) { return a.role == b.role && a.text == b.text; }

}  // namespace wick::text
