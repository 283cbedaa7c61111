#include "text/jinja/value.h"

#include <algorithm>

#include "text/support/utf8.h"

namespace wick::text::jinja {
namespace {

// Members are looked for one by one.
void check_member_count(size_t count) {
  if (count > 64) throw Problem{Status::LimitExceeded, "a dict or a namespace has more than 64 members"};
}

}  // namespace

void fail_as_invalid(std::string problem) { throw Problem{Status::InvalidProgram, std::move(problem)}; }
void fail_as_unknown(const std::string& what) {
  throw Problem{Status::Unsupported, "wick does not know " + what};
}

void check_weight(uint64_t weight) {
  if (weight > Value::kMaxWeight) throw Problem{Status::LimitExceeded, "a value grows past 64 MiB"};
}

Value::Value(Marked text) : type_(Type::String) {
  weight_ += text.size();
  check_weight(weight_);
  shared_ = std::make_shared<Marked>(std::move(text));
}

Value::Value(Items items) : type_(Type::List) {
  for (const Value& item : items) count_in(item);
  shared_ = std::make_shared<Items>(std::move(items));
}

Value Value::dict(Members members) {
  check_member_count(members.size());
  Value result(Type::Dict);
  for (const auto& [key, value] : members) {
    result.count_in(key);
    result.count_in(value);
  }
  result.shared_ = std::make_shared<Members>(std::move(members));
  return result;
}

Value Value::name_space(const Members& members) {
  Value result = dict(members);
  result.type_ = Type::Namespace;
  return result;
}

Value Value::function(const Node* macro) {
  Value result(Type::Function);
  result.macro_ = macro;
  return result;
}

void Value::count_in(const Value& part) {
  constexpr int kMaxNesting = 32;
  if (part.is(Type::Namespace)) fail_as_unknown("a namespace inside another value");
  if (part.depth_ >= kMaxNesting) throw Problem{Status::LimitExceeded, "a value nests too deeply"};
  depth_ = std::max(depth_, static_cast<uint8_t>(part.depth_ + 1));
  weight_ += part.weight_ + sizeof(Value);
  check_weight(weight_);
}

bool Value::is_true() const {
  if (is(Type::String)) return !text().empty();
  if (is(Type::List) || is(Type::Dict)) return length() > 0;
  return number_ != 0 || is(Type::Namespace) || is(Type::Function);
}

void Value::fail_as_not(const char* wanted) const {
  constexpr const char* kNames[] = {"an undefined value", "none",   "a boolean", "a number",
                                    "a string",           "a list", "a dict",    "a namespace",
                                    "a function"};
  fail_as_invalid(std::string(kNames[static_cast<size_t>(type_)]) + " is used as " + wanted);
}

int64_t Value::number() const {
  if (!is_number()) fail_as_not("a number");
  return number_;
}

const Marked& Value::string() const {
  if (!is(Type::String)) fail_as_not("a string");
  return *static_cast<const Marked*>(shared_.get());
}

const Value::Members& Value::members() const {
  if (!is(Type::Dict) && !is(Type::Namespace)) fail_as_not("a dict");
  return *static_cast<const Members*>(shared_.get());
}

Value::Items Value::items() const {
  if (is(Type::List)) return list();
  check_weight(uint64_t{length()} * sizeof(Value));
  Items result;
  if (is(Type::Dict)) {
    for (const auto& [key, value] : members()) result.push_back(key);
  }
  for (size_t at = 0; is(Type::String) && at < text().size(); at += result.back().text().size()) {
    result.emplace_back(string().part(at, first_character(text().substr(at)).size));
  }
  return result;
}

size_t Value::length() const {
  if (is(Type::Undefined)) return 0;
  if (is(Type::List)) return list().size();
  if (is(Type::Dict)) return members().size();
  if (!is(Type::String)) fail_as_not("a list");
  const auto begins_character = [](char byte) { return (byte & 0xc0) != 0x80; };
  return static_cast<size_t>(std::count_if(text().begin(), text().end(), begins_character));
}

Value Value::at(const Value& key) const {
  if (is(Type::Undefined)) fail_as_not("a list or a dict");
  if (is(Type::Dict) || is(Type::Namespace)) {
    const auto has_key = [&](const auto& member) { return member.first == key; };
    const auto found = std::find_if(members().rbegin(), members().rend(), has_key);
    return found == members().rend() ? Value() : found->second;
  }
  if (!key.is_number() || !(is(Type::List) || is(Type::String))) return {};
  const auto count = static_cast<int64_t>(length());
  if (key.number_ < -count || key.number_ >= count) return {};
  const auto index = static_cast<size_t>(key.number_ < 0 ? key.number_ + count : key.number_);
  if (is(Type::List)) return list()[index];
  size_t start = 0;
  for (size_t i = 0; i < index; ++i) start += first_character(text().substr(start)).size;
  return Value(string().part(start, first_character(text().substr(start)).size));
}

void Value::set(const Value& key, const Value& value) const {
  if (!is(Type::Namespace)) fail_as_not("a namespace");
  if (value.is(Type::Namespace)) fail_as_unknown("a namespace inside another value");
  Members& all = *static_cast<Members*>(shared_.get());
  const auto found =
      std::find_if(all.rbegin(), all.rend(), [&](const auto& member) { return member.first == key; });
  if (found == all.rend()) {
    check_member_count(all.size() + 1);
    all.emplace_back(key, value);
  } else {
    found->second = value;
  }
}

Marked Value::printed() const {
  switch (type_) {
    case Type::Undefined: return {};
    case Type::None: return Marked("None");
    case Type::Bool: return Marked(number_ != 0 ? "True" : "False");
    case Type::Integer: return Marked(std::to_string(number_));
    case Type::String: return string();
    default: fail_as_unknown("how to print a list, a dict or a function");
  }
}

bool Value::operator==(const Value& other) const {
  if (is_number() && other.is_number()) return number_ == other.number_;
  if (type_ != other.type_) return false;
  if (is(Type::String)) return text() == other.text();
  if (is(Type::List)) return list() == other.list();
  if (!is(Type::Dict)) return shared_ == other.shared_ && macro_ == other.macro_;
  const auto is_in_other = [&](const auto& member) { return other.at(member.first) == member.second; };
  return weight_ == other.weight_ && std::all_of(members().begin(), members().end(), is_in_other);
}

}  // namespace wick::text::jinja
