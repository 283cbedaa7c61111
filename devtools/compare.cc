#include "devtools/compare.h"

#include <cmath>
#include <cstring>
#include <limits>

#include "runtime/dim_order.h"
#include "runtime/message.h"

namespace wick {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

template <class T>
T load(const uint8_t* from) {
  T value;
  std::memcpy(&value, from, sizeof(T));
  return value;
}

double widen_16_bit_float(uint16_t bits, int fraction_bits) {
  const int top_exponent = 0x7fff >> fraction_bits;
  const int exponent = (bits & 0x7fff) >> fraction_bits;
  const int fraction = bits & ((1 << fraction_bits) - 1);
  const int scale = -top_exponent / 2 - fraction_bits;
  double magnitude = exponent == 0 ? std::ldexp(fraction, 1 + scale)
                                   : std::ldexp(fraction + (1 << fraction_bits), exponent + scale);
  if (exponent == top_exponent)
    magnitude = fraction == 0 ? kInfinity : std::numeric_limits<double>::quiet_NaN();
  return bits >= 0x8000 ? -magnitude : magnitude;
}

// A complex element is compared as its two parts.
DType part_dtype(DType dtype) {
  switch (dtype) {
    case DType::Complex32: return DType::Float16;
    case DType::Complex64: return DType::Float32;
    case DType::Complex128: return DType::Float64;
    default: return dtype;
  }
}

struct Number {
  double value = 0;
  bool is_exact = false;
  uint64_t bits = 0;  // Of an exact number, which a double may be too narrow for.

  static Number of_float(double value) { return {value}; }
  static Number of_signed(int64_t value) {
    return {static_cast<double>(value), true, static_cast<uint64_t>(value)};
  }
  static Number of_unsigned(uint64_t value) { return {static_cast<double>(value), true, value}; }

  MessageArg text() const {
    if (!is_exact) return value;
    return value < 0 ? MessageArg(static_cast<int64_t>(bits)) : MessageArg(bits);
  }
};

Number load_number(DType dtype, const uint8_t* from) {
  switch (dtype) {
    case DType::Float16: return Number::of_float(widen_16_bit_float(load<uint16_t>(from), 10));
    case DType::BFloat16: return Number::of_float(widen_16_bit_float(load<uint16_t>(from), 7));
    case DType::Float32: return Number::of_float(load<float>(from));
    case DType::Float64: return Number::of_float(load<double>(from));
    case DType::Bool: return Number::of_unsigned(*from != 0 ? 1 : 0);
    case DType::Int8: return Number::of_signed(load<int8_t>(from));
    case DType::Int16: return Number::of_signed(load<int16_t>(from));
    case DType::Int32: return Number::of_signed(load<int32_t>(from));
    case DType::Int64: return Number::of_signed(load<int64_t>(from));
    default: break;
  }
  uint64_t bits = 0;
  std::memcpy(&bits, from, element_size(dtype));
  return Number::of_unsigned(bits);
}

// 0 if they agree. Where only one is NaN or infinite, the error is infinite.
double excess_error(const Number& actual, const Number& expected, const Tolerance& tolerance) {
  if (actual.is_exact) {
    const bool is_less =
        (actual.value < 0) != (expected.value < 0) ? actual.value < 0 : actual.bits < expected.bits;
    return static_cast<double>(is_less ? expected.bits - actual.bits : actual.bits - expected.bits);
  }
  if (actual.value == expected.value || (std::isnan(actual.value) && std::isnan(expected.value))) return 0;
  if (!std::isfinite(actual.value) || !std::isfinite(expected.value)) return kInfinity;
  const double error = std::fabs(actual.value - expected.value);
  return error <= tolerance.atol + tolerance.rtol * std::fabs(expected.value) ? 0 : error;
}

// Finds a tensor's elements by their position in C order.
class Elements {
 public:
  explicit Elements(const TensorView& tensor) : tensor_(tensor) {
    const uint8_t* order = tensor.dim_order().empty() ? kCOrder : tensor.dim_order().data();
    strides_ = dense_strides(tensor.shape(), order);
    is_contiguous_ = same_layout(tensor.shape(), order, kCOrder);
  }

  Shape index_of(size_t position) const {
    Shape index = tensor_.shape();
    for (int dim = index.rank() - 1; dim >= 0; --dim) {
      const auto size = static_cast<size_t>(index[dim]);
      index[dim] = static_cast<int64_t>(position % size);
      position /= size;
    }
    return index;
  }

  const uint8_t* at(size_t position) const {
    size_t offset = position;
    if (!is_contiguous_) {
      const Shape index = index_of(position);
      offset = 0;
      for (int dim = 0; dim < index.rank(); ++dim)
        offset += static_cast<size_t>(index[dim] * strides_[static_cast<size_t>(dim)]);
    }
    return static_cast<const uint8_t*>(tensor_.data()) + offset * element_size(tensor_.dtype());
  }

 private:
  const TensorView& tensor_;
  Strides strides_{};
  bool is_contiguous_ = true;
};

struct Difference {
  double error = 0;
  size_t position = 0;
  Number actual;
  Number expected;
};

Status compare_tensors(const TensorView& actual, const TensorView& expected, const Tolerance& tolerance,
                       Diagnostic& diag) {
  WICK_CHECK(diag, actual.dtype() == expected.dtype() && actual.shape() == expected.shape(), Mismatch,
             "is {} {}, but {} {} is expected", actual.dtype(), actual.shape(), expected.dtype(),
             expected.shape());
  const DType part = part_dtype(actual.dtype());
  const Elements actual_elements(actual);
  const Elements expected_elements(expected);
  const size_t count = actual.numel();
  size_t wrong = 0;
  Difference worst;
  for (size_t position = 0; position < count; ++position) {
    bool is_wrong = false;
    for (size_t byte = 0; byte < element_size(actual.dtype()); byte += element_size(part)) {
      const Number got = load_number(part, actual_elements.at(position) + byte);
      const Number wanted = load_number(part, expected_elements.at(position) + byte);
      const double error = excess_error(got, wanted, tolerance);
      is_wrong = is_wrong || error > 0;
      if (error > worst.error) worst = {error, position, got, wanted};
    }
    wrong += is_wrong ? 1 : 0;
  }
  WICK_CHECK(diag, wrong == 0, Mismatch,
             "differs in {} of {} elements. The largest error is {}, at {}: {}, but {} is expected", wrong,
             count, worst.error, actual_elements.index_of(worst.position), worst.actual.text(),
             worst.expected.text());
  return Status::Ok;
}

Number number_of(const ValueView& value) {
  if (value.kind() == Kind::Double) return Number::of_float(value.as_double());
  return Number::of_signed(value.as_bool() ? 1 : value.as_int());
}

}  // namespace

Status compare_values(const ValueView& actual, const ValueView& expected, const Tolerance& tolerance,
                      Diagnostic& diag) {
  WICK_CHECK(diag, actual.kind() == expected.kind(), Mismatch, "is of kind {}, but {} is expected",
             actual.kind(), expected.kind());
  if (actual.kind() == Kind::Tensor)
    return compare_tensors(actual.tensor(), expected.tensor(), tolerance, diag);
  const Number got = number_of(actual);
  const Number wanted = number_of(expected);
  WICK_CHECK(diag, excess_error(got, wanted, tolerance) == 0, Mismatch, "is {}, but {} is expected",
             got.text(), wanted.text());
  return Status::Ok;
}

}  // namespace wick
