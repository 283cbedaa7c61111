#include <sys/stat.h>

#include <deque>

#include <wick/text/tokenizer.h>

#include "text/chat/chat_format.h"
#include "text/support/failure.h"
#include "text/support/file.h"
#include "text/support/utf8.h"
#include "text/tokenizer/folder.h"

namespace wick::text {
namespace {

void check_file_size(std::string_view name, uint64_t bytes) {
  constexpr uint64_t kMaxFileBytes = 128 << 20;  // Gemma's tokenizer.json has 33 MB.
  if (bytes <= kMaxFileBytes) return;
  fail(Status::LimitExceeded, shown(name), " has ", bytes, " bytes, and the limit is ", kMaxFileBytes,
       ".\nCheck that it is a file of a tokenizer.");
}

std::vector<uint8_t> read_file(const std::string& path) {
  const File file(path);
  check_file_size(path, file.size);
  std::vector<uint8_t> bytes(static_cast<size_t>(file.size));
  if (!bytes.empty() && std::fread(bytes.data(), bytes.size(), 1, file.stream.get()) != 1) {
    fail(Status::IoError, "cannot read ", shown(path), ".\nCheck that nothing else is writing it.");
  }
  return bytes;
}

Tokenizer read_folder(const std::string& path) {
  std::deque<std::vector<uint8_t>> contents;
  std::vector<NamedFile> files;
  const auto add = [&](std::string_view name, const std::string& file) {
    files.push_back({name, contents.emplace_back(read_file(file))});
  };

  struct stat status = {};
  const bool is_folder = stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
  if (!is_folder) add(ends_with(path, ".json") ? "tokenizer.json" : "tokenizer.model", path);
  const std::string folder =
      is_folder ? path + (ends_with(path, "/") ? "" : "/") : path.substr(0, path.rfind('/') + 1);
  for (const char* name : kFolderFiles) {
    const bool is_second_tokenizer = starts_with(name, "tokenizer.") && !files.empty();
    if (!is_second_tokenizer && lstat((folder + name).c_str(), &status) == 0) add(name, folder + name);
  }
  return Folder::read(files, folder);
}

}  // namespace

Result<Tokenizer> Tokenizer::load(const std::string& path) {
  return catching([&] { return read_folder(path); });
}

Result<Tokenizer> Tokenizer::from_files(Span<const NamedFile> files) {
  return catching([&] {
    for (const NamedFile& file : files) {
      for (const char* name : kFolderFiles) {
        if (file.name == name) check_file_size(name, file.contents.size());
      }
    }
    return Folder::read(files, "");
  });
}

Span<const char* const> Tokenizer::file_names() { return kFolderFiles; }

Result<std::vector<Token>> Tokenizer::encode(std::string_view text, const EncodeOptions& options) const {
  return catching([&] {
    const Pipeline& pipeline = Folder::of(*this).pipeline;
    check_text(text, "the text");
    std::vector<Token> tokens;
    if (options.add_special) tokens = pipeline.before_text;
    pipeline.encode(Marked(text, !options.parse_special), tokens);
    if (options.add_special)
      tokens.insert(tokens.end(), pipeline.after_text.begin(), pipeline.after_text.end());
    return tokens;
  });
}

Result<std::string> Tokenizer::decode(Span<const Token> tokens, bool keep_special) const {
  return catching([&] {
    const Pipeline& pipeline = Folder::of(*this).pipeline;
    Detokenizer detokenizer(pipeline, keep_special);
    std::string text;
    for (const Token token : tokens) {
      if (!pipeline.has(token)) {
        fail(Status::InvalidArgument, "there is no token ", token, ", as the ids go from 0 to ", size() - 1,
             ".\nCheck that the tokenizer is the model's own.");
      }
      detokenizer.add(token, text);
    }
    detokenizer.finish(text);
    return text;
  });
}

Result<std::vector<Token>> Tokenizer::encode_chat(Span<const Message> messages,
                                                  std::string_view chat_template) const {
  return catching([&] {
    for (const Message& message : messages) check_message(message.role, message.text);
    return ChatFormat(*this, chat_template).encode(messages);
  });
}

size_t Tokenizer::size() const { return folder_ ? folder_->pipeline.size() : 0; }

Result<Token> Tokenizer::find(std::string_view name) const {
  return catching([&] {
    const Token token = Folder::of(*this).pipeline.find(std::string(name));
    if (token == kNoToken) fail(Status::NotFound, "the tokenizer has no token ", shown(name));
    return token;
  });
}

}  // namespace wick::text
