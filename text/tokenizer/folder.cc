#include "text/tokenizer/folder.h"

#include <charconv>

#include "text/support/failure.h"
#include "text/support/utf8.h"

namespace wick::text {
namespace {

class Files {
 public:
  Files(Span<const NamedFile> files, const std::string& prefix) : files_(files), prefix_(prefix) {}

  std::string name(std::string_view file) const { return shown(prefix_ + std::string(file)); }

  std::optional<std::string_view> contents(std::string_view file) const {
    for (const NamedFile& given : files_) {
      if (given.name != file) continue;
      const std::string_view bytes(reinterpret_cast<const char*>(given.contents.data()),
                                   given.contents.size());
      if (starts_with(bytes, "version https://git-lfs")) {
        fail(Status::InvalidProgram, name(file),
             " is only a pointer of Git LFS.\nRun `git lfs pull` in its folder.");
      }
      if (starts_with(bytes, "\xff\xfe") || starts_with(bytes, "\xfe\xff")) {
        fail(Status::InvalidProgram, name(file), " is UTF-16.\nSave it as UTF-8.");
      }
      return bytes;
    }
    return std::nullopt;
  }

  JsonFile json(std::string_view file) const {
    const auto bytes = contents(file);
    return bytes ? JsonFile(name(file), *bytes) : JsonFile();
  }

 private:
  Span<const NamedFile> files_;
  const std::string& prefix_;
};

// It is "<s>" or {"content": "<s>"}.
std::string token_name(Json entry) {
  return std::string((entry.is_object() ? entry["content"] : entry).string());
}

void read_added_tokens(const Files& files, Json config, Pipeline& pipeline) {
  for (const Json entry : config["added_tokens_decoder"]) {
    Token id = kNoToken;
    const char* end = entry.key().data() + entry.key().size();
    if (std::from_chars(entry.key().data(), end, id).ptr != end || id < 0)
      entry.fail_as_damaged("is not an id");
    read_added_token(entry, id, pipeline);
  }
  if (files.contents("tokenizer.json") || config["added_tokens_decoder"].size() > 0) return;
  // The oldest form does not say which tokens are special, so none may come from a message.
  const JsonFile added = files.json("added_tokens.json");
  for (const Json id : added.root()) pipeline.added[std::string(id.key())] = {read_token(id), true};
}

void read_named_tokens(Json settings, Folder& folder) {
  const auto make_special = [&](const std::string& name) {
    const auto token = folder.pipeline.added.find(name);
    if (token != folder.pipeline.added.end()) token->second.special = true;
  };
  for (const Json entry : settings) {
    if (ends_with(entry.key(), "_token") && (entry.is_string() || entry.is_object())) {
      folder.named_tokens.emplace_back(entry.key(), token_name(entry));
      make_special(token_name(entry));
    } else if (ends_with(entry.key(), "_special_tokens") && (entry.is_array() || entry.is_object())) {
      for (const Json token : entry) make_special(token_name(token));
    }
  }
}

// The setting is a template, or a list of them with names.
std::string_view default_template(Json setting) {
  if (setting.is_string()) return setting.string();
  for (const Json entry : setting) {
    if (entry["name"].string() == "default") return entry["template"].string();
  }
  return {};
}

}  // namespace

Tokenizer Folder::read(Span<const NamedFile> given, const std::string& prefix) {
  const Files files(given, prefix);
  auto folder = std::make_shared<Folder>();
  Pipeline& pipeline = folder->pipeline;
  const JsonFile config_file = files.json("tokenizer_config.json");
  const Json config = config_file.root();

  const bool has_json = files.contents("tokenizer.json").has_value();
  if (has_json) {
    pipeline = read_tokenizer_json(files.json("tokenizer.json").root());
  } else if (const auto model = files.contents("tokenizer.model")) {
    pipeline = read_sentencepiece(files.name("tokenizer.model"), *model, config);
  } else {
    fail(Status::NotFound, "there is no ", files.name("tokenizer.json"), " or ",
         files.name("tokenizer.model"), ".\nUse the model's folder from Hugging Face.");
  }
  read_added_tokens(files, config, pipeline);
  read_named_tokens(files.json("special_tokens_map.json").root(), *folder);
  read_named_tokens(config, *folder);
  pipeline.prepare();

  if (!has_json) {
    const Token first = folder->named_token("bos_token");
    const Token last = folder->named_token("eos_token");
    if (config["add_bos_token"].flag(true) && first != kNoToken) pipeline.before_text = {first};
    if (config["add_eos_token"].flag() && last != kNoToken) pipeline.after_text = {last};
  }
  folder->chat_template =
      files.contents("chat_template.jinja").value_or(default_template(config["chat_template"]));
  folder->generation_config = files.json("generation_config.json");
  return Tokenizer(std::move(folder));
}

const Folder& Folder::of(const Tokenizer& tokenizer) {
  if (!tokenizer.folder_) fail(Status::InvalidArgument, "the tokenizer has been moved from");
  return *tokenizer.folder_;
}

Token Folder::named_token(std::string_view name) const {
  Token token = kNoToken;
  for (const auto& [key, text] : named_tokens) {
    if (key == name) token = pipeline.find(text);
  }
  return token;
}

}  // namespace wick::text
