#pragma once

#include <cstdint>
#include <string_view>
#include <type_traits>
#include <utility>

#include <executorch/runtime/core/exec_aten/exec_aten.h>
#include <executorch/runtime/core/result.h>
#include <executorch/runtime/platform/assert.h>

namespace executorch::runtime {

enum class Tag : uint32_t { None, Tensor, String, Double, Int, Bool };

/// An input or an output. It borrows a tensor or a string. As in ExecuTorch, reading it as another kind
/// aborts.
// NOLINTBEGIN(readability-identifier-naming)
struct EValue {
  EValue() = default;
  EValue(const aten::Tensor& tensor) : tag(Tag::Tensor), tensor_(tensor) {}
  /// From a pointer to a tensor, such as a TensorPtr. A null one gives None.
  template <class Pointer, class = std::enable_if_t<std::is_convertible_v<
                               decltype(*std::declval<const Pointer&>()), aten::Tensor>>>
  EValue(const Pointer& tensor) : EValue(tensor != nullptr ? EValue(*tensor) : EValue()) {}
  template <class T, std::enable_if_t<std::is_integral_v<T>, int> = 0>
  EValue(T number)
      : tag(std::is_same_v<T, bool> ? Tag::Bool : Tag::Int), int_(static_cast<int64_t>(number)) {}
  EValue(double number) : tag(Tag::Double), double_(number) {}
  EValue(const char* text, size_t size) : tag(Tag::String), text_(text, size) {}

  bool isNone() const { return tag == Tag::None; }
  bool isTensor() const { return tag == Tag::Tensor; }
  bool isString() const { return tag == Tag::String; }
  bool isDouble() const { return tag == Tag::Double; }
  bool isInt() const { return tag == Tag::Int; }
  bool isBool() const { return tag == Tag::Bool; }
  bool isScalar() const { return isInt() || isDouble() || isBool(); }

  aten::Tensor& toTensor() & { return expect(Tag::Tensor), tensor_; }
  const aten::Tensor& toTensor() const& { return expect(Tag::Tensor), tensor_; }
  aten::Tensor toTensor() && { return expect(Tag::Tensor), tensor_; }
  std::string_view toString() const { return expect(Tag::String), text_; }
  double toDouble() const { return expect(Tag::Double), double_; }
  int64_t toInt() const { return expect(Tag::Int), int_; }
  bool toBool() const { return expect(Tag::Bool), int_ != 0; }

  template <class T>
  T to() const {
    if constexpr (std::is_same_v<T, aten::Tensor>)
      return toTensor();
    else if constexpr (std::is_same_v<T, std::string_view>)
      return toString();
    else if constexpr (std::is_same_v<T, double>)
      return toDouble();
    else if constexpr (std::is_same_v<T, bool>)
      return toBool();
    else
      return toInt();
  }

  Tag tag = Tag::None;

 private:
  void expect(Tag wanted) const {
    constexpr const char* kNames[] = {"None", "Tensor", "String", "Double", "Int", "Bool"};
    ET_CHECK_MSG(tag == wanted, "the EValue is %s, not %s", kNames[static_cast<size_t>(tag)],
                 kNames[static_cast<size_t>(wanted)]);
  }

  aten::Tensor tensor_{nullptr};
  std::string_view text_;
  int64_t int_ = 0;
  double double_ = 0;
};
// NOLINTEND(readability-identifier-naming)

}  // namespace executorch::runtime
