#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace wick::text {

/// Text that knows which of its bytes came from a message. Those never become part of a special token.
class Marked {
 public:
  Marked() = default;
  explicit Marked(std::string_view text, bool foreign = false) { append(text, foreign); }

  std::string_view text() const { return text_; }
  size_t size() const { return text_.size(); }

  bool has_foreign(size_t start = 0, size_t count = std::string::npos) const {
    return std::string_view(marks_).substr(start, count).find(kForeign) != std::string::npos;
  }
  /// Where the text after the last foreign byte starts.
  size_t end_of_foreign() const { return marks_.rfind(kForeign) + 1; }

  void append(std::string_view text, bool foreign) {
    text_ += text;
    marks_.append(text.size(), foreign ? kForeign : '\0');
  }
  void append(const Marked& other, size_t start = 0, size_t count = std::string::npos) {
    text_.append(other.text_, start, count);
    marks_.append(other.marks_, start, count);
  }
  Marked part(size_t start, size_t count = std::string::npos) const {
    Marked result;
    result.append(*this, start, count);
    return result;
  }

 private:
  static constexpr char kForeign = 1;

  std::string text_;
  std::string marks_;  // One for each byte.
};

}  // namespace wick::text
