// Filters, methods and functions.
#include "text/jinja/builtins.h"

#include <algorithm>
#include <ctime>

#include "text/support/failure.h"
#include "text/support/utf8.h"

namespace wick::text::jinja {
namespace {

using Type = Value::Type;

// Python's whitespace has four control characters more than Unicode's.
bool is_stripped(std::string_view character, const Value& set) {
  if (set.is(Type::String)) return set.text().find(character) != std::string::npos;
  const int32_t code = first_character(character).code;
  return is_space(code) || (code >= 0x1c && code <= 0x1f);
}

Value stripped(const Marked& whole, const Value& set, bool left, bool right) {
  if (set.weight() > 256) fail_as_unknown("stripping so many characters");
  std::string_view text = whole.text();
  while (left && !text.empty() && is_stripped(text.substr(0, first_character(text).size), set)) {
    text.remove_prefix(first_character(text).size);
  }
  const size_t start = whole.size() - text.size();
  while (right && !text.empty() && is_stripped(text.substr(text.size() - last_character(text).size), set)) {
    text.remove_suffix(last_character(text).size);
  }
  return Value(whole.part(start, text.size()));
}

Value::Items split(const Marked& whole, const Value& separator, const Value& most) {
  if (!separator.is(Type::String) || separator.text().empty()) fail_as_unknown("splitting with no separator");
  Value::Items parts;
  size_t start = 0;
  for (int64_t left = most.is(Type::Undefined) ? -1 : std::max<int64_t>(most.number(), -1); left != 0;
       --left) {
    const size_t found = find_in(whole.text(), separator.text(), start);
    if (found == std::string::npos) break;
    check_weight(uint64_t{parts.size()} * sizeof(Value));
    parts.emplace_back(whole.part(start, found - start));
    start = found + separator.text().size();
  }
  parts.emplace_back(whole.part(start));
  return parts;
}

Value join(const Value::Items& items, const Marked& between) {
  Marked result;
  for (const Value& item : items) {
    if (&item != items.data()) result.append(between);
    result.append(item.printed());
    check_weight(result.size());
  }
  return Value(std::move(result));
}

Value in_case(std::string_view name, const Marked& text) {
  Marked result;
  for (size_t at = 0; at < text.size(); ++at) {
    char letter = text.text()[at];
    if (static_cast<uint8_t>(letter) >= 0x80) fail_as_unknown(shown(name) + " beyond ASCII");
    const bool is_upper = name == "upper" || (name == "capitalize" && at == 0);
    if (is_upper && letter >= 'a' && letter <= 'z') letter = static_cast<char>(letter - 'a' + 'A');
    if (!is_upper && letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
    result.append({&letter, 1}, text.has_foreign(at, 1));
  }
  return Value(std::move(result));
}

Value string_method(std::string_view name, const Marked& text, const Arguments& arguments) {
  const Value first = arguments.get(0, name == "split" ? "sep" : "chars");
  if (name == "replace") {
    arguments.expect_at_most(3, name);
    return join(split(text, arguments.get(0, "old"), arguments.get(2, "count")),
                arguments.get(1, "new").string());
  }
  if (name == "split") return Value(split(text, first, arguments.get(1, "maxsplit")));
  arguments.expect_at_most(1, name);
  if (name == "strip" || name == "lstrip" || name == "rstrip") {
    return stripped(text, first, name != "rstrip", name != "lstrip");
  }
  if (name == "startswith" || name == "endswith") {
    const Value::Items parts = first.is(Type::List) ? first.items() : Value::Items{first};
    return Value::boolean(std::any_of(parts.begin(), parts.end(), [&](const Value& part) {
      return (name == "startswith" ? starts_with : ends_with)(text.text(), part.text());
    }));
  }
  if (name == "upper" || name == "lower" || name == "capitalize") return in_case(name, text);
  if (name == "join") return join(first.items(), text);
  fail_as_unknown("the method " + shown(name) + " of strings");
}

// select, reject, selectattr and rejectattr.
Value selected(std::string_view name, const Value& value, const Arguments& arguments) {
  const size_t test = ends_with(name, "attr") ? 1 : 0;
  const Arguments operand{{arguments.get(test + 1, "")}, {}};
  Value::Items kept;
  if (value.is_true())
    check_weight(value.length() * (operand.positional[0].weight() + arguments.get(0, "").weight()));
  for (const Value& item : value.is_true() ? value.items() : Value::Items()) {
    const Value tested = test == 1 ? item.at(arguments.get(0, "")) : item;
    const bool passes = arguments.positional.size() > test
                            ? apply_test(arguments.positional[test].text(), tested, operand)
                            : tested.is_true();
    if (passes == starts_with(name, "select")) kept.push_back(item);
  }
  return Value(std::move(kept));
}

Value range(const Arguments& arguments) {
  constexpr int64_t kMost = 100'000;  // As in Jinja's sandbox.
  const Value::Items& given = arguments.positional;
  const int64_t start = given.size() > 1 ? given[0].number() : 0;
  const int64_t stop = arguments.get(given.size() > 1 ? 1 : 0, "").number();
  const int64_t step = given.size() > 2 ? given[2].number() : 1;
  if (step == 0 || std::max({start, stop, step}) > kMost || std::min({start, stop, step}) < -kMost) {
    fail_as_invalid("a range is endless or too long");
  }
  Value::Items numbers;
  for (int64_t i = start; step > 0 ? i < stop : i > stop; i += step) numbers.push_back(Value::integer(i));
  return Value(std::move(numbers));
}

Value local_time(const Value& format) {
  const std::time_t now = std::time(nullptr);
  std::tm parts = {};
  localtime_r(&now, &parts);
  char text[256];
  const size_t size = std::strftime(text, sizeof(text), std::string(format.text()).c_str(), &parts);
  std::string bytes(text, size);
  std::string whole;  // The app's locale may have another encoding.
  move_characters(bytes, true, whole);
  return Value(Marked(whole, format.string().has_foreign()));
}

}  // namespace

Value Arguments::get(size_t index, std::string_view name) const {
  if (index < positional.size()) return positional[index];
  for (const auto& [key, value] : named) {
    if (key.text() == name) return value;
  }
  return {};
}

void Arguments::expect_at_most(size_t count, std::string_view callee) const {
  if (positional.size() + named.size() > count) fail_as_unknown("so many arguments of " + shown(callee));
}

Value call_method(std::string_view name, const Value& owner, const Arguments& arguments) {
  if (owner.is(Type::String)) return string_method(name, owner.string(), arguments);
  if (owner.is(Type::Undefined)) owner.fail_as_not("the owner of a method");
  if (owner.is(Type::Dict) && name == "get") {
    const Value found = owner.at(arguments.get(0, ""));
    if (!found.is(Type::Undefined)) return found;
    return arguments.positional.size() > 1 ? arguments.positional[1] : Value::none();
  }
  if (!owner.is(Type::Dict) || (name != "items" && name != "keys" && name != "values")) {
    fail_as_unknown("the method " + shown(name));
  }
  Value::Items items;
  for (const auto& [key, value] : owner.members()) {
    items.push_back(name == "items" ? Value(Value::Items{key, value}) : name == "keys" ? key : value);
  }
  return Value(std::move(items));
}

Value apply_filter(std::string_view name, const Value& value, const Arguments& arguments) {
  if (name == "default" || name == "d") {
    const bool is_missing =
        arguments.get(1, "boolean").is_true() ? !value.is_true() : value.is(Type::Undefined);
    const Value other = arguments.get(0, "default_value");
    return !is_missing ? value : other.is(Type::Undefined) ? Value(std::string_view()) : other;
  }
  if (name == "trim") return string_method("strip", value.printed(), arguments);
  if (name == "upper" || name == "lower" || name == "capitalize" || name == "replace") {
    return string_method(name, value.printed(), arguments);
  }
  if (name == "select" || name == "reject" || name == "selectattr" || name == "rejectattr") {
    return selected(name, value, arguments);
  }
  if (name == "join") {
    arguments.expect_at_most(1, name);
    return join(value.items(), arguments.get(0, "d").printed());
  }
  if (name == "map" && arguments.positional.empty()) {
    arguments.expect_at_most(1, name);
    Value::Items items = value.items();
    for (Value& item : items) item = item.at(arguments.get(0, "attribute"));
    return Value(std::move(items));
  }
  if (name == "length" || name == "count") return Value::integer(static_cast<int64_t>(value.length()));
  if (name == "string" || name == "safe") return Value(value.printed());
  if (name == "list") return Value(value.items());
  if (name == "first" || name == "last")
    return Value(value.items()).at(Value::integer(name == "first" ? 0 : -1));
  if (name == "reverse") return slice(value, {}, {}, Value::integer(-1));
  if (name == "items")
    return value.is(Type::Undefined) ? Value(Value::Items()) : call_method(name, value, {});
  fail_as_unknown("the filter " + shown(name));
}

bool is_builtin_function(std::string_view name) {
  return name == "raise_exception" || name == "strftime_now" || name == "namespace" || name == "range";
}

Value call_function(std::string_view name, const Arguments& arguments) {
  if (name == "raise_exception") {
    fail(Status::InvalidArgument,
         "the chat template refuses these messages: ", shown(arguments.get(0, "message").printed().text()),
         ".\nChange them, or give a template of your own.");
  }
  if (name == "strftime_now") return local_time(arguments.get(0, "format"));
  if (name == "range") return range(arguments);
  if (name == "namespace" && arguments.positional.empty()) return Value::name_space(arguments.named);
  fail_as_unknown("this call of " + shown(name));
}

}  // namespace wick::text::jinja
