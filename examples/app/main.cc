// Runs a model on inputs of ones, and prints its outputs. Usage: app MODEL [METHOD]

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <iostream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <wick/module.h>

namespace {

using wick::DType;

// C++17 has no 16-bit floats. These have a sign bit, kExponentBits, and a fraction in the rest.
template <int kExponentBits>
struct ShortFloat {
  static constexpr int kFractionBits = 15 - kExponentBits;
  static constexpr int kBias = (1 << (kExponentBits - 1)) - 1;

  float operator+() const {
    const int exponent = (bits & 0x7fff) >> kFractionBits;
    const float fraction = std::ldexp(static_cast<float>(bits % (1 << kFractionBits)), -kFractionBits);
    float size = exponent == 0 ? std::ldexp(fraction, 1 - kBias) : std::ldexp(1 + fraction, exponent - kBias);
    if (exponent == 2 * kBias + 1) size = fraction == 0 ? INFINITY : NAN;
    return bits >> 15 ? -size : size;
  }

  uint16_t bits = kBias << kFractionBits;  // 1.0
};

// Calls `use` with the number 1 in the C++ type of `dtype`. Returns false if there is no such type.
template <class Use>
bool with_one(DType dtype, Use use) {
  const auto call = [&](auto one) {
    use(one);
    return true;
  };
  switch (dtype) {
    case DType::Bool: return call(true);
    case DType::UInt8: return call(uint8_t{1});
    case DType::UInt16: return call(uint16_t{1});
    case DType::UInt32: return call(uint32_t{1});
    case DType::UInt64: return call(uint64_t{1});
    case DType::Int8: return call(int8_t{1});
    case DType::Int16: return call(int16_t{1});
    case DType::Int32: return call(int32_t{1});
    case DType::Int64: return call(int64_t{1});
    case DType::Float16: return call(ShortFloat<5>());
    case DType::BFloat16: return call(ShortFloat<8>());
    case DType::Float32: return call(1.0F);
    case DType::Float64: return call(1.0);
    case DType::Complex64: return call(std::complex<float>(1));
    case DType::Complex128: return call(std::complex<double>(1));
    default: return false;
  }
}

// A dynamic input gets its largest shape.
wick::Result<wick::OwnedTensor> ones_like(const wick::TensorView& declared) {
  auto tensor = wick::OwnedTensor::zeros(declared.dtype(), declared.shape());
  if (!tensor) return tensor;
  const auto fill = [&](auto one) {
    std::fill_n(static_cast<decltype(one)*>(tensor->data()), declared.numel(), one);
  };
  if (with_one(declared.dtype(), fill)) return tensor;
  return wick::Error(wick::Status::Unsupported,
                     std::string("this app cannot make ones of dtype ") + wick::dtype_name(declared.dtype()));
}

void print(const wick::TensorView& tensor) {
  constexpr size_t kMaxShown = 16;
  std::cout << wick::dtype_name(tensor.dtype()) << " [";
  for (int dim = 0; dim < tensor.shape().rank(); ++dim) std::cout << (dim ? ", " : "") << tensor.shape()[dim];
  std::cout << "]";
  with_one(tensor.dtype(), [&](auto one) {
    const auto* elements = static_cast<const decltype(one)*>(tensor.data());
    for (size_t i = 0; i < std::min(tensor.numel(), kMaxShown); ++i) std::cout << " " << +elements[i];
    if (tensor.numel() > kMaxShown) std::cout << " ...";
  });
}

void print(const wick::ValueView& value) {
  switch (value.kind()) {
    case wick::Kind::Tensor: print(value.tensor()); break;
    case wick::Kind::Int: std::cout << value.as_int(); break;
    case wick::Kind::Bool: std::cout << (value.as_bool() ? "true" : "false"); break;
    case wick::Kind::Double: std::cout << value.as_double(); break;
    default: std::cout << wick::kind_name(value.kind());
  }
}

// The first method stands in where there is no "forward".
std::string_view default_method(const wick::Module& module) {
  const std::vector<std::string_view> names = module.method_names();
  return names.empty() || module.method_info("forward") ? "forward" : names.front();
}

int fail(const wick::Error& error) {
  std::cerr << "error: " << error.message() << "\n";
  return 1;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 2 || argc > 3) {
    std::cerr << "usage: app MODEL [METHOD]\n";
    return 2;
  }
  auto module = wick::Module::load(argv[1]);
  if (!module) return fail(module.error());
  const std::string_view method = argc > 2 ? argv[2] : default_method(*module);
  const auto info = module->method_info(method);
  if (!info) return fail(info.error());

  std::vector<wick::OwnedTensor> tensors;
  std::vector<wick::ValueView> inputs;
  for (size_t i = 0; i < info->input_count(); ++i) {
    // An input that is no tensor must keep the value that it was exported with.
    inputs.push_back(info->input(i).declared);
    if (inputs.back().kind() != wick::Kind::Tensor) continue;
    auto ones = ones_like(inputs.back().tensor());
    if (!ones) return fail(ones.error());
    inputs.back() = tensors.emplace_back(std::move(*ones));
  }

  const auto outputs = module->run(method, inputs);
  if (!outputs) return fail(outputs.error());
  for (size_t i = 0; i < outputs->size(); ++i) {
    std::cout << "output " << i << ": ";
    print((*outputs)[i]);
    std::cout << "\n";
  }
  return 0;
}
