#include "kernels/core/convert.h"

#include <algorithm>
#include <cstring>

#include "kernels/core/compute.h"
#include "kernels/core/fast_copies.h"
#include "kernels/core/fast_loops.h"
#include "kernels/core/half.h"

namespace wick {
namespace {

// Any byte but 0 is true, so a bool is never read as a C++ bool.
struct BoolByte {
  uint8_t byte;
};

struct Complex32 {
  Half real, imag;
};

template <class T>
auto widen(T value) {
  if constexpr (std::is_same_v<T, Half> || std::is_same_v<T, BFloat16>) {
    return value.to_float();
  } else if constexpr (std::is_same_v<T, Complex32>) {
    return Complex64(value.real.to_float(), value.imag.to_float());
  } else if constexpr (std::is_same_v<T, BoolByte>) {
    return static_cast<uint8_t>(value.byte != 0);
  } else {
    return value;
  }
}

// From a built-in or std::complex number.
template <class To, class From>
To cast(From value) {
  if constexpr (std::is_same_v<To, BoolByte>) {
    return {static_cast<uint8_t>(value != From(0))};
  } else if constexpr (std::is_same_v<To, Complex32>) {
    const auto wide = cast<Complex64>(value);
    return {Half::from(wide.real()), Half::from(wide.imag())};
  } else if constexpr (kIsComplex<To> && kIsComplex<From>) {
    return To(value);
  } else if constexpr (kIsComplex<To>) {
    return To(static_cast<typename To::value_type>(value));
  } else if constexpr (kIsComplex<From>) {
    return cast<To>(value.real());
  } else if constexpr (!std::is_arithmetic_v<To>) {
    return To::from(static_cast<float>(value));
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    if (std::is_same_v<To, uint64_t> && value >= From(0x1p63) && value < From(0x1p64))
      return static_cast<To>(value);
    return static_cast<To>(value >= From(-0x1p63) && value < From(0x1p63) ? static_cast<int64_t>(value)
                                                                          : INT64_MIN);
  } else {
    return static_cast<To>(value);  // NOLINT(bugprone-signed-char-misuse): int8_t is a number here.
  }
}

template <class From, class To>
void cast_row(ConstRow from, Row to, size_t count) {
  const auto* in = static_cast<const From*>(from.data);
  auto* out = static_cast<To*>(to.data);
  // Only the conversions that models spend time on get a second, vectorized loop.
  constexpr bool kIsHot =
      (std::is_same_v<From, float> || std::is_same_v<To, float>)&&!kIsComplex<From> && !kIsComplex<To>;
  if (kIsHot && from.step == 1 && to.step == 1) {
    for (size_t i = 0; i < count; ++i) out[i] = cast<To>(widen(in[i]));
    return;
  }
  for (ptrdiff_t i = 0; i < static_cast<ptrdiff_t>(count); ++i)
    out[i * to.step] = cast<To>(widen(in[i * from.step]));
}

// Each returns false if `dtype` is not of its group.
template <class Visit>
bool with_compute_type(DType dtype, Visit visit) {
  switch (dtype) {
    case DType::Int64: return visit(int64_t()), true;
    case DType::Float32: return visit(float()), true;
    case DType::Float64: return visit(double()), true;
    case DType::Complex64: return visit(Complex64()), true;
    case DType::Complex128: return visit(Complex128()), true;
    default: return false;
  }
}

template <class Visit>
void with_stored_type(DType dtype, Visit visit) {
  switch (dtype) {
    case DType::Bool: return visit(BoolByte());
    case DType::UInt8: return visit(uint8_t());
    case DType::Int8: return visit(int8_t());
    case DType::UInt16: return visit(uint16_t());
    case DType::Int16: return visit(int16_t());
    case DType::UInt32: return visit(uint32_t());
    case DType::Int32: return visit(int32_t());
    case DType::UInt64: return visit(uint64_t());
    case DType::Float16: return visit(Half());
    case DType::BFloat16: return visit(BFloat16());
    case DType::Complex32: return visit(Complex32());
    default: with_compute_type(dtype, visit);
  }
}

template <size_t kBytes>
void copy_row(ConstRow from, Row to, size_t count) {
  struct Element {
    uint8_t bytes[kBytes];
  };
  const auto* in = static_cast<const Element*>(from.data);
  auto* out = static_cast<Element*>(to.data);
  if (from.step == 0 && to.step == 1) {
    const Element value = *in;
    for (size_t i = 0; i < count; ++i) std::memcpy(out + i, &value, kBytes);
    return;
  }
  for (ptrdiff_t i = 0; i < static_cast<ptrdiff_t>(count); ++i)
    std::memmove(out + i * to.step, in + i * from.step, kBytes);
}

void copy_row(ConstRow from, Row to, size_t count) {
  const size_t bytes = element_size(from.dtype);
  if (from.step == 1 && to.step == 1) {
    std::memmove(to.data, from.data, count * bytes);
    return;
  }
  switch (bytes) {
    case 1: return copy_row<1>(from, to, count);
    case 2: return copy_row<2>(from, to, count);
    case 4: return copy_row<4>(from, to, count);
    case 8: return copy_row<8>(from, to, count);
    default: return copy_row<16>(from, to, count);
  }
}

// Between two dtypes of which neither is a compute type.
void convert_in_blocks(ConstRow from, Row to, size_t count, const FastLoops* fast) {
  alignas(16) uint8_t block[kBlockBytes];
  const DType wide =
      from.dtype == DType::UInt64 && !is_integer(to.dtype) ? DType::Float32 : compute_dtype(from.dtype);
  const size_t capacity = kBlockBytes / element_size(wide);
  for (size_t done = 0; done < count; done += capacity) {
    const size_t n = std::min(capacity, count - done);
    const auto first = static_cast<ptrdiff_t>(done);
    convert({from.dtype, element_at(from.data, from.dtype, first * from.step), from.step}, {wide, block}, n,
            fast);
    convert({wide, block}, {to.dtype, element_at(to.data, to.dtype, first * to.step), to.step}, n, fast);
  }
}

// Null if there is no vector loop for the two dtypes.
FastCopies::Cast fast_cast(DType from, DType to, const FastLoops* fast) {
  if (fast == nullptr || fast->copies == nullptr || (from != DType::Float32 && to != DType::Float32))
    return nullptr;
  const auto way = to == DType::Float32 ? &FastCopies::Casts::to_float : &FastCopies::Casts::from_float;
  switch (to == DType::Float32 ? from : to) {
    case DType::Float16: return fast->copies->float16.*way;
    case DType::BFloat16: return fast->copies->bfloat16.*way;
    case DType::Bool: return fast->copies->boolean.*way;
    default: return nullptr;
  }
}

}  // namespace

void convert(ConstRow from, Row to, size_t count, const FastLoops* fast) {
  if (count == 0) return;
  if (from.dtype == to.dtype) return copy_row(from, to, count);
  if (from.step == 0 && count > 1) {
    convert(from, to, 1);
    return copy_row({to.dtype, to.data, 0}, to, count);
  }
  if (from.step == 1 && to.step == 1) {
    if (const FastCopies::Cast loop = fast_cast(from.dtype, to.dtype, fast))
      return loop(from.data, to.data, count);
  }
  const auto into_compute = [&](auto out) {
    with_stored_type(from.dtype, [&](auto in) { cast_row<decltype(in), decltype(out)>(from, to, count); });
  };
  const auto out_of_compute = [&](auto in) {
    with_stored_type(to.dtype, [&](auto out) { cast_row<decltype(in), decltype(out)>(from, to, count); });
  };
  if (with_compute_type(to.dtype, into_compute) || with_compute_type(from.dtype, out_of_compute)) return;
  convert_in_blocks(from, to, count, fast);
}

void fill(Scalar value, Row to, size_t count) {
  if (value.is_double()) {
    const double number = value.to_double();
    convert({DType::Float64, &number, 0}, to, count);
  } else {
    const int64_t number = value.as_int();
    convert({DType::Int64, &number, 0}, to, count);
  }
}

}  // namespace wick
