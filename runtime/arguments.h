// The types that an operator's C++ signature may use. The signature is the operator's schema.
//
//   const Tensor&, Tensor&         a tensor that is read; one that is written
//   const Tensor*                  an optional tensor
//   TensorList, OutTensorList      the same as lists; OptionalTensorList has nulls
//   int64_t, bool, double, Scalar  a double also takes an Int; a Scalar takes any of the three
//   IntList, Span<const double>, Span<const uint8_t> (bools), std::string_view
//   std::optional<T>               None, or any of the numbers, lists and strings
//   Value&                         the slot for a scalar primitive's result
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "runtime/value.h"

namespace wick {

/// A Python number.
class Scalar {
 public:
  constexpr Scalar() : Scalar(0) {}
  template <class T, class = std::enable_if_t<std::is_arithmetic_v<T>>>
  constexpr Scalar(T number)
      : number_(from(number)),
        kind_(std::is_floating_point_v<T> ? Kind::Double
              : std::is_same_v<T, bool>   ? Kind::Bool
                                          : Kind::Int) {}

  Kind kind() const { return kind_; }
  bool is_double() const { return kind_ == Kind::Double; }
  /// Only for an Int or a Bool.
  int64_t as_int() const { return number_.integer; }
  double to_double() const { return is_double() ? number_.real : static_cast<double>(number_.integer); }

 private:
  union Number {
    constexpr explicit Number(int64_t value) : integer(value) {}
    constexpr explicit Number(double value) : real(value) {}
    int64_t integer;
    double real;
  };
  template <class T>
  static constexpr Number from(T number) {
    return Number(static_cast<std::conditional_t<std::is_floating_point_v<T>, double, int64_t>>(number));
  }

  Number number_;
  Kind kind_;
};

/// A list whose members are slots. It stays valid, and current, as long as the method.
template <class Item, class Number>
class SlotList {
 public:
  SlotList() = default;
  SlotList(const Value* slots, Span<const Number> members) : slots_(slots), members_(members) {}

  size_t size() const { return members_.size(); }
  bool empty() const { return members_.empty(); }
  Item operator[](size_t i) const {
    const Number member = members_[i];
    if constexpr (std::is_reference_v<Item>) {
      return slots_[member].as_tensor();
    } else if constexpr (std::is_pointer_v<Item>) {
      return member >= 0 && slots_[member].kind() == Kind::Tensor ? &slots_[member].as_tensor() : nullptr;
    } else {
      return slots_[member].as_int();
    }
  }

  struct Iterator {
    const SlotList* list;
    size_t index;
    Item operator*() const { return (*list)[index]; }
    void operator++() { ++index; }
    bool operator!=(const Iterator& other) const { return index != other.index; }
  };
  Iterator begin() const { return {this, 0}; }
  Iterator end() const { return {this, size()}; }

 private:
  const Value* slots_ = nullptr;
  Span<const Number> members_;
};

using IntList = SlotList<int64_t, int64_t>;
using TensorList = SlotList<const Tensor&, int32_t>;
using OutTensorList = SlotList<Tensor&, int32_t>;
using OptionalTensorList = SlotList<const Tensor*, int32_t>;

/// What one parameter accepts: a bit for each Kind, and the flags below.
using Param = uint16_t;

constexpr Param accepts(Kind kind) { return static_cast<Param>(1U << static_cast<unsigned>(kind)); }

inline constexpr Param kMembersMayBeNone = 1U << 14;
inline constexpr Param kWritten = 1U << 15;
inline constexpr Param kAnyNumber = accepts(Kind::Int) | accepts(Kind::Bool) | accepts(Kind::Double);
// The exporter types an empty list by its schema in some places and as an IntList in others, so an
// empty list of any kind is accepted for a list parameter.
inline constexpr Param kAnyList = accepts(Kind::IntList) | accepts(Kind::DoubleList) |
                                  accepts(Kind::BoolList) | accepts(Kind::TensorList) |
                                  accepts(Kind::OptionalTensorList);

/// Gives the Param for a C++ type, and a getter that relies on the Param having been checked.
template <class T>
struct Arg;

template <Param kAccepted>
struct Accepting {
  static constexpr Param kParam = kAccepted;
};

template <>
struct Arg<const Tensor&> : Accepting<accepts(Kind::Tensor)> {
  static const Tensor& get(Value& value, Value* /*slots*/) { return value.as_tensor(); }
};
template <>
struct Arg<Tensor&> : Accepting<accepts(Kind::Tensor) | kWritten> {
  static Tensor& get(Value& value, Value* /*slots*/) { return value.as_tensor(); }
};
template <>
struct Arg<const Tensor*> : Accepting<accepts(Kind::Tensor) | accepts(Kind::None)> {
  static const Tensor* get(Value& value, Value* /*slots*/) {
    return value.kind() == Kind::Tensor ? &value.as_tensor() : nullptr;
  }
};
template <>
struct Arg<int64_t> : Accepting<accepts(Kind::Int) | accepts(Kind::Bool)> {
  static int64_t get(Value& value, Value* /*slots*/) { return value.as_int(); }
};
template <>
struct Arg<bool> : Accepting<accepts(Kind::Int) | accepts(Kind::Bool)> {
  static bool get(Value& value, Value* /*slots*/) { return value.as_bool(); }
};
template <>
struct Arg<Scalar> : Accepting<kAnyNumber> {
  static Scalar get(Value& value, Value* /*slots*/) {
    if (value.kind() == Kind::Double) return value.as_double();
    return value.kind() == Kind::Bool ? Scalar(value.as_bool()) : Scalar(value.as_int());
  }
};
template <>
struct Arg<double> : Accepting<kAnyNumber> {
  static double get(Value& value, Value* slots) { return Arg<Scalar>::get(value, slots).to_double(); }
};
template <>
struct Arg<std::string_view> : Accepting<accepts(Kind::String)> {
  static std::string_view get(Value& value, Value* /*slots*/) { return value.as_string(); }
};
template <>
struct Arg<Span<const double>> : Accepting<accepts(Kind::DoubleList)> {
  static Span<const double> get(Value& value, Value* /*slots*/) { return value.items<double>(); }
};
template <>
struct Arg<Span<const uint8_t>> : Accepting<accepts(Kind::BoolList)> {
  static Span<const uint8_t> get(Value& value, Value* /*slots*/) { return value.items<uint8_t>(); }
};
template <>
struct Arg<IntList> : Accepting<accepts(Kind::IntList)> {
  static IntList get(Value& value, Value* slots) { return {slots, value.items<int64_t>()}; }
};
template <class Item>
struct Arg<SlotList<Item, int32_t>>
    : Accepting<accepts(Kind::TensorList) | accepts(Kind::OptionalTensorList) |
                (std::is_pointer_v<Item> ? kMembersMayBeNone : 0) |
                (std::is_same_v<Item, Tensor&> ? kWritten : 0)> {
  static SlotList<Item, int32_t> get(Value& value, Value* slots) { return {slots, value.items<int32_t>()}; }
};
template <class T>
struct Arg<std::optional<T>> : Accepting<Arg<T>::kParam | accepts(Kind::None)> {
  static std::optional<T> get(Value& value, Value* slots) {
    return value.kind() == Kind::None ? std::nullopt : std::optional<T>(Arg<T>::get(value, slots));
  }
};
template <>
struct Arg<Value&> : Accepting<kAnyNumber | accepts(Kind::None) | kWritten> {
  static Value& get(Value& value, Value* /*slots*/) { return value; }
};

}  // namespace wick
