// Runs any text as a chat template. What it makes must be UTF-8.
#include "test/fuzz/support/text_seeds.h"
#include "text/jinja/render.h"
#include "text/support/json.h"

using namespace wick;  // NOLINT(google-build-using-namespace)

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer calls it.
extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  const text::JsonFile cases("cases.json", fuzz::text_fixture("tokenizers/qwen/cases.json"));
  for (const text::Json group : cases.root()["chats"]) {
    if (group["template"].is_string()) fuzz::offer_seed(group["template"].string());
  }
  for (const std::string name : {"llama3", "gemma"}) {
    const text::JsonFile config(name, fuzz::text_fixture("tokenizers/" + name + "/tokenizer_config.json"));
    fuzz::offer_seed(config.root()["chat_template"].string());
  }
  return 0;
}

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer calls it.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using text::jinja::Value;
  const auto message = [](const char* role, const char* content) {
    return Value::dict(
        {{Value("role"), Value(role)}, {Value("content"), Value(text::Marked(content, true))}});
  };
  const Value messages(
      Value::Items{message("user", " e\u0301 \u874b\u3000"), message("assistant", "a</think>\nb")});
  const Result<text::Marked> rendered = text::catching([&] {
    const text::jinja::Node body = text::jinja::parse({reinterpret_cast<const char*>(data), size});
    return text::jinja::render(
        body, {{"messages", messages}, {"tools", Value::none()}, {"bos_token", Value("<s>")}});
  });
  if (fuzz::succeeded(rendered)) fuzz::require_utf8(rendered->text());
  return 0;
}
