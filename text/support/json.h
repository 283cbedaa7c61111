// JSON as nlohmann's parser reads it, kept in one array. A tokenizer.json has up to two million values, which
// would take ten times the memory as that library's own tree.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace wick::text {

class Json;

class JsonFile {
 public:
  /// Empty, with a null root.
  JsonFile() = default;
  JsonFile(std::string name, std::string_view contents);

  /// It is valid until the file is moved.
  Json root() const;

 private:
  friend class Json;
  class Builder;

  enum class Type : uint8_t { Null, Bool, Integer, Real, String, Array, Object };
  // A member of an object is its key, followed by its value.
  struct Node {
    int64_t
        value;  // A number, where a string starts in `strings_`, or the index after a container's last node.
    uint32_t size;  // Of a string or a container.
    Type type;
  };

  std::string name_;
  std::vector<Node> nodes_;
  std::string strings_;
};

/// A value of a JsonFile. One that is missing counts as null. Reading it as the wrong type fails with a
/// message that names the file and the key.
class Json {
 public:
  class Iterator;

  bool is_null() const { return type() == Type::Null; }
  bool is_string() const { return type() == Type::String; }
  bool is_array() const { return type() == Type::Array; }
  bool is_object() const { return type() == Type::Object; }

  std::string_view string() const;
  int64_t integer() const;
  bool flag(bool if_null = false) const;

  /// The key that it has in its object. An element of an array has the array's.
  std::string_view key() const { return key_; }
  Json operator[](std::string_view key) const;
  /// The elements of an array, or the members of an object. Null has none.
  Iterator begin() const;
  Iterator end() const;
  size_t size() const;

  /// `problem` is like "is not a token".
  [[noreturn]] void fail_as_damaged(std::string_view problem) const;
  /// `part` is like "the normalizer 'Precompiled'".
  [[noreturn]] void fail_as_unsupported(std::string_view part) const;

 private:
  friend class JsonFile;
  using Type = JsonFile::Type;
  static constexpr size_t kMissing = SIZE_MAX;

  Json(const JsonFile* file, size_t index, std::string_view key) : file_(file), index_(index), key_(key) {}
  const JsonFile::Node& node() const { return file_->nodes_[index_]; }
  Type type() const { return index_ == kMissing ? Type::Null : node().type; }
  size_t after() const;

  const JsonFile* file_;
  size_t index_;
  std::string_view key_;
};

class Json::Iterator {
 public:
  Json operator*() const;
  void operator++() { index_ = (**this).after(); }
  bool operator!=(const Iterator& other) const { return index_ != other.index_; }

 private:
  friend class Json;
  Iterator(const Json& container, size_t index) : container_(container), index_(index) {}

  Json container_;
  size_t index_;
};

}  // namespace wick::text
