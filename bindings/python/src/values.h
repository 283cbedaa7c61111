// Python's objects as wick's values, and back.
#pragma once

#include <nanobind/ndarray.h>

#include <cstdint>
#include <forward_list>
#include <optional>
#include <vector>

#include <wick/model.h>

#include "bindings/python/src/calls.h"

namespace wick::python {

/// Keeps an array's memory alive while wick reads it.
class HeldTensor {
 public:
  /// Takes anything with DLPack. An array with gaps, repeats or misaligned elements is copied, unless it is
  /// larger than `bound`: its view then has no data, and wick refuses its shape. False if it cannot be read.
  bool hold(nb::handle object, const Shape& bound);
  /// Valid until this object is moved or destroyed.
  TensorView view() const;

 private:
  bool find_dim_order();

  nb::ndarray<nb::ro, nb::device::cpu> array_;
  DType dtype_ = DType::Float32;
  Shape shape_;
  const void* data_ = nullptr;
  uint8_t dim_order_[kMaxRank] = {};
  size_t dim_order_size_ = 0;
};

/// The inputs of one run. They borrow from the tuple that they are made of.
class HeldInputs {
 public:
  /// For a caller's objects as they are. It gives nothing unless each is a NumPy array in C order with the
  /// method's dtype, or an int for a tensor of one int64.
  static std::optional<HeldInputs> of_plain(const MethodInfo& method, const nb::tuple& objects);
  /// For what wick._inputs makes of any others: None, a bool, an int, a float, bytes for a string, or an
  /// array.
  static HeldInputs of_converted(const MethodInfo& method, const nb::tuple& objects);

  HeldInputs(HeldInputs&&) = default;

  Span<const ValueView> values() const { return values_; }
  /// Of all the tensors together.
  size_t element_count() const;

 private:
  HeldInputs() = default;
  bool add_plain(nb::handle object, const ValueView& declared);

  std::vector<ValueView> values_;
  // What the values point to, which therefore must not move.
  std::forward_list<HeldTensor> tensors_;
  std::forward_list<int64_t> integers_;
};

/// `what` is like "input 0 of 'forward'".
[[noreturn]] void fail_unreadable(const std::string& what);

nb::tuple tuple_of(const Shape& shape);
/// A tensor becomes a new NumPy array in C order. NumPy has no bfloat16, so that becomes float32.
nb::object copy_to_python(const ValueView& value);
/// The fields of a wick.ValueInfo.
nb::tuple describe(std::string_view name, const ValueInfo& info);

void define_values(nb::module_& module);

}  // namespace wick::python
