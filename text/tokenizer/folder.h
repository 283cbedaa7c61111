#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <wick/text/tokenizer.h>

#include "text/support/json.h"
#include "text/tokenizer/pipeline.h"

namespace wick::text {

inline constexpr const char* kFolderFiles[] = {
    "tokenizer.json",    "tokenizer.model",     "tokenizer_config.json",  "special_tokens_map.json",
    "added_tokens.json", "chat_template.jinja", "generation_config.json",
};

/// All that wick reads of a model's Hugging Face folder.
struct Folder {
  Pipeline pipeline;
  std::string chat_template;  ///< Empty if it has none.
  /// Such as {"bos_token", "<s>"}, which a chat template may use.
  std::vector<std::pair<std::string, std::string>> named_tokens;
  JsonFile generation_config;

  /// `prefix` goes before the name of a file in a message.
  static Tokenizer read(Span<const NamedFile> given, const std::string& prefix);
  static const Folder& of(const Tokenizer& tokenizer);

  /// The token of a name like "eos_token", or kNoToken.
  Token named_token(std::string_view name) const;
};

}  // namespace wick::text
