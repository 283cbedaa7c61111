#include <algorithm>
#include <charconv>

#include "text/jinja/syntax.h"
#include "text/support/failure.h"
#include "text/support/utf8.h"

namespace wick::text::jinja {
namespace {

using Type = Lexeme::Type;

constexpr char kSpaces[] = " \t\n\v\f";
constexpr char kDigits[] = "0123456789";
constexpr char kNameCharacters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";

// Without a byte order mark, with \n for every kind of line end, and without the last one.
std::string plain_lines(std::string_view source) {
  if (starts_with(source, "\xef\xbb\xbf")) source.remove_prefix(3);
  std::string result;
  for (size_t at = 0; at < source.size(); ++at) {
    if (source.substr(at, 2) != "\r\n") result += source[at] == '\r' ? '\n' : source[at];
  }
  if (ends_with(result, "\n")) result.pop_back();
  return result;
}

class Lexer {
 public:
  explicit Lexer(std::string_view source) : rest_(source) {}

  std::vector<Lexeme> run() {
    while (!rest_.empty()) {
      read_text();
      if (!rest_.empty()) read_tag();
    }
    add(Type::End, "");
    return std::move(lexemes_);
  }

 private:
  [[noreturn]] void refuse(std::string_view problem) const {
    fail_at(line_, Status::InvalidProgram, problem);
  }
  void add(Type type, std::string_view text) { lexemes_.push_back({type, std::string(text), line_}); }

  std::string_view take(size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    line_ += static_cast<size_t>(std::count(taken.begin(), taken.end(), '\n'));
    if (!taken.empty()) starts_line_ = taken.back() == '\n';
    return taken;
  }
  std::string_view take_all(const char* characters) { return take(rest_.find_first_not_of(characters)); }
  bool skip(std::string_view start) { return starts_with(rest_, start) && !take(start.size()).empty(); }

  void read_text() {
    size_t end = rest_.find('{');
    while (end != rest_.npos && rest_.substr(end + 1, 1).find_first_of("{%#") != 0)
      end = rest_.find('{', end + 1);
    const bool began_line = starts_line_;
    std::string_view text = take(end);
    const std::string_view sign = rest_.size() > 2 ? rest_.substr(2, 1) : "";
    if (sign == "-") {
      text = text.substr(0, text.find_last_not_of(kSpaces) + 1);
    } else if (!rest_.empty() && rest_[1] != '{' && sign != "+") {  // lstrip_blocks
      const size_t last_line = text.rfind('\n') + 1;
      const bool is_indent = text.find_first_not_of(kSpaces, last_line) == text.npos;
      if (is_indent && (last_line > 0 || began_line)) text = text.substr(0, last_line);
    }
    if (text.empty()) return;
    add(Type::Text, text);
  }

  void read_tag() {
    const char kind = take(2)[1];
    if (!skip("-")) skip("+");
    if (kind == '#') {
      const size_t end = rest_.find("#}");
      if (end == rest_.npos) refuse("a comment has no end");
      take(end > 0 && (rest_[end - 1] == '-' || rest_[end - 1] == '+') ? end - 1 : end);
      read_close("#}");
      return;
    }
    add(kind == '{' ? Type::OpenOutput : Type::OpenBlock, "");
    braces_ = 0;
    for (take_all(kSpaces); braces_ > 0 || !read_close(kind == '{' ? "}}" : "%}"); take_all(kSpaces)) {
      read_word();
    }
    add(Type::Close, "");
  }

  bool read_close(const std::string& end) {
    const bool is_block = end != "}}";
    if (skip("-" + end)) {
      take_all(kSpaces);
    } else if (skip(end)) {
      if (is_block) skip("\n");  // trim_blocks
    } else {
      return is_block && skip("+" + end);
    }
    return true;
  }

  void read_word() {
    if (rest_.empty()) refuse("a tag has no end");
    const char first = rest_[0];
    if (first == '\'' || first == '"') return add(Type::String, read_string());
    if (const std::string_view digits = take_all(kDigits); !digits.empty()) {
      const bool after_dot = lexemes_.back().type == Type::Symbol && lexemes_.back().text == ".";
      const bool is_real =
          !after_dot && starts_with(rest_, ".") && rest_.substr(1, 1).find_first_of(kDigits) == 0;
      if (is_real && skip(".")) take_all(kDigits);
      return add(is_real ? Type::Real : Type::Integer, digits);
    }
    if (const std::string_view name = take_all(kNameCharacters); !name.empty()) return add(Type::Name, name);
    for (const char* pair : {"==", "!=", "<=", ">=", "//", "**"}) {
      if (skip(pair)) return add(Type::Symbol, pair);
    }
    if (std::string_view("+-*/%~<>=()[]{}.,:|").find(first) == rest_.npos) {
      refuse(shown(rest_.substr(0, first_character(rest_).size)) + " does not belong in a tag");
    }
    if (first == '{') ++braces_;
    if (first == '}') --braces_;
    add(Type::Symbol, take(1));
  }

  std::string read_string() {
    const std::string_view quote = take(1);
    std::string text;
    while (!skip(quote)) {
      if (rest_.empty()) refuse("a string has no end");
      if (skip("\\")) {
        read_escape(text);
      } else {
        text += take(1);
      }
    }
    return text;
  }

  void read_escape(std::string& text) {
    const std::string_view letter = take(1);
    if (letter.empty() || letter == "\n") return;
    if (const size_t simple = std::string_view("abfnrtv\\'\"").find(letter); simple != letter.npos) {
      text += "\a\b\f\n\r\t\v\\'\""[simple];
    } else if (const size_t kind = std::string_view("xuU").find(letter); kind != letter.npos) {
      const size_t count = size_t{2} << kind;
      const std::string_view digits = take(count);
      const char* end = digits.data() + digits.size();
      uint32_t code = UINT32_MAX;
      const bool is_number =
          digits.size() == count && std::from_chars(digits.data(), end, code, 16).ptr == end;
      if (!is_number || code > 0x10ffff || (code >= 0xd800 && code < 0xe000)) {
        refuse("the escape with " + shown(digits) + " is no character");
      }
      append_character(static_cast<int32_t>(code), text);
    } else if (letter.find_first_of("01234567N") == 0) {
      fail_at(line_, Status::Unsupported, "wick does not know the escape \\" + std::string(letter));
    } else {
      text.append("\\").append(letter);
    }
  }

  std::string_view rest_;
  size_t line_ = 1;
  bool starts_line_ = true;
  int braces_ = 0;
  std::vector<Lexeme> lexemes_;
};

}  // namespace

std::vector<Lexeme> lex(std::string_view source) {
  constexpr size_t kMaxBytes = 256 << 10;
  if (source.size() > kMaxBytes) {
    fail(Status::LimitExceeded, "the chat template has ", source.size(), " bytes, and the limit is ",
         kMaxBytes, ".\nGive a shorter one.");
  }
  check_text(source, "the chat template");
  return Lexer(plain_lines(source)).run();
}

void fail_at(size_t line, Status code, std::string_view problem) {
  fail(code, "line ", line, " of the chat template: ", problem, ".\nGive a chat template of your own.");
}

}  // namespace wick::text::jinja
