#include "cli/text/text_model.h"

namespace wick::cli {

Result<TextModel> load_text_model(const TextModelOptions& options) {
  ModelOptions model_options;
  model_options.data_paths = options.data;
  Result<Model> model = Model::load(options.model, model_options);
  if (!model) return model.error();
  Result<text::Tokenizer> tokenizer = text::Tokenizer::load(options.tokenizer);
  if (!tokenizer) return tokenizer.error();
  return TextModel{*std::move(model), *std::move(tokenizer)};
}

std::string harmless(std::string_view text) {
  constexpr char kHex[] = "0123456789abcdef";
  std::string result;
  for (size_t i = 0; i < text.size(); ++i) {
    // In UTF-8, the controls from U+0080 to U+009F are 0xC2 and then their code.
    const bool is_high = text[i] == '\xc2' && i + 1 < text.size() && static_cast<uint8_t>(text[i + 1]) < 0xa0;
    if (is_high) ++i;
    const auto byte = static_cast<uint8_t>(text[i]);
    if (is_high || byte == 0x7f || (byte < 0x20 && byte != '\n' && byte != '\t')) {
      result += {'\\', 'x', kHex[byte >> 4], kHex[byte & 15]};
    } else {
      result += text[i];
    }
  }
  return result;
}

}  // namespace wick::cli
