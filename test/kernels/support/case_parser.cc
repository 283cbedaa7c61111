#include "test/kernels/support/case_parser.h"

#include <cstdlib>
#include <cstring>
#include <stdexcept>

namespace wick::test {
namespace {

class Parser {
 public:
  explicit Parser(const std::string& line) : next_(line.c_str()) {}

  RecordedCase read_case() {
    RecordedCase result;
    result.name = until(" ");
    Outcome& outcome = result.outcome;
    while (take(" ")) {
      if (take("fails=")) {
        outcome.error = read_literal().text;
      } else if (take("rtol=")) {
        outcome.tolerance.rtol = read_double();
      } else if (take("atol=")) {
        outcome.tolerance.atol = read_double();
      } else if (take(">")) {
        outcome.outs.push_back(read_literal());
      } else {
        result.args.push_back(read_literal());
        if (take(">")) outcome.changes.emplace_back(result.args.size() - 1, read_literal());
      }
    }
    expect(*next_ == '\0');
    return result;
  }

 private:
  void expect(bool condition) const {
    if (!condition) throw std::runtime_error("cannot read \"" + std::string(next_).substr(0, 40) + "\"");
  }

  bool take(const char* text) {
    const size_t length = std::strlen(text);
    if (std::strncmp(next_, text, length) != 0) return false;
    next_ += length;
    return true;
  }

  std::string until(const char* stops) {
    const char* start = next_;
    next_ += std::strcspn(next_, stops);
    return {start, next_};
  }

  double read_double() {
    char* end = nullptr;
    const double number = std::strtod(next_, &end);
    expect(end != next_);
    next_ = end;
    return number;
  }

  // A negative number wraps, so this reads both signed and unsigned ones.
  uint64_t read_integer() {
    char* end = nullptr;
    const uint64_t number = std::strtoull(next_, &end, 10);
    expect(end != next_);
    next_ = end;
    return number;
  }

  Literal read_tensor(DType dtype) {
    Literal result = tensor(dtype, {}, {});
    for (; !take("]"); take(",")) result.sizes.push_back(static_cast<int32_t>(read_integer()));
    while (take("@") || take(",")) result.dim_order.push_back(static_cast<uint8_t>(read_integer()));
    if (!take("{")) return result;
    for (; !take("}"); take(",")) {
      if (is_floating(dtype)) {
        result.append(read_double());
      } else {
        result.append_bits(read_integer());
      }
    }
    return result;
  }

  Literal read_literal() {
    for (const auto& [opening, dtype] : kTensorOpenings) {
      if (take(opening)) return read_tensor(dtype);
    }
    for (const auto& [opening, kind] : kListOpenings) {
      if (!take(opening)) continue;
      Literal result = list(kind, {});
      for (; !take(")"); take(" ")) result.members.push_back(read_literal());
      return result;
    }
    if (take("none")) return none();
    if (take("true")) return true;
    if (take("false")) return false;
    if (take("\"")) {
      const std::string text = until("\"");
      expect(take("\""));
      return text.c_str();
    }
    const bool whole = std::strspn(next_, "-0123456789") == std::strcspn(next_, " )>");
    return whole ? Literal(static_cast<int64_t>(read_integer())) : Literal(read_double());
  }

  const char* next_;
};

}  // namespace

RecordedCase parse_case(const std::string& line) { return Parser(line).read_case(); }

}  // namespace wick::test
