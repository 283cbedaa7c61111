#include "text/chat/metadata.h"

#include <algorithm>

#include "text/support/failure.h"

namespace wick::text {
namespace {

// What a constant method gives. A model that lacks it has none.
std::vector<int64_t> numbers_of(Session& session, std::string_view method) {
  std::vector<int64_t> numbers;
  if (!session.method_info(method)) return numbers;
  const auto values = must(session.run(method));
  for (const ValueView& value : values) {
    if (value.kind() == Kind::Int) numbers.push_back(value.as_int());
    for (const int64_t number : value.tensor().elements<int64_t>()) numbers.push_back(number);
  }
  return numbers;
}

}  // namespace

Session session_of(const Model& model, size_t threads) {
  SessionOptions options;
  options.threads = threads;
  return must(model.session(options));
}

size_t cache_size(Session& session) {
  // To export_llm, the second is the most tokens in a run. optimum has only that name, for the cache's size.
  for (const char* method : {"get_max_context_len", "get_max_seq_len"}) {
    const std::vector<int64_t> numbers = numbers_of(session, method);
    if (!numbers.empty() && numbers[0] > 0)
      return static_cast<size_t>(std::min<int64_t>(numbers[0], INT32_MAX));
  }
  return 0;
}

std::vector<Token> tokens_of(Json setting) {
  if (!setting.is_null() && !setting.is_array()) return {read_token(setting)};
  std::vector<Token> tokens;
  for (const Json id : setting) tokens.push_back(read_token(id));
  return tokens;
}

std::vector<Token> end_tokens(Session& session, const Folder& folder) {
  std::vector<Token> tokens = tokens_of(folder.generation_config.root()["eos_token_id"]);
  tokens.push_back(folder.named_token("eos_token"));
  for (const char* method : {"get_eos_ids", "get_eos_id"}) {  // The second is optimum's.
    for (const int64_t id : numbers_of(session, method)) {
      if (id >= 0 && id <= INT32_MAX) tokens.push_back(static_cast<Token>(id));
    }
  }
  return tokens;
}

void check_vocabulary(const Folder& folder, size_t vocabulary) {
  // Models pad their logits, and tokenizers have ids for images, so the two are seldom equal.
  const auto [fewer, more] = std::minmax({folder.pipeline.size(), vocabulary});
  if (more - fewer <= 128 + more / 25) return;
  fail(Status::InvalidArgument, "the model has ", vocabulary, " tokens, but the tokenizer has ",
       folder.pipeline.size(), ".\nUse the tokenizer of the model that was exported.");
}

}  // namespace wick::text
