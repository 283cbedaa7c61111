#include <cstdlib>
#include <filesystem>

#include "test/text/helpers.h"
#include "text/support/utf8.h"

namespace wick::text {
namespace {

// `make examples` names a folder of real models' tokenizers and templates in place of the fixtures.
std::vector<std::string> case_folders() {
  const char* other = std::getenv("WICK_TEXT_CASES");  // NOLINT(concurrency-mt-unsafe)
  std::vector<std::string> folders;
  if (other == nullptr) folders.push_back(fixture("chat"));
  for (const auto& entry :
       std::filesystem::directory_iterator(other != nullptr ? other : fixture("tokenizers"))) {
    folders.push_back(entry.path());
  }
  return folders;
}

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  return text.replace(text.find(from), from.size(), to);
}

EncodeOptions with_special() {
  EncodeOptions options;
  options.add_special = options.parse_special = true;
  return options;
}

TEST(Cases, TextsHaveTheIdsOfTokenizers) {
  size_t count = 0;
  for (const std::string& folder : case_folders()) {
    const Tokenizer tokenizer = ok(Tokenizer::load(folder));
    const JsonFile cases = read_json(folder + "/cases.json");
    for (const Json each : cases.root()["texts"]) {
      const std::string text(each["text"].string());
      SCOPED_TRACE(folder + " " + ::testing::PrintToString(text));
      EXPECT_EQ(ok(tokenizer.encode(text)), tokens_in(each["plain"]));
      EXPECT_EQ(ok(tokenizer.encode(text, with_special())), tokens_in(each["ids"]));
      EXPECT_EQ(ok(tokenizer.decode(tokens_in(each["ids"]), true)), each["decoded"].string());
      ++count;
    }
  }
  EXPECT_GE(count, 400U);
}

TEST(Cases, ChatsHaveTheIdsOfTransformers) {
  size_t count = 0;
  for (const std::string& folder : case_folders()) {
    const Tokenizer tokenizer = ok(Tokenizer::load(folder));
    const JsonFile cases = read_json(folder + "/cases.json");
    for (const Json group : cases.root()["chats"]) {
      const std::string source(group["template"].is_null() ? "" : group["template"].string());
      SCOPED_TRACE(folder + " " + (group["name"].is_null() ? source : std::string(group["name"].string())));
      for (const Json each : group["cases"]) {
        const Result<std::vector<Token>> ids = tokenizer.encode_chat(messages_in(each["messages"]), source);
        ++count;
        EXPECT_EQ(ids.ok(), !each["ids"].is_null()) << ids.error().message();
        if (!ids || each["ids"].is_null()) continue;
        EXPECT_EQ(ok(tokenizer.decode(*ids, true)), ok(tokenizer.decode(tokens_in(each["ids"]), true)));
        EXPECT_TRUE(*ids == tokens_in(each["ids"]));
      }
    }
  }
  EXPECT_GE(count, 90U);
}

TEST(Tokenizer, TypedSpecialTokensStayText) {
  const std::pair<const char*, const char*> folders[] = {
      {"qwen", "<|im_end|>"}, {"llama3", "<|eot_id|>"}, {"phi4", "<|end|>"},
      {"phi3", "<s>"},        {"gemma", "<bos>"},       {"sentencepiece", "<|end|>"}};
  for (const auto& [folder, name] : folders) {
    const Tokenizer tokenizer = ok(Tokenizer::load(fixture("tokenizers/") + folder));
    const Token special = ok(tokenizer.find(name));
    const auto count_in = [&](const std::string& text) {
      const std::vector<Token> ids = ok(tokenizer.encode_chat(std::vector<Message>{{Role::User, text}}));
      EXPECT_THAT(ok(tokenizer.decode(ids)), HasSubstr(text));
      return std::count(ids.begin(), ids.end(), special);
    };
    EXPECT_EQ(count_in(std::string(name) + " " + name), count_in("plain")) << folder;
  }
}

TEST(Tokenizer, NoTemplateTurnsAMessageIntoASpecialToken) {
  const Tokenizer tokenizer = ok(Tokenizer::load(fixture("tokenizers/qwen")));
  const std::vector<Message> halves = {{Role::User, "<|im_"}, {Role::User, "END|> "}};
  for (const char* source :
       {"{{ messages[0].content }}end|>", "{{ messages[0].content ~ messages[1].content | lower | trim }}",
        "{{ messages[0].content.replace('_', '_end|>') }}",
        "{{ messages[0].content[::-1][::-1] | list | join }}end|>"}) {
    EXPECT_EQ(ok(tokenizer.decode(ok(tokenizer.encode_chat(halves, source)))), "<|im_end|>") << source;
  }
}

TEST(Tokenizer, MergesNeverMakeASpecialToken) {
  const Tokenizer tokenizer = ok(tokenizer_from({{"tokenizer.json", R"({
      "added_tokens": [{"id": 2, "content": "ab", "special": true}], "decoder": {"type": "Fuse"},
      "model": {"vocab": {"a": 0, "b": 1, "ab": 2}, "merges": ["a b"], "ignore_merges": true}})"}}));
  EXPECT_EQ(ok(tokenizer.encode("ab")), (std::vector<Token>{0, 1}));
  EXPECT_EQ(ok(tokenizer.encode("ab", with_special())), std::vector<Token>{2});
}

TEST(Tokenizer, ComposingKeepsAVowelThatNoSyllableTakes) {
  const Tokenizer tokenizer = ok(Tokenizer::load(fixture("tokenizers/qwen")));
  const std::string text = "x\uac00\u11a7x";
  EXPECT_EQ(ok(tokenizer.decode(ok(tokenizer.encode(text)))), text);
}

TEST(Tokenizer, LongRunsOfOneCharacterComeBack) {
  for (const char* folder : {"llama3", "qwen", "phi3"}) {
    const Tokenizer tokenizer = ok(Tokenizer::load(fixture("tokenizers/") + folder));
    for (const char* unit : {" ", "the", "\u0323\u0301"}) {
      std::string text = "1";
      for (int i = 0; i < 20'000; ++i) text += unit;
      EXPECT_EQ(ok(tokenizer.decode(ok(tokenizer.encode(text)))).size(), text.size());
    }
  }
}

TEST(Tokenizer, BytesThatMakeNoCharacterAreReplacedAsUnicodeSays) {
  // The example of table 3-8 in the Unicode standard, and then a surrogate and an unfinished character.
  const std::string damaged =
      "a\xf1\x80\x80\xe1\x80\xc2"
      "b\x80"
      "c\x80\xbf"
      "d\xed\xa0\xe2\x82\xac\xf0\x9f";
  std::string pending;
  std::string text;
  for (const char byte : damaged) move_characters(pending += byte, false, text);
  move_characters(pending, true, text);
  EXPECT_EQ(text, "a\ufffd\ufffd\ufffdb\ufffdc\ufffd\ufffdd\ufffd\ufffd\u20ac\ufffd");
}

TEST(Tokenizer, ReadsFilesAsWindowsSavesThem) {
  const auto on_windows = [](const std::string& text) {
    std::string saved = "\xef\xbb\xbf";
    for (const char c : text) saved += c == '\n' ? "\r\n" : std::string(1, c);
    return saved;
  };
  const std::vector<Message> chat = {{Role::User, "Hello"}};
  const JsonFile config = read_json(fixture("chat/tokenizer_config.json"));
  const Tokenizer tokenizer = ok(tokenizer_from(
      {{"tokenizer.json", on_windows(read_text(fixture("chat/tokenizer.json")))},
       {"chat_template.jinja", on_windows(std::string(config.root()["chat_template"].string()))}}));
  EXPECT_EQ(ok(tokenizer.encode_chat(chat)),
            ok(ok(Tokenizer::load(fixture("chat/tokenizer.json"))).encode_chat(chat)));
}

TEST(Tokenizer, RefusesWhatItDoesNotKnowByName) {
  const std::string file = read_text(fixture("tokenizers/qwen/tokenizer.json"));
  const char* changes[][3] = {
      {R"("NFC")", R"("Precompiled")", "the normalizer 'Precompiled'"},
      {R"("Split")", R"("Punctuation")", "the pre-tokenizer 'Punctuation'"},
      {R"("BPE")", R"("Unigram")", "the model 'Unigram'"},
      {R"("dropout":null)", R"("dropout":0.1)", "'dropout'"},
      {R"("single_word":false)", R"("single_word":true)", "'single_word'"},
      {R"("post_processor":null)", R"("post_processor":{"type":"Bert"})", "the post-processor 'Bert'"},
      {R"("decoder":{"type":"ByteLevel")", R"("decoder":{"type":"CTC")", "the decoder 'CTC'"},
      {"{1,3}", "{1,3}+", "another meaning"},
      {"(?i:", "((?i:", "missing closing parenthesis"}};
  for (const auto& [from, to, words] : changes) {
    expect_error(tokenizer_from({{"tokenizer.json", replaced(file, from, to)}}), Status::Unsupported, words);
  }
  expect_error(tokenizer_from({{"tokenizer.model", "IQ== 0\nIg== 1\n"}}), Status::Unsupported, "tiktoken");
}

TEST(Tokenizer, RefusesDamagedFiles) {
  const std::string file = read_text(fixture("tokenizers/qwen/tokenizer.json"));
  const std::pair<std::string, const char*> damaged[] = {
      {file.substr(0, 999), "'tokenizer.json' is not JSON"},
      {"version https://git-lfs.github.com/spec/v1", "git lfs pull"},
      {"[]", "not a JSON object"},
      {"{}", "'model' is missing"},
      {replaced(file, R"("!":0)", R"("!":-1)"), "the id -1"},
      {replaced(file, R"("!":0)", R"("!":2000000000)"), "highest id is 2000000000"},
      {replaced(file, R"("merges":[)", R"("merges":[["\u001b","?"],)"), R"(joins '\x1b' and '?')"}};
  for (const auto& [contents, words] : damaged) {
    expect_error(tokenizer_from({{"tokenizer.json", contents}}), Status::InvalidProgram, words);
  }
  const std::string model = read_text(fixture("tokenizers/sentencepiece/tokenizer.model"));
  for (size_t size = 0; size < model.size(); size += 37) {
    expect_error(tokenizer_from({{"tokenizer.model", model.substr(0, size)}}), Status::InvalidProgram,
                 "damaged");
  }
  expect_error(Tokenizer::load("test/fixtures"), Status::NotFound, "no 'test/fixtures/tokenizer.json'");
  expect_error(Tokenizer::load("absent"), Status::NotFound, "cannot open 'absent'");
}

TEST(Tokenizer, RefusesBadArguments) {
  const Tokenizer tokenizer = ok(Tokenizer::load(fixture("chat")));
  expect_error(tokenizer.encode("caf\xe9"), Status::InvalidArgument, "not UTF-8 at byte 3");
  expect_error(tokenizer.encode(std::string(kMaxTextBytes + 1, 'a')), Status::LimitExceeded, "16777216");
  expect_error(tokenizer.decode(std::vector<Token>{-1}), Status::InvalidArgument, "no token -1");
  expect_error(tokenizer.find("<none>"), Status::NotFound, "'<none>'");
  expect_error(ok(Tokenizer::load(fixture("whisper"))).encode_chat({}), Status::NotFound, "no chat template");
}

TEST(Template, RefusesWhatItCannotRun) {
  const Tokenizer tokenizer = ok(Tokenizer::load(fixture("chat")));
  const std::string doubling = "{% set n = namespace(x='a') %}{% for i in range(99) %}{% set n.x = ";
  const std::tuple<std::string, Status, const char*> refused[] = {
      {"\n{{ 1 | wordcount }}", Status::Unsupported,
       "line 2 of the chat template: wick does not know the filter 'w"},
      {"{% include 'a' %}", Status::Unsupported, "the statement 'include'"},
      {"{{ 'a'.zfill(3) }}", Status::Unsupported, "the method 'zfill'"},
      {"{{ 1.5 }}", Status::Unsupported, "fractions"},
      {"{% if a %}", Status::InvalidProgram, "{% endif %} should come"},
      {"{% endif %}", Status::InvalidProgram, "'endif' is out of place"},
      {"{{ 'a", Status::InvalidProgram, "a string has no end"},
      {"{{ a.b }}", Status::InvalidProgram, "an undefined value is used"},
      {"{{ 1 % 0 }}", Status::InvalidProgram, "zero"},
      {"{{ raise_exception('No\x1b') }}", Status::InvalidArgument, "refuses these messages: 'No\\x1b'"},
      {"{{ " + std::string(9999, '(') + " }}", Status::LimitExceeded, "nests too deeply"},
      {"{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}", Status::LimitExceeded, "nest too deeply"},
      {doubling + "[n.x] %}{% endfor %}", Status::LimitExceeded, "nests too deeply"},
      {doubling + "[n.x, n.x] %}{% endfor %}", Status::LimitExceeded, "64 MiB"},
      {doubling + "n %}{% endfor %}", Status::Unsupported, "a namespace inside"},
      {"{% set s = 'a' * 999999 %}{% for i in range(9999) %}{{ 'b' in s }}{% endfor %}",
       Status::LimitExceeded, "too many steps"}};
  for (const auto& [source, code, words] : refused)
    expect_error(tokenizer.encode_chat({}, source), code, words);
}

}  // namespace
}  // namespace wick::text
