#include "text/tokenizer/normalizer.h"

#include <utf8proc.h>

#include <algorithm>

#include <wick/span.h>

#include "text/support/failure.h"
#include "text/support/utf8.h"

namespace wick::text {
namespace {

using Type = Normalizer::Type;

bool is_ascii(char byte) { return static_cast<uint8_t>(byte) < 0x80; }
int combining_class(int32_t code) { return utf8proc_get_property(code)->combining_class; }

// utf8proc_map() would do, but it sorts a run of marks in quadratic time.
std::string in_form(std::string_view text, Type form) {
  const bool composes = form == Type::Nfc || form == Type::Nfkc;
  const bool is_compatible = form == Type::Nfkc || form == Type::Nfkd;
  const auto options =
      static_cast<utf8proc_option_t>(UTF8PROC_STABLE | (composes ? UTF8PROC_COMPOSE : UTF8PROC_DECOMPOSE) |
                                     (is_compatible ? UTF8PROC_COMPAT : 0));
  std::vector<int32_t> codes;
  while (!text.empty()) {
    constexpr int kLongestDecomposition = 18;
    int32_t parts[kLongestDecomposition];
    const Character next = first_character(text);
    const auto count = utf8proc_decompose_char(next.code, parts, kLongestDecomposition, options, nullptr);
    codes.insert(codes.end(), parts, parts + count);
    text.remove_prefix(next.size);
  }
  for (auto marks = codes.begin(); marks != codes.end();) {
    const auto end =
        std::find_if(marks, codes.end(), [](int32_t code) { return combining_class(code) == 0; });
    std::stable_sort(marks, end,
                     [](int32_t a, int32_t b) { return combining_class(a) < combining_class(b); });
    marks = end == marks ? end + 1 : end;
  }
  const auto count =
      utf8proc_normalize_utf32(codes.data(), static_cast<utf8proc_ssize_t>(codes.size()), options);
  std::string result;
  for (const int32_t code : Span<const int32_t>(codes.data(), static_cast<size_t>(count))) {
    append_character(code, result);
  }
  return result;
}

// Nothing combines with an ASCII character that follows it, so the text is done in runs, which keep their
// marks.
Marked in_form(const Marked& marked, Type form) {
  const std::string_view text = marked.text();
  // Nor with U+11A7, which utf8proc would lose after a Hangul syllable.
  const auto starts_run = [&](size_t at) {
    return is_ascii(text[at]) || starts_with(text.substr(at), "\xe1\x86\xa7");
  };
  Marked result;
  for (size_t start = 0, end = 0; start < text.size(); start = end) {
    for (++end; end < text.size() && !starts_run(end);) ++end;
    const std::string_view run = text.substr(start, end - start);
    const std::string normal = run.size() == 1 ? std::string(run) : in_form(run, form);
    if (normal == run) {
      result.append(marked, start, run.size());
    } else {
      result.append(normal, marked.has_foreign(start, run.size()));
    }
  }
  return result;
}

Marked replaced(const Marked& marked, const Normalizer& step) {
  Marked result;
  size_t start = 0;
  for (size_t found = 0; (found = marked.text().find(step.pattern, start)) != std::string::npos;) {
    result.append(marked, start, found - start);
    result.append(step.content, marked.has_foreign(found, step.pattern.size()));
    start = found + step.pattern.size();
  }
  result.append(marked, start);
  return result;
}

}  // namespace

Marked normalized(const std::vector<Normalizer>& steps, Marked text) {
  constexpr size_t kMostGrowth = 32;
  const size_t limit = kMostGrowth * (text.size() + 1);
  for (const Normalizer& step : steps) {
    if (text.size() == 0) break;
    if (step.type == Type::Prepend) {
      Marked longer(step.content);
      longer.append(text);
      text = std::move(longer);
    } else {
      text = step.type == Type::Replace ? replaced(text, step) : in_form(text, step.type);
    }
    if (text.size() > limit) {
      fail(Status::LimitExceeded, "the tokenizer's normalizer makes a text over ", kMostGrowth,
           " times as long.\nDownload the tokenizer again.");
    }
  }
  return text;
}

}  // namespace wick::text
