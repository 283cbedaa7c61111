#include "cli/embed/cpp_text.h"

#include <cctype>

namespace wick::cli {
namespace {

constexpr size_t kMaxIdentifier = 100;
constexpr size_t kBytesPerLine = 24;

bool is_alphanumeric(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
}

}  // namespace

std::string identifier_from(std::string_view text) {
  std::string name;
  for (const char c : text.substr(0, kMaxIdentifier)) {
    if (is_alphanumeric(c)) {
      name += c;
    } else if (!name.empty() && name.back() != '_') {
      name += '_';
    }
  }
  if (!name.empty() && name.back() == '_') name.pop_back();
  return name;
}

std::string in_capitals(std::string identifier) {
  for (char& c : identifier) c = static_cast<char>(std::toupper(c));
  return identifier;
}

std::string string_literal(std::string_view text) {
  std::string literal = "\"";
  for (const char c : text) {
    if (is_alphanumeric(c) || c == '_') {
      literal += c;
      continue;
    }
    // Unlike a hexadecimal escape, an octal one ends after three digits.
    literal += '\\';
    for (const int shift : {6, 3, 0})
      literal += static_cast<char>('0' + (static_cast<uint8_t>(c) >> shift & 7));
  }
  return literal + '"';
}

void append_elements(Bytes bytes, std::string& code) {
  for (size_t i = 0; i < bytes.size(); ++i) {
    code += i % kBytesPerLine == 0 ? "\n  " : "";
    code += std::to_string(bytes[i]);
    code += ',';
  }
  code += '\n';
}

}  // namespace wick::cli
