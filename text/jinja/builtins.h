// What a template can call. Each throws a Problem for a name that it does not know.
#pragma once

#include <string_view>

#include "text/jinja/value.h"

namespace wick::text::jinja {

struct Arguments {
  Value::Items positional;
  Value::Members named;

  /// Undefined if it is not given.
  Value get(size_t index, std::string_view name) const;
  /// Refuses more than wick would heed.
  void expect_at_most(size_t count, std::string_view callee) const;
};

/// As std::string_view::find(), whose time can be quadratic.
size_t find_in(std::string_view text, std::string_view part, size_t start = 0);

Value apply_operator(std::string_view word, const Value& left, const Value& right);
Value slice(const Value& whole, const Value& start, const Value& stop, const Value& step);
bool apply_test(std::string_view name, const Value& value, const Arguments& arguments);
Value apply_filter(std::string_view name, const Value& value, const Arguments& arguments);
Value call_method(std::string_view name, const Value& owner, const Arguments& arguments);

bool is_builtin_function(std::string_view name);
Value call_function(std::string_view name, const Arguments& arguments);

}  // namespace wick::text::jinja
