#include <random>
#include <thread>

#include "test/text/helpers.h"
#include "text/support/failure.h"
#include "text/support/utf8.h"

namespace wick::text {
namespace {

constexpr const char* kExports[] = {"chat.pte", "chat_optimum.pte", "chat_export_llm.pte", "chat_static.pte"};

Sampling at_most(size_t tokens) {
  Sampling sampling;
  sampling.max_tokens = tokens;
  return sampling;
}

ConversationOptions with_context(size_t context, bool drops = false) {
  ConversationOptions options;
  options.context = context;
  options.drop_oldest_turns = drops;
  return options;
}

ReplyInfo info_of(const Conversation& chat) { return ok(chat.reply_info()); }

TEST(Conversation, EveryExportGivesTransformersRepliesAndReadsOnlyNewTokens) {
  const std::vector<Message> turns = expected_chat();
  for (const char* model : kExports) {
    SCOPED_TRACE(model);
    Conversation chat = start_chat(model);
    size_t known = 0;
    for (size_t i = 0; i < turns.size(); i += 2) {
      const auto check_piece = [](std::string_view piece) {
        ok(catching([&] { check_text(piece, "a piece"); }));
      };
      EXPECT_EQ(ok(chat.reply(turns[i].text, {}, check_piece)), turns[i + 1].text);
      const ReplyInfo info = info_of(chat);
      EXPECT_EQ(info.finish, Finish::EndOfTurn);
      EXPECT_EQ(info.context, 192U);
      EXPECT_EQ(info.read_tokens, info.prompt_tokens - known);
      known = info.prompt_tokens + info.reply_tokens;
    }
    EXPECT_EQ(ok(chat.messages()), turns);

    ok(chat.rewind(2));
    EXPECT_EQ(ok(chat.reply(turns[2].text)), turns[3].text);
    EXPECT_EQ(info_of(chat).read_tokens, 1U);
  }
}

TEST(Conversation, ModelsWithoutAPlainCacheGivePyTorchsReplies) {
  const std::vector<Message> turns = expected_chat("recurrent");
  for (const char* model : {"recurrent.pte", "uncached.pte"}) {
    Conversation chat = start_chat(model);
    EXPECT_EQ(ok(chat.reply(turns[0].text, at_most(8))), turns[1].text) << model;
    ok(chat.reply("Forget this.", at_most(30)));
    EXPECT_EQ(info_of(chat).read_tokens < info_of(chat).prompt_tokens, model == std::string("recurrent.pte"));
    ok(chat.rewind(2));
    EXPECT_EQ(ok(chat.reply(turns[2].text, at_most(8))), turns[3].text) << model;
    EXPECT_EQ(info_of(chat).guessed_tokens, 0U);
  }
}

TEST(Conversation, AfterAnyStepsItRepliesAsAFreshOneWithItsMessages) {
  const std::vector<Message> turns = expected_chat();
  std::mt19937 random(0);
  for (const char* model : {"chat.pte", "chat_export_llm.pte", "recurrent.pte"}) {
    Conversation chat = start_chat(model);
    for (int step = 0; step < 30; ++step) {
      const size_t count = ok(chat.messages()).size();
      const std::string& prompt = turns[random() % 2 * 2].text;
      const size_t choice = count >= 6 ? 0 : random() % 5;
      if (choice == 0) {
        ok(chat.rewind(random() % (count / 2 + 1) / 2 * 2));
      } else if (choice == 1) {
        chat = ok(chat.fork());
      } else if (choice == 2) {
        const std::vector<uint8_t> saved = ok(chat.save());
        chat = start_chat(model);
        ok(chat.restore(saved));
      } else if (choice == 3) {
        ok(chat.ask(prompt));
        for (size_t pieces = random() % 3; pieces > 0; --pieces) ok(chat.next());
      } else {
        Conversation fresh = start_chat(model);
        for (const Message& message : ok(chat.messages())) ok(fresh.add(message.role, message.text));
        EXPECT_EQ(ok(chat.reply(prompt, at_most(6))), ok(fresh.reply(prompt, at_most(6)))) << model << step;
      }
    }
  }
}

TEST(Conversation, ForksAndSavedCopiesKeepTheCacheAndRunInParallel) {
  const std::vector<Message> turns = expected_chat();
  Conversation chat = start_chat();
  ok(chat.reply(turns[0].text));
  Conversation fork = ok(chat.fork());
  Conversation copy = start_chat();
  ok(copy.restore(ok(chat.save())));
  std::thread other([&] { EXPECT_EQ(ok(fork.reply(turns[2].text)), turns[3].text); });
  EXPECT_EQ(ok(chat.reply(turns[2].text)), turns[3].text);
  other.join();
  EXPECT_EQ(ok(copy.reply(turns[2].text)), turns[3].text);
  EXPECT_EQ(info_of(fork).read_tokens, info_of(chat).read_tokens);
  EXPECT_EQ(info_of(copy).read_tokens, info_of(chat).read_tokens);
}

TEST(Conversation, ARefusedRestoreChangesNothing) {
  const std::vector<Message> turns = expected_chat();
  Conversation chat = start_chat();
  ok(chat.reply(turns[0].text));
  const std::vector<uint8_t> saved = ok(chat.save());
  for (size_t at = 0; at < saved.size(); at += 1 + at / 16) {
    std::vector<uint8_t> damaged = saved;
    damaged[at] ^= 1;
    EXPECT_FALSE(chat.restore({saved.data(), at})) << at;
    if (at < 200) {
      EXPECT_FALSE(chat.restore(damaged)) << at;
    }
  }
  EXPECT_FALSE(chat.restore(ok(start_chat("recurrent.pte").save())));
  EXPECT_EQ(ok(chat.reply(turns[2].text)), turns[3].text);
}

TEST(Conversation, SpeculationGuessesAQuoteAndChangesNoReply) {
  const std::vector<Message> turns = expected_chat();
  ConversationOptions plain;
  plain.speculate = false;
  for (const char* model : {"chat.pte", "chat_optimum.pte"}) {
    Conversation guessing = start_chat(model);
    Conversation careful = start_chat(model, plain);
    EXPECT_EQ(ok(guessing.reply(turns[4].text)), turns[5].text);
    EXPECT_GT(info_of(guessing).guessed_tokens * 3, info_of(guessing).reply_tokens);
    for (uint64_t seed = 0; seed < 12; ++seed) {
      Sampling sampling = at_most(12 + seed * 3);
      sampling.temperature = 1.4F;
      sampling.seed = seed;
      ok(guessing.rewind(0));
      ok(careful.rewind(0));
      EXPECT_EQ(ok(guessing.reply(turns[4].text, sampling)), ok(careful.reply(turns[4].text, sampling)));
      EXPECT_EQ(info_of(guessing).reply_tokens, info_of(careful).reply_tokens);
      EXPECT_EQ(info_of(careful).guessed_tokens, 0U);
    }
  }
}

TEST(Conversation, PenalizesAsTransformersDoes) {
  const std::vector<Message> turns = expected_chat("penalized");
  Sampling sampling = at_most(12);
  sampling.repetition_penalty = 5;
  Conversation chat = start_chat();
  EXPECT_EQ(ok(chat.reply(turns[0].text, sampling)), turns[1].text);
  EXPECT_EQ(info_of(chat).finish, Finish::MaxTokens);
}

TEST(Conversation, StopsBeforeAnyPartOfItsReply) {
  const std::vector<Message> turns = expected_chat();
  const std::string& whole = turns[1].text;
  Conversation chat = start_chat();
  for (size_t start = 0; start < whole.size(); start += 2) {
    Sampling sampling;
    sampling.stop = {"wick is not", whole.substr(start, 7)};
    ok(chat.rewind(0));
    EXPECT_EQ(ok(chat.reply(turns[0].text, sampling)), whole.substr(0, whole.find(sampling.stop[1])));
    EXPECT_EQ(info_of(chat).finish, Finish::Stop);
  }
  Sampling never;
  never.stop = {"candle.!"};
  ok(chat.rewind(0));
  EXPECT_EQ(ok(chat.reply(turns[0].text, never)), whole);
}

TEST(Conversation, CancelKeepsTheTextSoFarAndSparesTheNextReply) {
  const std::vector<Message> turns = expected_chat();
  Conversation chat = start_chat();
  const std::string start =
      ok(chat.reply(turns[0].text, {}, [&](std::string_view /*piece*/) { chat.cancel(); }));
  EXPECT_TRUE(!start.empty() && start.size() < turns[1].text.size() && starts_with(turns[1].text, start));
  EXPECT_EQ(info_of(chat).finish, Finish::Cancelled);
  EXPECT_EQ(ok(chat.messages())[1].text, start);

  for (int round = 0; round < 20; ++round) {
    ok(chat.rewind(0));
    ok(chat.ask(turns[4].text));
    std::thread other([&] { chat.cancel(); });
    while (!ok(chat.next()).empty()) {
    }
    other.join();
    ok(chat.rewind(0));
    EXPECT_EQ(ok(chat.reply(turns[0].text)), turns[1].text);
  }
}

TEST(Conversation, AFullContextLosesNothing) {
  const std::vector<Message> turns = expected_chat();
  Conversation sizing = start_chat();
  ok(sizing.reply(turns[0].text));
  const std::string three_tokens = ok(start_chat().reply(turns[0].text, at_most(3)));

  Conversation chat = start_chat("chat.pte", with_context(info_of(sizing).prompt_tokens + 3));
  Sampling holding_back;
  holding_back.stop = {three_tokens + "!"};
  expect_error(chat.reply(turns[0].text, holding_back), Status::LimitExceeded, "the context is full");
  EXPECT_EQ(info_of(chat).finish, Finish::Failed);
  expect_error(chat.ask("More."), Status::LimitExceeded, "the context is full");
  EXPECT_EQ(ok(chat.messages()), (std::vector<Message>{turns[0], {Role::Assistant, three_tokens}}));
}

TEST(Conversation, DropsWholeTurnsButNotTheSystemMessage) {
  const std::vector<Message> turns = expected_chat();
  const Tokenizer tokenizer = ok(Tokenizer::load(fixture("chat")));
  for (size_t context = 80; context < 120; context += 7) {  // Some of these fill up in the middle of a reply.
    Conversation chat = start_chat("chat.pte", with_context(context, true));
    ok(chat.add(Role::System, "Be kind."));
    for (size_t turn = 0; turn < 8; ++turn) {
      EXPECT_EQ(ok(chat.reply(turns[turn % 2 * 2].text)), turns[turn % 2 * 2 + 1].text);
      std::vector<Message> seen = ok(chat.messages());
      ASSERT_EQ(seen.size(), 3 + 2 * turn);
      const ReplyInfo info = info_of(chat);
      seen.erase(seen.begin() + 1, seen.begin() + 1 + static_cast<ptrdiff_t>(info.dropped_messages));
      seen.pop_back();
      EXPECT_EQ(seen[1].role, Role::User);
      EXPECT_EQ(info.prompt_tokens, ok(tokenizer.encode_chat(seen)).size());
      EXPECT_LE(info.prompt_tokens + info.reply_tokens, context);
    }
    EXPECT_GT(info_of(chat).dropped_messages, 0U);
    expect_error(chat.ask(std::string(context, '7')), Status::LimitExceeded, "this turn has");
  }
}

TEST(Conversation, TakingATurnBackDropsNoMoreOfThem) {
  Conversation chat = start_chat("chat.pte", with_context(160, true));
  for (size_t turn = 0; turn < 12; ++turn) {
    const std::string message = "Number " + std::to_string(turn);
    const std::string reply = ok(chat.reply(message, at_most(4)));
    const size_t dropped = info_of(chat).dropped_messages;
    ok(chat.rewind(2 * turn));
    EXPECT_EQ(ok(chat.reply(message, at_most(4))), reply);
    EXPECT_EQ(info_of(chat).dropped_messages, dropped);
  }
  EXPECT_GT(info_of(chat).dropped_messages, 0U);
}

TEST(Conversation, AReplyThatContinuesAMessageKeepsItsFirstSpace) {
  ConversationOptions options;
  options.chat_template = "{% for message in messages %}{{ message.content }}{% endfor %}";
  std::string source = read_text(fixture("chat/tokenizer.json"));
  const std::string plain = ok(start_chat("chat.pte", options).reply("A wick is", at_most(4)));
  ASSERT_EQ(plain[0], ' ');
  // As Llama 2's does, this decoder takes a space off the start of a text.
  const size_t begin = source.find('{', source.find("\"decoder\""));
  source.insert(source.find('}', begin) + 1,
                R"(,{"type":"Fuse"},{"type":"Strip","content":" ","start":1,"stop":0}]})");
  source.insert(begin, R"({"type":"Sequence","decoders":[)");
  const Tokenizer stripping = ok(tokenizer_from({{"tokenizer.json", source}}));
  Conversation chat = ok(Conversation::start(ok(Model::load(fixture("chat.pte"))), stripping, options));
  EXPECT_EQ(ok(chat.reply("A wick is", at_most(4))), plain);
}

TEST(Conversation, TheTemplateAloneSaysWhereATurnEnds) {
  const std::vector<Message> turns = expected_chat();
  ConversationOptions options;
  options.chat_template = read_json(fixture("chat/tokenizer_config.json")).root()["chat_template"].string();
  const Tokenizer bare = ok(tokenizer_from({{"tokenizer.json", read_text(fixture("chat/tokenizer.json"))}}));
  Conversation chat = ok(Conversation::start(ok(Model::load(fixture("chat_export_llm.pte"))), bare, options));
  EXPECT_EQ(ok(chat.reply(turns[0].text)), turns[1].text);
}

TEST(Conversation, RefusesWhatDoesNotFit) {
  const Model model = ok(Model::load(fixture("chat.pte")));
  const Tokenizer tokenizer = ok(Tokenizer::load(fixture("chat")));
  const auto start = [&](const std::string& path) {
    return Conversation::start(ok(Model::load(path)), tokenizer);
  };
  expect_error(start("test/fixtures/mlp_xnnpack.pte"), Status::Unsupported,
               "not the method of a language model");
  expect_error(start(fixture("whisper.pte")), Status::Unsupported, "wick transcribe");
  expect_error(Conversation::start(model, tokenizer, with_context(193)), Status::LimitExceeded, "the 192");
  const Tokenizer small = ok(tokenizer_from(
      {{"tokenizer.json", R"({"decoder": {"type": "Fuse"}, "model": {"vocab": {"a": 0}, "merges": []}})"}}));
  expect_error(Conversation::start(model, small), Status::InvalidArgument, "the tokenizer has 1.");

  Conversation chat = start_chat();
  Sampling sampling;
  sampling.top_p = 1.1F;
  expect_error(chat.ask("Hi", sampling), Status::InvalidArgument, "top_p is 1.1.");
  expect_error(chat.ask("\xff"), Status::InvalidArgument, "not UTF-8");
  expect_error(chat.rewind(1), Status::InvalidArgument, "only 0");
  EXPECT_EQ(ok(chat.next()), "");
  const Conversation taker = std::move(chat);
  expect_error(chat.next(), Status::InvalidArgument, "moved from");  // NOLINT(bugprone-use-after-move)
}

}  // namespace
}  // namespace wick::text
