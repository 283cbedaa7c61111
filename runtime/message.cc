// A formatter of wick's own, because a C library's vsnprintf can bring an allocator into firmware.
#include "runtime/message.h"

#include <algorithm>
#include <cstring>
#include <limits>

namespace wick {
namespace {

// The length of the character that starts `text`, if a terminal would only display it; else 0.
size_t printable_length(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7f ? 1 : 0;
  const size_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
  if (lead < 0xc2 || lead > 0xf4 || text.size() < length) return 0;
  uint32_t code = lead & (0x7fU >> length);
  for (size_t i = 1; i < length; ++i) {
    const auto next = static_cast<uint8_t>(text[i]);
    if ((next & 0xc0) != 0x80) return 0;
    code = code << 6 | (next & 0x3f);
  }
  const uint32_t smallest = length == 2 ? 0xa0 : length == 3 ? 0x800 : 0x10000;
  const bool reorders_text = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  const bool is_character = code <= 0x10ffff && (code < 0xd800 || code > 0xdfff);
  return code >= smallest && is_character && !reorders_text ? length : 0;
}

}  // namespace

class MessageWriter {
 public:
  MessageWriter(Diagnostic& diag, Edit edit) : diag_(diag) {
    if (edit == Edit::Replace) diag.clear();
    position_ = edit == Edit::Append ? diag.length_ : 0;
  }

  // Inserts at the cursor. A full buffer loses its last character.
  void put(char c) {
    if (position_ + 1 >= diag_.capacity_) return;
    diag_.length_ = std::min(diag_.length_ + 1, diag_.capacity_ - 1);
    char* at = diag_.buffer_ + position_++;
    std::memmove(at + 1, at, diag_.length_ - position_);
    *at = c;
    diag_.buffer_[diag_.length_] = '\0';
  }

  void put(const MessageArg& arg) {
    switch (arg.type_) {
      case MessageArg::Type::Signed: return put_signed(static_cast<int64_t>(arg.bits_));
      case MessageArg::Type::Unsigned: return put_unsigned(arg.bits_);
      case MessageArg::Type::Bool: return put_text(arg.bits_ != 0 ? "true" : "false");
      case MessageArg::Type::Double: return put_double(arg.double_);
      case MessageArg::Type::Text: return put_text({arg.text_, arg.size_});
      case MessageArg::Type::Shape: return put_shape(*arg.shape_);
    }
  }

 private:
  void put_unsigned(uint64_t number) {
    if (number >= 10) put_unsigned(number / 10);
    put(static_cast<char>('0' + number % 10));
  }

  void put_signed(int64_t number) {
    if (number < 0) put('-');
    put_unsigned(number < 0 ? 0 - static_cast<uint64_t>(number) : static_cast<uint64_t>(number));
  }

  // Six significant digits, as "%g" gives.
  void put_double(double number) {
    if (number < 0) put('-');
    if (number < 0) number = -number;
    if (number == 0) return put('0');
    if (!(number <= std::numeric_limits<double>::max())) return put_text(number > 0 ? "inf" : "nan");
    int exponent = 5;
    for (; number >= 999999.5; ++exponent) number /= 10;
    for (; number < 99999.95; --exponent) number *= 10;
    auto digits = static_cast<uint32_t>(number * 2 + 1) / 2;
    const bool scientific = exponent < -4 || exponent > 5;
    int place = scientific ? 0 : exponent;  // The power of ten of the next digit.
    if (place < 0) put_text(std::string_view("0.000", static_cast<size_t>(1 - place)));
    for (; digits != 0 || place >= 0; digits = digits % 100000 * 10) {
      put(static_cast<char>('0' + digits / 100000));
      if (place-- == 0 && digits % 100000 != 0) put('.');
    }
    if (scientific) put('e');
    if (scientific) put_signed(exponent);
  }

  void put_text(std::string_view text) {
    while (!text.empty() && position_ + 1 < diag_.capacity_) {
      const size_t length = printable_length(text);
      for (size_t i = 0; i < length; ++i) put(text[i]);
      if (length == 0) {
        const auto byte = static_cast<uint8_t>(text[0]);
        for (const char c : {'\\', 'x', kHex[byte >> 4], kHex[byte & 15]}) put(c);
      }
      text.remove_prefix(std::max<size_t>(length, 1));
    }
  }

  void put_shape(const Shape& shape) {
    put('[');
    for (int dim = 0; dim < shape.rank(); ++dim) {
      if (dim > 0) put_text(", ");
      put_signed(shape[dim]);
    }
    put(']');
  }

  static constexpr char kHex[] = "0123456789abcdef";

  Diagnostic& diag_;
  size_t position_;
};

void write_message(Diagnostic& diag, Edit edit, const char* format, std::initializer_list<MessageArg> args) {
  MessageWriter writer(diag, edit);
  const MessageArg* next = args.begin();
  for (; *format != '\0'; ++format) {
    if (format[0] == '{' && format[1] == '}' && next != args.end()) {
      writer.put(*next++);
      ++format;
    } else {
      writer.put(*format);
    }
  }
}

}  // namespace wick
