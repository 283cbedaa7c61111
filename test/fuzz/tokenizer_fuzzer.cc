// Reads any bytes as a tokenizer.json or a tokenizer.model, with a tokenizer_config.json after a line that
// has only a form feed. What is accepted must encode and decode.
#include <wick/text/tokenizer.h>

#include "test/fuzz/support/text_seeds.h"

using namespace wick;  // NOLINT(google-build-using-namespace)

constexpr std::string_view kDivider = "\n\f\n";

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer calls it.
extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  for (const std::string name : {"llama3", "qwen", "phi3", "gemma", "rare", "sentencepiece"}) {
    const std::string start = "tokenizers/" + name + "/tokenizer";
    std::string seed = fuzz::text_fixture(start + ".json") + fuzz::text_fixture(start + ".model");
    fuzz::offer_seed(seed.append(kDivider).append(fuzz::text_fixture(start + "_config.json")));
  }
  // Small, so that changes fall on the steps and not on the vocabulary.
  fuzz::offer_seed(
      R"({"added_tokens":[{"id":3,"content":"<s>","special":true,"normalized":true,"lstrip":true}],
"normalizer":{"type":"Sequence","normalizers":[{"type":"NFKC"},{"type":"Replace","pattern":{"String":" "},"content":"a"}]},
"pre_tokenizer":{"type":"Split","pattern":{"Regex":"\\p{L}+|[^\\s]"},"behavior":"Contiguous"},
"decoder":{"type":"Metaspace","replacement":"b"},"model":{"vocab":{"a":0,"b":1,"ab":2},"merges":["a b"]}})");
  return 0;
}

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer calls it.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  const size_t divider = input.rfind(kDivider);
  std::vector<text::NamedFile> files = {{text::starts_with(input, "{") ? "tokenizer.json" : "tokenizer.model",
                                         fuzz::as_bytes(input.substr(0, divider))}};
  if (divider != input.npos) {
    files.push_back({"tokenizer_config.json", fuzz::as_bytes(input.substr(divider + kDivider.size()))});
  }
  const Result<text::Tokenizer> tokenizer = text::Tokenizer::from_files(files);
  if (!fuzz::succeeded(tokenizer)) return 0;

  text::EncodeOptions options;
  options.parse_special = size % 2 == 0;
  const auto tokens =
      tokenizer->encode(" abab It's  12 <s>e\u0301\u0323 \u874b\U0001f56f\r\n<|end|> #..", options);
  if (!fuzz::succeeded(tokens)) return 0;
  const Result<std::string> decoded = tokenizer->decode(*tokens, true);
  fuzz::require(decoded.ok(), "every token that is made can be decoded", decoded.error().message());
  fuzz::require_utf8(*decoded);
  return 0;
}
