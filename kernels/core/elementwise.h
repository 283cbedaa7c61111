// An elementwise operator is a function of numbers and a row. elementwise() does the rest: promotion,
// broadcasting, dim orders, conversion to and from the compute type, and threads.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <utility>

#include "kernels/core/compute.h"
#include "kernels/core/fast_loops.h"
#include "runtime/op.h"

namespace wick {

inline constexpr size_t kMaxOperands = 4;

/// Computes `count` results from dense arrays of one compute type. `out` may be one of the inputs.
/// Returns false if an element has no result.
using MapLoop = bool (*)(const void* const* in, void* out, size_t count);

enum MapRule : uint8_t {
  /// Bools and integers are promoted to float32, as by sin and true division.
  kToFloat = 1 << 0,
  /// The result is not of the promoted dtype, but a truth value or a complex number's real part.
  kOwnResultType = 1 << 1,
  /// Beside half or bfloat16 tensors, a Scalar or 0-d tensor keeps its precision, as in mul and div.
  kExactScalars = 1 << 2,
  kNoBool = 1 << 3,
};

/// One function of numbers, as a loop for each compute type that it takes.
struct Map {
  MapLoop int64 = nullptr;
  MapLoop float32 = nullptr;
  MapLoop float64 = nullptr;
  MapLoop complex64 = nullptr;
  MapLoop complex128 = nullptr;
  /// The vector version of `float32`, if there is one.
  MapLoop FastMaps::*fast = nullptr;
  /// Why a loop may return false.
  const char* failure = "";
  uint8_t rules = 0;
  /// Roughly, in additions.
  uint8_t cost = 1;

  constexpr Map with_rules(unsigned more) const {
    Map map = *this;
    map.rules = static_cast<uint8_t>(rules | more);
    return map;
  }
  constexpr Map with_fast(MapLoop FastMaps::*loop) const {
    Map map = *this;
    map.fast = loop;
    return map;
  }
  constexpr Map with_cost(uint8_t additions) const {
    Map map = *this;
    map.cost = additions;
    return map;
  }
};

template <class Function, class T, size_t... I>
bool map_elements(const void* const* in, void* out, size_t count, std::index_sequence<I...> /*operands*/) {
  const T* const rows[] = {static_cast<const T*>(in[I])...};
  for (size_t i = 0; i < count; ++i) static_cast<T*>(out)[i] = static_cast<T>(Function()(rows[I][i]...));
  return true;
}

template <class Function, size_t kArity, class T>
bool map_loop(const void* const* in, void* out, size_t count) {
  return map_elements<Function, T>(in, out, count, std::make_index_sequence<kArity>());
}

/// `map_of<Mul, 2, int64_t, float, double>()`, where Mul's call operator takes two of each of those types.
template <class Function, size_t kArity, class... T>
constexpr Map map_of() {
  Map map;
  (((kDType<T> == DType::Int64       ? map.int64
     : kDType<T> == DType::Float32   ? map.float32
     : kDType<T> == DType::Float64   ? map.float64
     : kDType<T> == DType::Complex64 ? map.complex64
                                     : map.complex128) = map_loop<Function, kArity, T>),
   ...);
  return map;
}

/// A tensor or a number that an elementwise operator reads.
class Operand {
 public:
  Operand(const Tensor& tensor) : tensor_(&tensor) {}
  Operand(Scalar scalar) : scalar_(scalar) {}

  /// One that takes no part in promotion and goes straight to the compute type, such as add's alpha
  /// or where's condition.
  static Operand parameter(Operand operand) {
    operand.is_parameter_ = true;
    return operand;
  }

  const Tensor* tensor() const { return tensor_; }
  Scalar scalar() const { return scalar_; }
  bool is_parameter() const { return is_parameter_; }

 private:
  const Tensor* tensor_ = nullptr;
  Scalar scalar_;
  bool is_parameter_ = false;
};

/// The whole prepare step of an operator with the traits kElementwise. Values pass through the
/// promoted dtype on their way in and out, so a uint8 product wraps even if `out` is wider.
Status elementwise(Context& ctx, const Map& map, std::initializer_list<Operand> operands, Tensor& out);

}  // namespace wick
