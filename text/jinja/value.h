#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <wick/status.h>

#include "text/support/marked.h"

namespace wick::text::jinja {

struct Node;

/// Thrown where the line is not known. The renderer adds it.
struct Problem {
  Status code;
  std::string text;
};

[[noreturn]] void fail_as_invalid(std::string problem);
/// `what` is like "the filter 'foo'".
[[noreturn]] void fail_as_unknown(const std::string& what);

/// A value of Python, as far as templates need them. Copies are cheap. Only a namespace can change, and none
/// can be put inside another value, so there are no cycles.
class Value {
 public:
  enum class Type : uint8_t { Undefined, None, Bool, Integer, String, List, Dict, Namespace, Function };
  using Items = std::vector<Value>;
  using Members = std::vector<std::pair<Value, Value>>;

  /// The most bytes that a value may take if it is written out.
  static constexpr uint64_t kMaxWeight = 64 << 20;

  Value() = default;
  explicit Value(Marked text);
  explicit Value(std::string_view text) : Value(Marked(text)) {}
  explicit Value(Items items);
  static Value none() { return Value(Type::None); }
  static Value boolean(bool value) { return Value(Type::Bool, value ? 1 : 0); }
  static Value integer(int64_t value) { return Value(Type::Integer, value); }
  static Value dict(Members members);
  static Value name_space(const Members& members);
  /// With null, one of wick's own.
  static Value function(const Node* macro);

  Type type() const { return type_; }
  bool is(Type type) const { return type_ == type; }
  bool is_number() const { return is(Type::Integer) || is(Type::Bool); }
  bool is_true() const;
  /// About the work of reading all of it.
  uint64_t weight() const { return weight_; }

  /// These fail for a value of another type.
  int64_t number() const;
  const Marked& string() const;
  std::string_view text() const { return string().text(); }
  const Members& members() const;
  const Node* macro() const { return macro_; }

  /// What a loop goes over: the items of a list, the keys of a dict or the characters of a string.
  Items items() const;
  size_t length() const;
  /// `value[key]`, which is undefined if there is none.
  Value at(const Value& key) const;
  Value at(std::string_view key) const { return at(Value(key)); }
  /// Only for a namespace.
  void set(const Value& key, const Value& value) const;
  /// As `{{ value }}` writes it.
  Marked printed() const;

  bool operator==(const Value& other) const;
  [[noreturn]] void fail_as_not(const char* wanted) const;

 private:
  explicit Value(Type type, int64_t number = 0) : type_(type), number_(number) {}
  const Items& list() const { return *static_cast<const Items*>(shared_.get()); }
  void count_in(const Value& part);

  Type type_ = Type::Undefined;
  uint8_t depth_ = 0;
  int64_t number_ = 0;
  uint64_t weight_ = 16;
  const Node* macro_ = nullptr;
  std::shared_ptr<void> shared_;
};

void check_weight(uint64_t weight);

}  // namespace wick::text::jinja
