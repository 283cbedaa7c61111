#include "test/kernels/support/literal.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <utility>

namespace wick::test {
namespace {

// The 16-bit floats are converted here from their definitions, so that wick's converters are tested.
struct SmallFloat {
  int fraction_bits;
  int bias;

  unsigned infinity() const { return static_cast<unsigned>(2 * bias + 1) << fraction_bits; }

  double decode(unsigned bits) const {
    const unsigned magnitude = bits & 0x7FFFU;
    const double sign = magnitude == bits ? 1 : -1;
    if (magnitude >= infinity()) return magnitude == infinity() ? sign * HUGE_VAL : std::nan("");
    const int exponent = std::max(static_cast<int>(magnitude >> fraction_bits), 1);
    const unsigned significand = magnitude - (static_cast<unsigned>(exponent - 1) << fraction_bits);
    return sign * std::ldexp(significand, exponent - bias - fraction_bits);
  }

  unsigned encode(double number) const {
    if (std::isnan(number)) return 0x7FFF;
    const unsigned sign = std::signbit(number) ? 0x8000 : 0;
    if (std::isinf(number)) return sign | infinity();
    const int exponent = std::max(std::ilogb(number), 1 - bias);
    const double significand = std::nearbyint(std::ldexp(std::abs(number), fraction_bits - exponent));
    const double bits = std::ldexp(exponent + bias - 1, fraction_bits) + significand;
    return sign | static_cast<unsigned>(std::min<double>(bits, infinity()));
  }
};

SmallFloat small_float(DType dtype) {
  return dtype == DType::BFloat16 ? SmallFloat{7, 127} : SmallFloat{10, 15};
}

size_t number_bytes(DType dtype) { return element_size(dtype) / (is_complex(dtype) ? 2 : 1); }

bool is_signed_integer(DType dtype) { return dtype >= DType::Int8 && dtype <= DType::Int64; }

template <class To, class From>
To bit_cast(From from) {
  To to;
  std::memcpy(&to, &from, sizeof(to));
  return to;
}

// Sign-extended, for a signed dtype.
uint64_t bits_at(const Literal& tensor, size_t index) {
  const size_t size = number_bytes(tensor.dtype);
  const bool negative = is_signed_integer(tensor.dtype) && tensor.bytes.at((index + 1) * size - 1) >= 0x80;
  uint64_t bits = negative ? UINT64_MAX : 0;
  std::memcpy(&bits, &tensor.bytes.at(index * size), size);
  return bits;
}

std::string text_of(double number, int digits = 17) {
  char text[32];
  std::snprintf(text, sizeof(text), "%.*g", digits, number);
  return text;
}

std::string number_text(const Literal& tensor, size_t index) {
  if (is_floating(tensor.dtype))
    return text_of(tensor.number(index), number_bytes(tensor.dtype) == 8 ? 17 : 9);
  const uint64_t bits = bits_at(tensor, index);
  return is_signed_integer(tensor.dtype) ? std::to_string(static_cast<int64_t>(bits)) : std::to_string(bits);
}

std::string summary(const Literal& value) {
  std::string text = kind_name(value.kind);
  if (value.kind == Kind::Int || value.kind == Kind::Bool) return text + " " + std::to_string(value.integer);
  if (value.kind == Kind::Double) return text + " " + text_of(value.real);
  if (value.kind > Kind::String) return text + " of " + std::to_string(value.members.size());
  if (value.kind != Kind::Tensor) return text + value.text;
  text = std::string(dtype_name(value.dtype)) + "[";
  for (const int32_t size : value.sizes) text += (text.back() == '[' ? "" : ",") + std::to_string(size);
  return text + "]";
}

bool is_close(double got, double want, double scale, DType dtype, const Tolerance& tolerance) {
  const size_t size = number_bytes(dtype);
  const double default_rtol = size == 8                  ? 1e-7
                              : size == 4                ? 1.3e-6
                              : dtype == DType::BFloat16 ? 1.6e-2
                                                         : 1e-3;
  const double rtol = tolerance.rtol.value_or(default_rtol);
  const double atol = tolerance.atol.value_or(size == 8 ? 1e-7 : 1e-5);
  if (std::isnan(want)) return std::isnan(got);
  if (std::isinf(want) || (rtol == 0 && atol == 0))
    return bit_cast<uint64_t>(got) == bit_cast<uint64_t>(want);
  return std::abs(got - want) <= atol + rtol * (std::isfinite(scale) ? scale : std::abs(want));
}

bool same_number(const Literal& got, const Literal& want, size_t i, const Tolerance& tolerance) {
  if (!is_floating(want.dtype)) return bits_at(got, i) == bits_at(want, i);
  const double scale = std::hypot(want.number(i), is_complex(want.dtype) ? want.number(i ^ 1U) : 0);
  return is_close(got.number(i), want.number(i), scale, want.dtype, tolerance);
}

}  // namespace

bool is_complex(DType dtype) { return dtype >= DType::Complex32 && dtype <= DType::Complex128; }

bool is_floating(DType dtype) {
  return (dtype >= DType::Float16 && dtype <= DType::Complex128) || dtype == DType::BFloat16;
}

size_t Literal::numel() const {
  size_t count = 1;
  for (const int32_t size : sizes) count *= static_cast<size_t>(size);
  return count;
}

double Literal::number(size_t index) const {
  const uint64_t bits = bits_at(*this, index);
  if (is_signed_integer(dtype)) return static_cast<double>(static_cast<int64_t>(bits));
  if (!is_floating(dtype)) return static_cast<double>(bits);
  if (number_bytes(dtype) == 2) return small_float(dtype).decode(static_cast<unsigned>(bits));
  return number_bytes(dtype) == 4 ? bit_cast<float>(static_cast<uint32_t>(bits)) : bit_cast<double>(bits);
}

Numbers Literal::numbers() const {
  Numbers all(bytes.size() / number_bytes(dtype));
  for (size_t i = 0; i < all.size(); ++i) all[i] = number(i);
  return all;
}

void Literal::append_bits(uint64_t bits) {
  for (size_t i = number_bytes(dtype); i > 0; --i, bits >>= 8U) bytes.push_back(static_cast<uint8_t>(bits));
}

void Literal::append(double number) {
  if (dtype == DType::Bool) {
    append_bits(number != 0 ? 1 : 0);
  } else if (!is_floating(dtype)) {
    append_bits(number < 0 ? static_cast<uint64_t>(static_cast<int64_t>(number))
                           : static_cast<uint64_t>(number));
  } else if (number_bytes(dtype) == 2) {
    append_bits(small_float(dtype).encode(number));
  } else {
    append_bits(number_bytes(dtype) == 4 ? bit_cast<uint32_t>(static_cast<float>(number))
                                         : bit_cast<uint64_t>(number));
  }
}

Literal list(Kind kind, std::vector<Literal> members) {
  Literal result;
  result.kind = kind;
  result.members = std::move(members);
  return result;
}

Literal ints(const std::vector<int64_t>& numbers) {
  return list(Kind::IntList, std::vector<Literal>(numbers.begin(), numbers.end()));
}

Literal tensors(std::vector<Literal> members) {
  bool optional = false;
  for (const Literal& member : members) optional |= member.kind == Kind::None;
  return list(optional ? Kind::OptionalTensorList : Kind::TensorList, std::move(members));
}

Literal tensor(DType dtype, Sizes sizes, const Numbers& numbers) {
  Literal result;
  result.kind = Kind::Tensor;
  result.dtype = dtype;
  result.sizes = std::move(sizes);
  for (const double number : numbers) result.append(number);
  return result;
}

Literal f16(Sizes sizes, const Numbers& numbers) { return tensor(DType::Float16, std::move(sizes), numbers); }
Literal f32(Sizes sizes, const Numbers& numbers) { return tensor(DType::Float32, std::move(sizes), numbers); }
Literal f64(Sizes sizes, const Numbers& numbers) { return tensor(DType::Float64, std::move(sizes), numbers); }
Literal u8(Sizes sizes, const Numbers& numbers) { return tensor(DType::UInt8, std::move(sizes), numbers); }
Literal i8(Sizes sizes, const Numbers& numbers) { return tensor(DType::Int8, std::move(sizes), numbers); }
Literal i32(Sizes sizes, const Numbers& numbers) { return tensor(DType::Int32, std::move(sizes), numbers); }
Literal i64(Sizes sizes, const Numbers& numbers) { return tensor(DType::Int64, std::move(sizes), numbers); }
Literal bools(Sizes sizes, const Numbers& numbers) { return tensor(DType::Bool, std::move(sizes), numbers); }

Literal random_tensor(DType dtype, Sizes sizes, uint32_t seed, double low, double high) {
  Literal result = tensor(dtype, std::move(sizes), {});
  uint64_t state = (seed + 1ULL) * 0x9E3779B97F4A7C15ULL;
  for (size_t i = result.numel() * (is_complex(dtype) ? 2 : 1); i > 0; --i) {
    state = state * 6364136223846793005ULL + 1442695040888963407ULL;
    const double number = low + (high - low) * std::ldexp(static_cast<double>(state >> 11U), -53);
    result.append(is_floating(dtype) ? number : std::floor(number));
  }
  return result;
}

Literal out(DType dtype, Sizes sizes) { return out_like(tensor(dtype, std::move(sizes), {})); }

Literal out_like(Literal result) {
  result.is_out = true;
  result.bytes.clear();
  for (Literal& member : result.members) member = out_like(member);
  return result;
}

Literal in_order(Literal tensor, std::vector<uint8_t> dim_order) {
  tensor.dim_order = std::move(dim_order);
  return tensor;
}

std::string difference(const Literal& got, const Literal& want, const Tolerance& tolerance) {
  const bool same = got.kind == Kind::Double && want.kind == Kind::Double
                        ? is_close(got.real, want.real, std::abs(want.real), DType::Float64, tolerance)
                        : summary(got) == summary(want);
  if (!same) return "got " + summary(got) + ", expected " + summary(want);
  for (size_t i = 0; i < want.members.size(); ++i) {
    const std::string found = difference(got.members[i], want.members[i], tolerance);
    if (!found.empty()) return "member " + std::to_string(i) + ": " + found;
  }
  if (want.bytes.empty() || got.bytes == want.bytes) return "";
  if (got.bytes.size() != want.bytes.size()) return "the number of elements given does not fit the shape";
  for (size_t i = 0; i < want.bytes.size() / number_bytes(want.dtype); ++i) {
    if (same_number(got, want, i, tolerance)) continue;
    return "element " + std::to_string(is_complex(want.dtype) ? i / 2 : i) + " of " + summary(want) + " is " +
           number_text(got, i) + ", expected " + number_text(want, i);
  }
  return "";
}

}  // namespace wick::test
