// Operators, slices and tests.
#include <algorithm>
#include <cstring>

#include "text/jinja/builtins.h"
#include "text/support/failure.h"

namespace wick::text::jinja {
namespace {

using Type = Value::Type;

bool contains(const Value& whole, const Value& part) {
  if (whole.is(Type::String)) return find_in(whole.text(), part.text()) != std::string::npos;
  const Value::Items items = whole.items();
  return std::find(items.begin(), items.end(), part) != items.end();
}

Value joined(Marked left, const Marked& right) {
  left.append(right);
  return Value(std::move(left));
}

Value repeated(const Marked& text, int64_t count) {
  const auto times = static_cast<uint64_t>(text.size() == 0 ? 0 : std::max<int64_t>(count, 0));
  check_weight(times);
  check_weight(times * text.size());
  Marked result;
  for (uint64_t i = 0; i < times; ++i) result.append(text);
  return Value(std::move(result));
}

int64_t arithmetic(std::string_view word, int64_t a, int64_t b) {
  constexpr int64_t kMost = INT32_MAX;  // So that nothing overflows.
  if (std::max(a, b) > kMost || std::min(a, b) < -kMost) fail_as_unknown("numbers of more than 32 bits");
  if (word == "+") return a + b;
  if (word == "-") return a - b;
  if (word == "*") return a * b;
  if (word != "//" && word != "%") fail_as_unknown("the operator " + shown(word));
  if (b == 0) fail_as_invalid("it divides by zero");
  const int64_t floor = a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
  return word == "//" ? floor : a - floor * b;
}

bool is_less(const Value& a, const Value& b) {
  return a.is(Type::String) ? a.text() < b.text() : a.number() < b.number();
}

}  // namespace

size_t find_in(std::string_view text, std::string_view part, size_t start) {
  if (part.empty()) return start;
  const void* found = memmem(text.data() + start, text.size() - start, part.data(), part.size());
  return found == nullptr ? std::string::npos
                          : static_cast<size_t>(static_cast<const char*>(found) - text.data());
}

Value apply_operator(std::string_view word, const Value& left, const Value& right) {
  if (word == "==" || word == "!=") return Value::boolean((left == right) == (word == "=="));
  if (word == "<" || word == ">=") return Value::boolean(is_less(left, right) == (word == "<"));
  if (word == ">" || word == "<=") return Value::boolean(is_less(right, left) == (word == ">"));
  if (word == "in" || word == "not in") return Value::boolean(contains(right, left) == (word == "in"));
  if (word == "~") return joined(left.printed(), right.printed());
  if (left.is(Type::String)) {
    if (word == "+") return joined(left.string(), right.string());
    if (word == "*") return repeated(left.string(), right.number());
    fail_as_unknown("the operator " + shown(word) + " on strings");
  }
  if (word == "+" && left.is(Type::List) && right.is(Type::List)) {
    Value::Items items = left.items();
    for (Value& item : right.items()) items.push_back(std::move(item));
    return Value(std::move(items));
  }
  return Value::integer(arithmetic(word, left.number(), right.number()));
}

Value slice(const Value& whole, const Value& start, const Value& stop, const Value& step) {
  if (!whole.is(Type::List) && !whole.is(Type::String)) whole.fail_as_not("a list");
  const auto is_given = [](const Value& bound) {
    return !bound.is(Type::Undefined) && !bound.is(Type::None);
  };
  const auto count = static_cast<int64_t>(whole.length());
  const int64_t stride = is_given(step) ? std::clamp(step.number(), -count - 1, count + 1) : 1;
  if (stride == 0) fail_as_invalid("a slice has a step of 0");
  const int64_t lowest = stride > 0 ? 0 : -1;
  const int64_t highest = lowest + count;
  const auto place = [&](const Value& bound, int64_t otherwise) {
    if (!is_given(bound)) return otherwise;
    return std::clamp(bound.number() < 0 ? bound.number() + count : bound.number(), lowest, highest);
  };
  const int64_t end = place(stop, stride > 0 ? highest : lowest);

  const Value::Items items = whole.items();
  Value::Items taken;
  Marked text;
  for (int64_t i = place(start, stride > 0 ? lowest : highest); stride > 0 ? i < end : i > end; i += stride) {
    const Value& item = items[static_cast<size_t>(i)];
    if (whole.is(Type::String)) {
      text.append(item.string());
    } else {
      taken.push_back(item);
    }
  }
  return whole.is(Type::String) ? Value(std::move(text)) : Value(std::move(taken));
}

bool apply_test(std::string_view name, const Value& value, const Arguments& arguments) {
  if (name == "defined") return !value.is(Type::Undefined);
  if (name == "undefined") return value.is(Type::Undefined);
  if (name == "none") return value.is(Type::None);
  if (name == "boolean") return value.is(Type::Bool);
  if (name == "true" || name == "false") return value.is(Type::Bool) && value.is_true() == (name == "true");
  if (name == "integer") return value.is(Type::Integer);
  if (name == "number") return value.is_number();
  if (name == "string") return value.is(Type::String);
  if (name == "mapping") return value.is(Type::Dict);
  if (name == "iterable" || name == "sequence") {
    return value.is(Type::List) || value.is(Type::Dict) || value.is(Type::String) ||
           value.is(Type::Undefined);
  }
  if (name == "odd" || name == "even") return (value.number() % 2 == 0) == (name == "even");
  if (name == "equalto" || name == "eq" || name == "==") return value == arguments.get(0, "other");
  if (name == "ne" || name == "!=") return !(value == arguments.get(0, "other"));
  if (name == "in") return contains(arguments.get(0, "seq"), value);
  fail_as_unknown("the test " + shown(name));
}

}  // namespace wick::text::jinja
