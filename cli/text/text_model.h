#pragma once

#include <string>
#include <string_view>

#include <wick/model.h>
#include <wick/text/tokenizer.h>

#include "cli/text/text_commands.h"

namespace wick::cli {

struct TextModel {
  Model model;
  text::Tokenizer tokenizer;
};

Result<TextModel> load_text_model(const TextModelOptions& options);

/// A model's text, with every control character but newline and tab escaped, so that it cannot drive a
/// terminal.
std::string harmless(std::string_view text);

}  // namespace wick::cli
