// An elementwise operator is a function of numbers and a row. elementwise() does the rest: promotion,
// broadcasting, dim orders, conversion to and from the compute type, and threads.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <optional>
#include <utility>

#include "kernels/core/compute.h"
#include "kernels/core/fast_loops.h"
#include "runtime/op.h"

namespace wick {

inline constexpr size_t kMaxOperands = 4;

/// Computes `count` results from dense arrays. A bool is a byte, and any but 0 is true. `out` may be an
/// input of the same element size. Returns false if an element has no result.
using MapLoop = bool (*)(const void* const* in, void* out, size_t count);

enum MapRule : uint8_t {
  /// Bools and integers are promoted to float32, as by sin and true division.
  kToFloat = 1 << 0,
  /// All operands are taken as truth values.
  kToBool = 1 << 1,
  /// Beside half or bfloat16 tensors, a Scalar or 0-d tensor keeps its precision, as in mul and div.
  kExactScalars = 1 << 2,
  kNoBool = 1 << 3,
  /// The int64 loop gives the right bits for uint64 too, which is otherwise refused.
  kSignless = 1 << 4,
};

/// One function of numbers, as a loop for each type that it takes.
///
/// Bool, float32 and complex64 can do without: the loop for the next wider type then stands in.
struct Map {
  /// Each type that may be left out is followed by its stand-in.
  static constexpr DType kTypes[] = {DType::Bool,    DType::Int64,     DType::Float32,
                                     DType::Float64, DType::Complex64, DType::Complex128};
  static constexpr size_t index_of(DType type) {
    size_t index = 0;
    while (kTypes[index] != type) ++index;
    return index;
  }

  MapLoop loops[6] = {};
  /// What each loop writes.
  DType results[6] = {};
  uint8_t rules = 0;
  /// Roughly, in additions.
  uint8_t cost = 1;
  /// The vector version of the float32 loop, if there is one.
  MapLoop FastMaps::*fast = nullptr;

  template <class T, class Result = T>
  constexpr Map with_loop(MapLoop loop) const {
    Map map = *this;
    map.loops[index_of(kDType<T>)] = loop;
    map.results[index_of(kDType<T>)] = kDType<Result>;
    return map;
  }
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

  /// The best loop for one of kTypes, or null.
  MapLoop loop_for(const Context& ctx, DType type) const;
};

/// What an integer division gives: nothing, if the divisor is zero. No other function can fail.
using Quotient = std::optional<int64_t>;

template <const auto& kFunction, class T, class Operands>
struct MapElements;

template <const auto& kFunction, class T, size_t... I>
struct MapElements<kFunction, T, std::index_sequence<I...>> {
  template <class U>
  using Stored = std::conditional_t<std::is_same_v<U, bool>, uint8_t, U>;
  using Returned = decltype(kFunction((static_cast<void>(I), T())...));
  static constexpr bool kCanFail = std::is_same_v<Returned, Quotient>;
  // C++ makes an int of arithmetic on bools.
  using Result = std::conditional_t<kCanFail || std::is_same_v<T, bool>, T, Returned>;

  static bool loop(const void* const* in, void* out, size_t count) {
    const Stored<T>* const rows[] = {static_cast<const Stored<T>*>(in[I])...};
    for (size_t i = 0; i < count; ++i) {
      const Returned value = kFunction(static_cast<T>(rows[I][i])...);
      if constexpr (kCanFail) {
        if (!value) return false;
        static_cast<Result*>(out)[i] = *value;
      } else {
        static_cast<Stored<Result>*>(out)[i] = static_cast<Result>(value);
      }
    }
    return true;
  }

  static constexpr Map added_to(const Map& map) { return map.with_loop<T, Result>(loop); }
};

/// `map_of<product, 2, int64_t, float, double>()`, where `product` is a constexpr lambda that takes two of
/// each of those types. It may return another compute type, or bool. The loops are added to those of `map`.
template <const auto& kFunction, size_t kArity, class... T>
constexpr Map map_of(Map map = {}) {
  ((map = MapElements<kFunction, T, std::make_index_sequence<kArity>>::added_to(map)), ...);
  return map;
}

/// A tensor or a number that an elementwise operator reads.
class Operand {
 public:
  enum class Role : uint8_t { Promoted, Parameter, Mask };

  Operand(const Tensor& tensor) : tensor_(&tensor) {}
  Operand(Scalar scalar) : scalar_(scalar) {}

  /// One that takes no part in promotion and goes straight to the compute type, such as add's alpha.
  static Operand parameter(Operand operand) { return operand.as(Role::Parameter); }
  /// One that takes no part in promotion, and that every loop reads as bools.
  static Operand mask(Operand operand) { return operand.as(Role::Mask); }

  const Tensor* tensor() const { return tensor_; }
  Scalar scalar() const { return scalar_; }
  Role role() const { return role_; }

 private:
  Operand as(Role role) {
    role_ = role;
    return *this;
  }

  const Tensor* tensor_ = nullptr;
  Scalar scalar_;
  Role role_ = Role::Promoted;
};

/// torch.result_type
DType promoted_dtype(std::initializer_list<Operand> operands);

/// The whole prepare step of an operator with the traits kElementwise. Values pass through the
/// promoted dtype on their way in and out, so a uint8 product wraps even if `out` is wider.
Status elementwise(Context& ctx, const Map& map, std::initializer_list<Operand> operands, Tensor& out);

}  // namespace wick
