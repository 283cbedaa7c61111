#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <wick/export.h>
#include <wick/result.h>
#include <wick/span.h>

namespace wick::text {

struct Folder;

using Token = int32_t;

enum class Role : uint8_t { System, User, Assistant };

struct Message {
  Role role = Role::User;
  std::string text;
};

/// A file of a model's Hugging Face folder, in memory, such as an asset of an app.
struct NamedFile {
  std::string_view name;  ///< Like "tokenizer.json".
  Bytes contents;
};

/// Set its members by name, as more may be added.
struct EncodeOptions {
  /// Adds the tokens that the model expects around a text, such as the one that begins it.
  bool add_special = false;
  /// Reads the name of a special token, such as "<|im_end|>", as that token. Never set it for users' text.
  bool parse_special = false;
};

/// The tokenizer of a model's Hugging Face folder, with the folder's chat template and other settings.
///
/// Ownership: a copy is another handle to the same tables.
/// Threads: every function may be called from any thread at any time.
/// All text is UTF-8.
class WICK_API Tokenizer {
 public:
  /// `path` is the folder, or a tokenizer.json or tokenizer.model in it.
  static Result<Tokenizer> load(const std::string& path);
  /// The files are borrowed only during the call. Those that file_names() does not list are ignored.
  static Result<Tokenizer> from_files(Span<const NamedFile> files);
  /// The files that wick reads if a folder has them.
  static Span<const char* const> file_names();

  Result<std::vector<Token>> encode(std::string_view text, const EncodeOptions& options = {}) const;
  /// Bytes that make no character become U+FFFD.
  Result<std::string> decode(Span<const Token> tokens, bool keep_special = false) const;

  /// The messages in the chat format, up to where the assistant's next reply begins. `chat_template` is
  /// Jinja, as in transformers. Empty means the folder's. The text of a message never becomes a special
  /// token.
  Result<std::vector<Token>> encode_chat(Span<const Message> messages,
                                         std::string_view chat_template = {}) const;

  /// One more than the highest id.
  size_t size() const;
  /// The token that the vocabulary spells this way, such as "<|im_end|>".
  Result<Token> find(std::string_view name) const;

 private:
  friend struct Folder;
  explicit Tokenizer(std::shared_ptr<const Folder> folder) : folder_(std::move(folder)) {}

  std::shared_ptr<const Folder> folder_;
};

}  // namespace wick::text
