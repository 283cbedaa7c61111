// What wick::text adds to a language model's time, and what speculation saves.
// Usage: chat_cost MODEL TOKENIZER [THREADS [ROUNDS]]
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include <wick/text.h>

#include "text/chat/chat_format.h"
#include "text/chat/decoder.h"
#include "text/chat/guesser.h"
#include "text/chat/metadata.h"
#include "text/chat/reply_text.h"
#include "text/chat/sampler.h"
#include "text/support/failure.h"

namespace wick::text {
namespace {

constexpr size_t kTokens = 96;
constexpr int kRounds = 5;

constexpr char kQuote[] =
    "Repeat this text exactly, word for word:\n\nThe keeper climbed the stairs each evening, trimmed the "
    "wick, and "
    "filled the lamp with oil. Then he wound the clockwork that turned the lens, wrote the weather in his "
    "book, and "
    "watched the ships go by until the sun came up over the water. In winter the storms kept the supply boat "
    "away "
    "for weeks, and he lived on salted fish and hard bread.";
constexpr const char* kPrompts[][2] = {{"a quote", kQuote},
                                       {"a story", "Write a story about a cat who goes to sea."},
                                       {"a list", "List ten animals, and say what each one eats."},
                                       {"code", "Write a Python function that merges two sorted lists."},
                                       {"a short answer", "What is the capital of France?"}};

template <class Step>
double seconds_of(Step step) {
  const auto start = std::chrono::steady_clock::now();
  step();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

struct Setup {
  Model model;
  Tokenizer tokenizer;
  ConversationOptions options;
};

// The steps of a reply, with the model's time apart from the rest.
void print_overhead(const Setup& setup, const char* name, Sampling sampling) {
  sampling.seed = 0;
  sampling.stop = {"\nUser:"};
  Session session = session_of(setup.model, setup.options.threads);
  Decoder decoder(session, Signature::of(setup.model, "forward"), cache_size(session));
  const ChatFormat format(setup.tokenizer, "");
  Sampler sampler(sampling);
  ReplyText reply(format.folder().pipeline, sampling.stop);
  Guesser guesser;
  std::vector<Token> sequence;
  double own = seconds_of([&] {
    sequence = format.encode(std::vector<Message>{{Role::User, kPrompts[1][1]}});
  });
  Span<const float> logits = decoder.read(sequence, 1, [] {});
  double model = 0;
  std::string text;
  for (size_t i = 0; i < kTokens; ++i) {
    own += seconds_of([&] {
      sequence.push_back(sampler.pick(logits, sequence));
      reply.add(sequence.back(), text);
      guesser.settle(guesser.guess(sequence, 1).size());
    });
    model += seconds_of([&] { logits = decoder.read(sequence, 1, [] {}); });
  }
  std::printf("%-28s %6.0f us beside the model's %6.0f us: %.2f%%\n", name, own / kTokens * 1e6,
              model / kTokens * 1e6, own / model * 100);
}

void print_overheads(const Setup& setup) {
  std::puts("Tokenizing, sampling and streaming, for each token:");
  Sampling sampling;
  print_overhead(setup, "greedy", sampling);
  sampling.temperature = 0.7F;
  print_overhead(setup, "temperature 0.7", sampling);
  sampling.top_p = 0.9F;
  print_overhead(setup, "and top-p 0.9", sampling);
  sampling.top_k = 40;
  sampling.repetition_penalty = 1.1F;
  print_overhead(setup, "and top-k 40, penalty 1.1", sampling);
}

// From the first piece on, so without reading the prompt.
double seconds_of_reply(Conversation& chat, const char* prompt) {
  Sampling sampling;
  sampling.max_tokens = kTokens;
  must(chat.rewind(0));
  must(chat.ask(prompt, sampling));
  must(chat.next());
  return seconds_of([&] {
    while (!must(chat.next()).empty()) {
    }
  });
}

void print_speculation(const Setup& setup, int rounds) {
  ConversationOptions plain = setup.options;
  plain.speculate = false;
  Conversation guessing = must(Conversation::start(setup.model, setup.tokenizer, setup.options));
  Conversation careful = must(Conversation::start(setup.model, setup.tokenizer, plain));
  std::printf("\nSpeed with speculation against without, the median of %d pairs:\n", rounds);
  for (const auto& [name, prompt] : kPrompts) {
    std::vector<double> ratios(static_cast<size_t>(rounds));
    for (double& ratio : ratios)
      ratio = seconds_of_reply(careful, prompt) / seconds_of_reply(guessing, prompt);
    std::sort(ratios.begin(), ratios.end());
    const ReplyInfo info = must(guessing.reply_info());
    const bool is_same = must(guessing.messages())[1].text == must(careful.messages())[1].text;
    std::printf("%-28s %.2f times, with %zu of %zu tokens guessed%s\n", name, ratios[ratios.size() / 2],
                info.guessed_tokens, info.reply_tokens, is_same ? "" : ", and another text");
  }
  must(guessing.ask("And of Spain?"));
  const ReplyInfo info = must(guessing.reply_info());
  std::printf("\nA second turn reads %zu of its %zu tokens.\n", info.read_tokens, info.prompt_tokens);
}

}  // namespace
}  // namespace wick::text

int main(int argc, char** argv) {
  using namespace wick::text;  // NOLINT(google-build-using-namespace)
  if (argc < 3 || argc > 5) {
    (void)std::fputs("usage: chat_cost MODEL TOKENIZER [THREADS [ROUNDS]]\n", stderr);
    return 2;
  }
  const wick::Result<void> done = catching([&] {
    Setup setup{must(wick::Model::load(argv[1])), must(Tokenizer::load(argv[2])), {}};
    setup.options.threads = argc > 3 ? std::strtoul(argv[3], nullptr, 10) : 0;
    print_overheads(setup);
    print_speculation(setup,
                      argc > 4 ? std::max(1, static_cast<int>(std::strtol(argv[4], nullptr, 10))) : kRounds);
  });
  if (!done) (void)std::fprintf(stderr, "error: %s\n", done.error().message().c_str());
  return done ? 0 : 1;
}
