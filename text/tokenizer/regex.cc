#include "text/tokenizer/regex.h"

#include <pcre2.h>

#include <algorithm>
#include <string>

#include "text/support/failure.h"
#include "text/support/utf8.h"

namespace wick::text {
namespace {

[[noreturn]] void refuse(std::string_view pattern, std::string_view reason) {
  fail(Status::Unsupported, "the tokenizer has the regular expression ", shown(pattern),
       ", which wick cannot read: ", reason, ".\nUse a model with another tokenizer.");
}

std::string reason_for(int error) {
  PCRE2_UCHAR text[128] = {};
  pcre2_get_error_message(error, text, sizeof(text));
  return reinterpret_cast<const char*>(text);
}

bool is_digit(char c) { return c >= '0' && c <= '9'; }

std::string translated(std::string_view pattern) {
  std::string result;
  bool in_class = false;
  for (std::string_view rest = pattern; !rest.empty();) {
    const std::string_view item = rest.substr(0, rest[0] == '\\' ? 2 : 1);
    rest.remove_prefix(item.size());
    const bool is_other_class = item.size() == 2 && std::string_view("wWbBhHvV").find(item[1]) != item.npos;
    const bool is_set_operation = in_class && (item == "[" || (item == "&" && starts_with(rest, "&")));
    const bool repeats_count = !in_class && is_digit(item[0]) && starts_with(rest, "}+");
    if (is_other_class || is_set_operation || repeats_count) {
      refuse(pattern,
             "PCRE2 gives " + shown(std::string(item).append(rest.substr(0, 2))) + " another meaning");
    }
    if (item == "[" || item == "]") in_class = item == "[";

    if (item == "\\s" || item == "\\S") {  // PCRE2's own has U+180E too.
      result += item == "\\s" ? "\\p{White_Space}" : "\\P{White_Space}";
    } else if ((item == "\\p" || item == "\\P") && starts_with(rest, "{") && rest.find('}') > 3) {
      // To PCRE2 a script's bare name means its extensions too.
      result.append(item).append("{sc:");
      rest.remove_prefix(1);
    } else {
      result += item;
    }
  }
  return result;
}

}  // namespace

Regex Regex::of_pattern(std::string_view pattern) { return {pattern, false}; }
Regex Regex::of_literal(std::string_view text) { return {text, true}; }

Regex::Regex(std::string_view pattern, bool is_literal) {
  constexpr size_t kMaxBytes = 16384;
  if (pattern.size() > kMaxBytes) refuse(pattern, "it is too long");
  const std::string text = is_literal ? std::string(pattern) : translated(pattern);
  const uint32_t options = is_literal ? PCRE2_LITERAL : PCRE2_UCP | PCRE2_MULTILINE | PCRE2_NEVER_BACKSLASH_C;
  int error = 0;
  size_t offset = 0;
  pcre2_code* code = pcre2_compile(reinterpret_cast<PCRE2_SPTR>(text.c_str()), text.size(),
                                   PCRE2_UTF | options, &error, &offset, nullptr);
  if (code == nullptr) refuse(pattern, reason_for(error));
  code_ = std::shared_ptr<pcre2_code>(code, pcre2_code_free);
}

std::vector<Range> Regex::find_all(std::string_view text) const {
  const std::unique_ptr<pcre2_match_data, void (*)(pcre2_match_data*)> match(
      pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
  const std::unique_ptr<pcre2_match_context, void (*)(pcre2_match_context*)> limits(
      pcre2_match_context_create(nullptr), pcre2_match_context_free);
  if (!match || !limits) throw std::bad_alloc();
  // Real patterns go back over a run of characters a few times at most.
  pcre2_set_match_limit(limits.get(), static_cast<uint32_t>(std::min<uint64_t>(
                                          10'000 + uint64_t{16} * text.size(), UINT32_MAX)));
  pcre2_set_heap_limit(limits.get(), 64 << 10);  // In KiB.

  std::vector<Range> found;
  for (size_t at = 0; at < text.size();) {
    const int status =
        pcre2_match(static_cast<const pcre2_code*>(code_.get()), reinterpret_cast<PCRE2_SPTR>(text.data()),
                    text.size(), at, PCRE2_NO_UTF_CHECK, match.get(), limits.get());
    if (status == PCRE2_ERROR_NOMATCH) break;
    if (status < 0) {
      fail(Status::LimitExceeded, "the tokenizer's regular expression gives up on ",
           shown(text.substr(at, 32)), ": ", reason_for(status), ".\nSplit the text into parts.");
    }
    const size_t* ends = pcre2_get_ovector_pointer(match.get());
    found.push_back({ends[0], ends[1]});
    at = ends[1];
    if (ends[0] == at && at < text.size()) at += first_character(text.substr(at)).size;
  }
  return found;
}

}  // namespace wick::text
