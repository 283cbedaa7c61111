#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#include <wick/span.h>
#include <wick/view.h>

#include "runtime/tensor.h"

namespace wick {

/// One slot of a method's register file. The getters do not check the kind.
///
/// A slot that holds None, a number or a tensor can be assigned any of those. Strings and lists
/// are fixed, though the members of an IntList or a tensor list are other slots, which can change.
class Value {
 public:
  constexpr Value() = default;
  static Value of_int(int64_t number) { return {Kind::Int, number}; }
  static Value of_bool(bool truth) { return {Kind::Bool, truth ? 1 : 0}; }
  static Value of_double(double number) {
    int64_t bits = 0;
    std::memcpy(&bits, &number, sizeof(bits));
    return {Kind::Double, bits};
  }
  static Value of_tensor(Tensor& tensor) {
    Value value(Kind::Tensor, 0);
    value.payload_.tensor = &tensor;
    return value;
  }
  /// A string or list that borrows its items: char, double, uint8_t for bools, int64_t slot numbers
  /// for an IntList, and int32_t slot numbers for tensors.
  static Value of_items(Kind kind, const void* items, size_t count) {
    Value value(kind, 0);
    value.payload_.items = items;
    value.count_or_version_ = static_cast<uint32_t>(count);
    return value;
  }

  Kind kind() const { return kind_; }
  bool is_assignable() const { return kind_ <= Kind::Tensor; }

  int64_t as_int() const { return payload_.bits; }
  bool as_bool() const { return payload_.bits != 0; }
  double as_double() const {
    double number = 0;
    std::memcpy(&number, &payload_.bits, sizeof(number));
    return number;
  }
  Tensor& as_tensor() const { return *payload_.tensor; }
  std::string_view as_string() const { return {items<char>().data(), count_or_version_}; }
  template <class T>
  Span<const T> items() const {
    return {static_cast<const T*>(payload_.items), count_or_version_};
  }

  /// Both must be assignable. A tensor is shared, not copied.
  void assign(const Value& other) {
    if (kind_ == other.kind_ && std::memcmp(&payload_, &other.payload_, sizeof(payload_)) == 0) return;
    count_or_version_ = version() + 1;
    payload_ = other.payload_;
    kind_ = other.kind_;
    if (kind_ == Kind::Tensor) count_or_version_ -= payload_.tensor->version();
  }

  /// Of an assignable slot: grows whenever it is assigned something new, or its tensor changes.
  uint32_t version() const {
    return count_or_version_ + (kind_ == Kind::Tensor ? payload_.tensor->version() : 0);
  }

  /// Whether the version can change after loading.
  bool varies() const { return varies_; }
  void mark_varying() { varies_ = true; }

  ValueView view() const;

 private:
  Value(Kind kind, int64_t bits) : payload_{bits}, kind_(kind) {}

  union {
    int64_t bits;
    Tensor* tensor;
    const void* items;
  } payload_{0};
  uint32_t count_or_version_ = 0;
  Kind kind_ = Kind::None;
  bool varies_ = false;
};

inline ValueView Value::view() const {
  switch (kind_) {
    case Kind::Int: return as_int();
    case Kind::Bool: return as_bool();
    case Kind::Double: return as_double();
    case Kind::Tensor: return as_tensor().view();
    case Kind::String: return as_string();
    default: return {};
  }
}

/// The arguments of one call: slot numbers, all in range, and the slots that they name.
class Args {
 public:
  Args() = default;
  Args(Value* slots, Span<const int32_t> numbers) : slots_(slots), numbers_(numbers) {}

  size_t size() const { return numbers_.size(); }
  Value& operator[](size_t i) const { return slots_[numbers_[i]]; }
  Value* slots() const { return slots_; }

  /// Calls `visit(slot)` for argument `i`, or for each of its members if it is a list of slots.
  template <class Visit>
  void for_each_slot(size_t i, Visit visit) const {
    Value& value = (*this)[i];
    if (value.is_assignable()) {
      visit(value);
    } else if (value.kind() == Kind::IntList) {
      for (const int64_t member : value.items<int64_t>()) visit(slots_[member]);
    } else if (value.kind() >= Kind::TensorList) {
      for (const int32_t member : value.items<int32_t>()) {
        if (member >= 0) visit(slots_[member]);
      }
    }
  }

  /// Calls `visit(tensor)` for each tensor in argument `i`.
  template <class Visit>
  void for_each_tensor(size_t i, Visit visit) const {
    for_each_slot(i, [&](Value& slot) {
      if (slot.kind() == Kind::Tensor) visit(slot.as_tensor());
    });
  }

 private:
  Value* slots_ = nullptr;
  Span<const int32_t> numbers_;
};

}  // namespace wick
