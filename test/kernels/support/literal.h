// Arguments and results as plain data, so that a test case is a row and instantiates no template.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <wick/dtype.h>
#include <wick/view.h>

namespace wick::test {

using Sizes = std::vector<int32_t>;
using Numbers = std::vector<double>;

/// Any argument of an operator. Numbers and strings convert to it, and `none()` is None.
struct Literal {
  Literal() = default;
  Literal(int number) : Literal(int64_t{number}) {}
  Literal(int64_t number) : kind(Kind::Int), integer(number) {}
  Literal(bool truth) : kind(Kind::Bool), integer(truth ? 1 : 0) {}
  Literal(double number) : kind(Kind::Double), real(number) {}
  Literal(DType code) : Literal(static_cast<int>(code)) {}
  Literal(const char* string) : kind(Kind::String), text(string) {}

  size_t numel() const;
  /// A tensor's elements in C order. A complex element is two numbers.
  Numbers numbers() const;
  double number(size_t index) const;
  /// Adds an element, or half of a complex one.
  void append(double number);
  void append_bits(uint64_t bits);

  Kind kind = Kind::None;
  int64_t integer = 0;
  double real = 0;
  std::string text;
  std::vector<Literal> members;

  DType dtype = DType::Float32;
  Sizes sizes;
  std::vector<uint8_t> bytes;      ///< In C order. Empty if the elements are unspecified.
  std::vector<uint8_t> dim_order;  ///< If empty, the Conditions choose.
  bool is_out = false;             ///< The call gets garbage in place of the contents.
};

inline Literal none() { return {}; }
Literal list(Kind kind, std::vector<Literal> members);
Literal ints(const std::vector<int64_t>& numbers);
Literal tensors(std::vector<Literal> members);

Literal tensor(DType dtype, Sizes sizes, const Numbers& numbers);
Literal f16(Sizes sizes, const Numbers& numbers);
Literal f32(Sizes sizes, const Numbers& numbers);
Literal f64(Sizes sizes, const Numbers& numbers);
Literal u8(Sizes sizes, const Numbers& numbers);
Literal i8(Sizes sizes, const Numbers& numbers);
Literal i32(Sizes sizes, const Numbers& numbers);
Literal i64(Sizes sizes, const Numbers& numbers);
Literal bools(Sizes sizes, const Numbers& numbers);
/// Uniform in [low, high), rounded down for an integer dtype. The same on every platform.
Literal random_tensor(DType dtype, Sizes sizes, uint32_t seed, double low = -1, double high = 1);

/// A tensor for an operator to write.
Literal out(DType dtype, Sizes sizes);
/// The same for any kind of result.
Literal out_like(Literal result);
Literal in_order(Literal tensor, std::vector<uint8_t> dim_order);

bool is_floating(DType dtype);
bool is_complex(DType dtype);

/// What is not set is torch.testing's default for the dtype. Integers are always exact, and NaN equals
/// NaN. With both at 0, the sign of a zero counts too.
struct Tolerance {
  std::optional<double> rtol = std::nullopt;
  std::optional<double> atol = std::nullopt;
};

/// The first difference in words, or nothing. Elements that `want` leaves unspecified always match.
std::string difference(const Literal& got, const Literal& want, const Tolerance& tolerance = {});

}  // namespace wick::test
