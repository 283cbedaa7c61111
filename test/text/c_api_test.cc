#include <wick/wick_text.h>

#include "test/text/helpers.h"

namespace wick::text {
namespace {

#define ASSERT_OK(call) ASSERT_EQ(call, WICK_OK) << wick_error_message()

std::string reply_to(wick_conversation* chat, const std::string& message,
                     const wick_sampling* sampling = nullptr) {
  EXPECT_EQ(wick_conversation_ask(chat, message.data(), message.size(), sampling), WICK_OK)
      << wick_error_message();
  std::string reply;
  const char* piece = nullptr;
  for (size_t bytes = 0; wick_conversation_next(chat, &piece, &bytes) == WICK_OK && bytes > 0;)
    reply += piece;
  return reply;
}

TEST(CApi, EncodesAndDecodes) {
  const std::string file = read_text(fixture("chat/tokenizer.json"));
  const wick_named_file named = {"tokenizer.json", file.data(), file.size()};
  wick_tokenizer* tokenizer = nullptr;
  ASSERT_OK(wick_tokenizer_load_files(&named, 1, &tokenizer));
  const std::string text("a\0<|im_end|>", 12);
  int32_t* tokens = nullptr;
  size_t count = 0;
  int32_t end = 0;
  ASSERT_OK(wick_tokenizer_encode(tokenizer, text.data(), text.size(), WICK_PARSE_SPECIAL, &tokens, &count));
  ASSERT_OK(wick_tokenizer_find(tokenizer, "<|im_end|>", &end));
  ASSERT_EQ(count, 3U);
  EXPECT_EQ(tokens[2], end);
  char* decoded = nullptr;
  ASSERT_OK(wick_tokenizer_decode(tokenizer, tokens, count, 1, &decoded, &count));
  EXPECT_EQ(std::string(decoded, count + 1), text + '\0');
  wick_free(decoded);
  wick_free(tokens);

  EXPECT_EQ(wick_tokenizer_encode(tokenizer, nullptr, 1, 0, &tokens, &count), WICK_INVALID_ARGUMENT);
  EXPECT_EQ(tokens, nullptr);
  ASSERT_OK(wick_tokenizer_free(tokenizer));
  EXPECT_EQ(wick_tokenizer_size(tokenizer, &count), WICK_INVALID_ARGUMENT);
  EXPECT_EQ(wick_tokenizer_load("absent", &tokenizer), WICK_NOT_FOUND);
  EXPECT_EQ(tokenizer, nullptr);
}

TEST(CApi, ChatsAfterItsModelIsFreed) {
  const std::vector<Message> turns = expected_chat();
  wick_model* model = nullptr;
  wick_tokenizer* tokenizer = nullptr;
  wick_conversation* chat = nullptr;
  ASSERT_OK(wick_model_load(fixture("chat.pte").c_str(), nullptr, &model));
  ASSERT_OK(wick_tokenizer_load(fixture("chat").c_str(), &tokenizer));
  wick_conversation_options options = {};
  EXPECT_EQ(wick_conversation_start(model, tokenizer, &options, &chat), WICK_INVALID_ARGUMENT);
  EXPECT_THAT(wick_error_message(), HasSubstr("sizeof(wick_conversation_options)"));
  ASSERT_OK(wick_conversation_start(model, tokenizer, nullptr, &chat));
  ASSERT_OK(wick_model_free(model));
  ASSERT_OK(wick_tokenizer_free(tokenizer));
  EXPECT_EQ(reply_to(chat, turns[0].text), turns[1].text);

  wick_conversation* fork = nullptr;
  void* saved = nullptr;
  size_t size = 0;
  ASSERT_OK(wick_conversation_fork(chat, &fork));
  ASSERT_OK(wick_conversation_save(chat, &saved, &size));
  ASSERT_OK(wick_conversation_rewind(fork, 0));
  const char* stop = " cord";
  wick_sampling sampling = {};
  sampling.size = sizeof(sampling);
  sampling.stop = &stop;
  sampling.stop_count = 1;
  EXPECT_EQ(reply_to(fork, turns[0].text, &sampling), turns[1].text.substr(0, turns[1].text.find(stop)));
  wick_reply_info info = {};
  info.size = sizeof(info);
  ASSERT_OK(wick_conversation_reply_info(fork, &info));
  EXPECT_EQ(info.finish, WICK_FINISH_STOP);
  ASSERT_OK(wick_conversation_restore(fork, saved, size));
  wick_free(saved);

  wick_message* messages = nullptr;
  ASSERT_OK(wick_conversation_messages(fork, &messages, &size));
  ASSERT_EQ(size, 2U);
  EXPECT_EQ(messages[1].role, WICK_ROLE_ASSISTANT);
  EXPECT_EQ(messages[1].text, turns[1].text);
  wick_free(messages);
  EXPECT_EQ(wick_conversation_add(fork, 257, "", 0), WICK_INVALID_ARGUMENT);
  EXPECT_EQ(wick_transcriber_cancel(reinterpret_cast<wick_transcriber*>(fork)), WICK_INVALID_ARGUMENT);
  ASSERT_OK(wick_conversation_free(fork));
  ASSERT_OK(wick_conversation_free(chat));
}

TEST(CApi, Transcribes) {
  wick_model* model = nullptr;
  wick_tokenizer* tokenizer = nullptr;
  wick_transcriber* whisper = nullptr;
  const wick_transcriber_options options = {sizeof(options), "de", 1};
  ASSERT_OK(wick_model_load(fixture("whisper.pte").c_str(), nullptr, &model));
  ASSERT_OK(wick_tokenizer_load(fixture("whisper").c_str(), &tokenizer));
  ASSERT_OK(wick_transcriber_start(model, tokenizer, &options, &whisper));
  ASSERT_OK(wick_transcriber_open(whisper, fixture("tones.wav").c_str()));
  const wick_segment* segment = nullptr;
  ASSERT_OK(wick_transcriber_next(whisper, &segment));
  ASSERT_NE(segment, nullptr);
  EXPECT_EQ(segment->text, read_json(fixture("whisper.json")).root()["de"].string());
  EXPECT_EQ(segment->end, 1.9);
  ASSERT_OK(wick_transcriber_next(whisper, &segment));
  EXPECT_EQ(segment, nullptr);
  ASSERT_OK(wick_transcriber_free(whisper));
  ASSERT_OK(wick_tokenizer_free(tokenizer));
  ASSERT_OK(wick_model_free(model));
}

}  // namespace
}  // namespace wick::text
