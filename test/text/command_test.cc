#include <iostream>

#include "test/cli/invoke.h"
#include "test/text/helpers.h"

namespace wick::text {
namespace {

test::Outcome chat(const test::Words& flags, const std::string& input = "") {
  test::Words words = {"chat", fixture("chat.pte"), "--tokenizer", fixture("chat"), "--threads", "1"};
  words.insert(words.end(), flags.begin(), flags.end());
  std::istringstream typed(input);
  std::streambuf* const keyboard = std::cin.rdbuf(typed.rdbuf());
  test::Outcome outcome = test::invoke(words);
  std::cin.rdbuf(keyboard);
  return outcome;
}

TEST(ChatCommand, AnswersPromptsOrLines) {
  const std::vector<Message> turns = expected_chat();
  const std::string replies = turns[1].text + "\n" + turns[3].text + "\n";
  const test::Outcome asked =
      chat({"--temperature", "0", "--prompt", turns[0].text, "--prompt", turns[2].text});
  EXPECT_EQ(asked.status, 0);
  EXPECT_EQ(asked.out + asked.err, replies);

  const test::Words flags = {"--top-k", "1", "--stats"};
  const test::Outcome piped = chat(flags, "\xef\xbb\xbf" + turns[0].text + " \r\n\t\r" + turns[2].text);
  EXPECT_EQ(piped.out, replies);
  const std::string counts = chat(flags, turns[0].text + "\n").err;
  EXPECT_THAT(piped.err, ::testing::StartsWith(counts.substr(0, counts.find(" in "))));
}

TEST(ChatCommand, ASeedRepeatsAReply) {
  const auto reply = [](const char* seed) {
    return chat({"--temperature", "9", "--max-tokens", "20", "--seed", seed, "--prompt", "Hi"}).out;
  };
  EXPECT_EQ(reply("0"), reply("0"));
  EXPECT_NE(reply("0"), reply("1"));
}

TEST(ChatCommand, AReplyCannotDriveTheTerminal) {
  const std::vector<Message> turns = expected_chat("odd");
  ASSERT_EQ(turns[1].text, "\x1b[31mred\a \u009b0m\rtab\tand\nline");
  EXPECT_EQ(chat({"--temperature", "0", "--prompt", turns[0].text}).out,
            "\\x1b[31mred\\x07 \\x9b0m\\x0dtab\tand\nline\n");
}

TEST(ChatCommand, ExplainsFailures) {
  const test::TemporaryFolder folder;
  const std::string strict =
      folder.write("strict.jinja", test::buffer_of("{{ raise_exception(messages[0].role) }}"));
  const std::tuple<test::Words, int, const char*> failures[] = {
      {{"--top-p", "0"}, 2, "'0' is not a number above 0"},
      {{"--temperature", "nan"}, 2, "'nan' is not a number"},
      {{"--seed", "-1"}, 2, "'-1' is not a whole number"},
      {{"--context", "9", "--prompt", "Hi"}, 1, "the limit is 9"},
      {{"--chat-template", "absent"}, 1, "cannot read a chat template from 'absent'"},
      {{"--chat-template", strict, "--system", "Hm", "--prompt", "Hi"},
       1,
       "refuses these messages: 'system'"}};
  for (const auto& [flags, status, words] : failures) {
    const test::Outcome outcome = chat(flags);
    EXPECT_EQ(outcome.status, status);
    EXPECT_EQ(outcome.out, "");
    EXPECT_THAT(outcome.err, HasSubstr(words));
  }
}

TEST(TranscribeCommand, ShowsProgressOnlyOnATerminal) {
  const std::string transcript(read_json(fixture("whisper.json")).root()["detected"].string());
  test::Words words = {"transcribe", fixture("whisper.pte"), "--tokenizer", fixture("whisper"),
                       fixture("tones.wav")};
  const test::Outcome outcome = test::invoke(words);
  EXPECT_EQ(outcome.out + outcome.err, transcript + "\n");

  std::ostringstream out;
  std::ostringstream terminal;
  EXPECT_EQ(cli::run_command_line(words, {out, terminal, true}), 0);
  EXPECT_THAT(terminal.str(), HasSubstr("#] 0:01 of 0:01"));

  words.back() = fixture("whisper.json");
  EXPECT_THAT(test::invoke(words).err, HasSubstr("whisper.json' is not a WAV file"));
}

}  // namespace
}  // namespace wick::text
