#pragma once

#include <cstddef>
#include <memory>
#include <string_view>
#include <vector>

namespace wick::text {

struct Range {
  size_t start;
  size_t end;
};

/// A regular expression of a tokenizer.json. Those are written for Oniguruma, and run here on PCRE2. What the
/// two read differently is translated or refused. Copies share the compiled form, on any threads.
class Regex {
 public:
  static Regex of_pattern(std::string_view pattern);
  static Regex of_literal(std::string_view text);

  /// `text` must be UTF-8.
  std::vector<Range> find_all(std::string_view text) const;

 private:
  Regex(std::string_view pattern, bool is_literal);

  std::shared_ptr<void> code_;
};

}  // namespace wick::text
