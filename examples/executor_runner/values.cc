#include "examples/executor_runner/values.h"

#include <cerrno>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <ostream>

namespace runner {
namespace {

using wick::DType;
using wick::Kind;
using wick::TensorView;
using wick::ValueView;

constexpr size_t kElementsPerLine = 10;
constexpr size_t kElementsAtEachEnd = 100;

template <class T>
T load(const void* elements, size_t index = 0) {
  T element{};
  std::memcpy(&element, static_cast<const uint8_t*>(elements) + index * sizeof(T), sizeof(T));
  return element;
}

// A complex number has its real part first, so these do for all but complex128's upper half, which is zero.
uint64_t bits_of_one(DType dtype) {
  switch (dtype) {
    case DType::Float16:
    case DType::Complex32: return 0x3c00;
    case DType::BFloat16: return 0x3f80;
    case DType::Float32:
    case DType::Complex64: return 0x3f800000;
    case DType::Float64:
    case DType::Complex128: return 0x3ff0000000000000;
    case DType::Float8E5M2: return 0x3c;
    case DType::Float8E4M3FN: return 0x38;
    case DType::Float8E5M2FNUZ:
    case DType::Float8E4M3FNUZ: return 0x40;
    default: return 1;
  }
}

double from_half(uint16_t bits) {
  const int exponent = bits >> 10 & 31;
  const int fraction = bits & 1023;
  const double size = exponent == 31  ? (fraction == 0 ? INFINITY : NAN)
                      : exponent == 0 ? std::ldexp(fraction, -24)
                                      : std::ldexp(fraction + 1024, exponent - 25);
  return bits >> 15 != 0 ? -size : size;
}

// None for a dtype that has no plain number.
ValueView element_at(const TensorView& tensor, size_t i) {
  const void* data = tensor.data();
  switch (tensor.dtype()) {
    case DType::Bool: return load<uint8_t>(data, i) != 0;
    case DType::UInt8: return load<uint8_t>(data, i);
    case DType::Int8: return load<int8_t>(data, i);
    case DType::Int16: return load<int16_t>(data, i);
    case DType::UInt16: return load<uint16_t>(data, i);
    case DType::Int32: return load<int32_t>(data, i);
    case DType::UInt32: return load<uint32_t>(data, i);
    case DType::Int64: return load<int64_t>(data, i);
    case DType::Float16: return from_half(load<uint16_t>(data, i));
    case DType::Float32: return load<float>(data, i);
    case DType::Float64: return load<double>(data, i);
    case DType::BFloat16: {
      const uint32_t bits = uint32_t{load<uint16_t>(data, i)} << 16;
      return load<float>(&bits);
    }
    default: return {};
  }
}

std::string scalar_text(const ValueView& value) {
  if (value.kind() == Kind::Int) return std::to_string(value.as_int());
  if (value.kind() == Kind::Bool) return value.as_bool() ? "True" : "False";
  if (value.kind() == Kind::String) return "<" + std::to_string(value.as_string().size()) + " characters>";
  if (value.kind() != Kind::Double) return "None";
  char digits[32];
  (void)std::snprintf(digits, sizeof(digits), "%g", value.as_double());
  return digits + std::string(std::strpbrk(digits, ".en") == nullptr ? "." : "");
}

void print_list(const TensorView& tensor, std::ostream& out) {
  const size_t count = tensor.numel();
  const bool wraps = count > kElementsPerLine;
  out << '[';
  for (size_t i = 0; i < count; ++i) {
    const bool skips = i == kElementsAtEachEnd && count > 2 * kElementsAtEachEnd;
    if (skips) {
      out << "\n  ...,";
      i = count - kElementsAtEachEnd;
    }
    if (wraps && (skips || i % kElementsPerLine == 0)) out << "\n  ";
    out << scalar_text(element_at(tensor, i)) << (wraps || i + 1 < count ? ", " : "");
  }
  out << (wraps ? "\n]" : "]");
}

}  // namespace

ValueView make_input(const ValueView& declared, const std::string& path, Buffer& memory) {
  const Kind kind = declared.kind();
  if (kind == Kind::None || kind == Kind::String || (path.empty() && kind != Kind::Tensor)) return declared;
  const TensorView& tensor = declared.tensor();
  const size_t bytes = kind == Kind::Tensor ? tensor.nbytes() : kind == Kind::Bool ? 1 : 8;
  if (path.empty()) {
    const uint64_t one[2] = {bits_of_one(tensor.dtype()), 0};
    const size_t step = wick::element_size(tensor.dtype());
    memory.resize(bytes);
    for (size_t at = 0; at < bytes; at += step) std::memcpy(&memory[at], one, step);
  } else {
    memory = read_file(path);
  }
  if (memory.size() != bytes) {
    throw std::runtime_error("'" + path + "' has " + std::to_string(memory.size()) +
                             " bytes, but its input takes " + std::to_string(bytes) +
                             ".\nWrite the raw elements, at the input's largest shape");
  }
  if (kind == Kind::Int) return load<int64_t>(memory.data());
  if (kind == Kind::Double) return load<double>(memory.data());
  if (kind == Kind::Bool) return memory[0] != 0;
  return TensorView(tensor.dtype(), memory.data(), tensor.shape(), tensor.dim_order());
}

void write_output(const std::string& path, const TensorView& tensor, const TensorView& declared) {
  // The same elements, seen with the dimensions permuted so that C order is the declared one.
  const bool has_order = declared.dim_order().size() == static_cast<size_t>(tensor.shape().rank());
  wick::Shape shape;
  Buffer order(static_cast<size_t>(tensor.shape().rank()));
  for (size_t i = 0; i < order.size(); ++i) {
    const size_t dim = has_order ? declared.dim_order()[i] : i;
    shape.push_back(tensor.shape()[static_cast<int>(dim)]);
    order[dim] = static_cast<uint8_t>(i);
  }
  wick::OwnedTensor copy = take(wick::OwnedTensor::copy_of({tensor.dtype(), tensor.data(), shape, order}));
  write_file(path, {static_cast<const uint8_t*>(copy.data()), tensor.nbytes()});
}

void print_summary(size_t index, const ValueView& output, std::ostream& out) {
  out << "OutputX " << index << ": ";
  if (output.kind() != Kind::Tensor) {
    out << scalar_text(output) << '\n';
    return;
  }
  const wick::Shape& shape = output.tensor().shape();
  out << "tensor(sizes=";
  print_list(TensorView(shape.begin(), {shape.rank()}), out);
  out << ", ";
  print_list(output.tensor(), out);
  out << ")\n";
}

void print_elements(size_t index, const ValueView& output, std::ostream& out) {
  const bool is_tensor = output.kind() == Kind::Tensor;
  for (size_t i = 0; i < (is_tensor ? output.tensor().numel() : 1); ++i) {
    const ValueView element = is_tensor ? element_at(output.tensor(), i) : output;
    out << "Output[" << index << "][" << i << "]: ";
    if (element.kind() == Kind::Double) {
      out << "(float) " << std::to_string(element.as_double());
    } else if (element.kind() == Kind::Int) {
      out << (output.tensor().dtype() == DType::Int8 ? "(char) " : "(int) ") << element.as_int();
    } else if (element.kind() == Kind::Bool) {
      out << (element.as_bool() ? "(bool) true" : "(bool) false");
    } else {
      out << scalar_text(element);
    }
    out << '\n';
  }
}

Buffer read_file(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  Buffer contents;
  for (char block[1 << 16]; file.read(block, sizeof(block)) || file.gcount() > 0;) {
    const size_t size = contents.size();
    contents.resize(size + static_cast<size_t>(file.gcount()));
    std::memcpy(&contents[size], block, contents.size() - size);
  }
  if (!file.eof()) throw std::runtime_error("cannot read '" + path + "': " + std::strerror(errno));
  return contents;
}

void write_file(const std::string& path, wick::Bytes contents) {
  // A rename would put a file in the place of a pipe, a device or a link.
  std::error_code unknown;
  const bool is_direct =
      std::filesystem::is_other(path, unknown) || std::filesystem::is_symlink(path, unknown);
  const std::string partial = is_direct ? path : path + ".partial";
  std::ofstream file(partial, std::ios::binary);
  file.write(reinterpret_cast<const char*>(contents.data()), static_cast<std::streamsize>(contents.size()));
  file.close();
  if (file && (is_direct || std::rename(partial.c_str(), path.c_str()) == 0)) return;
  const std::string reason = std::strerror(errno);
  if (!is_direct) (void)std::remove(partial.c_str());
  throw std::runtime_error("cannot write '" + path + "': " + reason);
}

}  // namespace runner
