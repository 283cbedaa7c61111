// Continues a prompt with a language model's likeliest tokens, and prints each as it comes.
// Usage: generate MODEL MAX_NEW_TOKENS END_TOKEN TOKEN...
//
// The model takes tokens [1, n] and the position of the first [1], and gives the logits of the next token.
// Its KV cache is state that the Module keeps between runs, so each token is given to it only once.

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <iostream>
#include <string>
#include <string_view>
#include <vector>

#include <wick/module.h>

namespace {

wick::Result<int64_t> next_token(wick::Module& model, const std::vector<int64_t>& tokens, int64_t position) {
  const auto count = static_cast<int32_t>(tokens.size());
  const auto outputs =
      model.forward({wick::TensorView(tokens.data(), {1, count}), wick::TensorView(&position, {1})});
  if (!outputs) return outputs.error();
  const bool has_tensor = !outputs->empty() && (*outputs)[0].kind() == wick::Kind::Tensor;
  const auto logits = has_tensor ? (*outputs)[0].tensor().elements<float>() : wick::Span<const float>();
  if (logits.empty()) return wick::Error(wick::Status::Unsupported, "the model gave no float32 logits");
  return std::max_element(logits.begin(), logits.end()) - logits.begin();
}

bool parse(std::string_view word, int64_t& number) {
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
  return error == std::errc() && end == word.data() + word.size() && number >= 0;
}

int fail(const std::string& message) {
  std::cerr << "error: " << message << "\n";
  return 1;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 5) {
    std::cerr << "usage: generate MODEL MAX_NEW_TOKENS END_TOKEN TOKEN...\n";
    return 2;
  }
  std::vector<int64_t> numbers;
  for (int i = 2; i < argc; ++i) {
    if (!parse(argv[i], numbers.emplace_back())) return fail(std::string(argv[i]) + " is not a whole number");
  }
  const int64_t max_new_tokens = numbers[0];
  const int64_t end_token = numbers[1];

  auto model = wick::Module::load(argv[1]);
  if (!model) return fail(model.error().message());

  // The first run is the prefill, which reads the whole prompt. Each later one reads the latest token.
  std::vector<int64_t> unread(numbers.begin() + 2, numbers.end());
  int64_t position = 0;
  for (int64_t i = 0; i < max_new_tokens; ++i) {
    const auto token = next_token(*model, unread, position);
    if (!token) return fail(token.error().message());
    std::cout << *token << "\n" << std::flush;
    if (*token == end_token) break;
    position += static_cast<int64_t>(unread.size());
    unread = {*token};
  }
  return 0;
}
