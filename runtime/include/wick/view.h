#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include <wick/dtype.h>
#include <wick/export.h>
#include <wick/shape.h>
#include <wick/span.h>

namespace wick {

/// A dense tensor in memory that somebody else owns.
class TensorView {
 public:
  TensorView() = default;
  /// `dim_order` is borrowed, and lists the dimensions from the outermost in memory to the innermost:
  /// {0, 2, 3, 1} is channels-last. Empty means C order.
  TensorView(DType dtype, const void* data, const Shape& shape, Span<const uint8_t> dim_order = {})
      : data_(data), shape_(shape), dim_order_(dim_order), dtype_(dtype) {}
  template <class T>
  TensorView(const T* data, const Shape& shape, Span<const uint8_t> dim_order = {})
      : TensorView(dtype_of<T>(), data, shape, dim_order) {}

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  Span<const uint8_t> dim_order() const { return dim_order_; }
  size_t numel() const { return shape_.numel() < 0 ? 0 : static_cast<size_t>(shape_.numel()); }
  size_t nbytes() const { return numel() * element_size(dtype_); }
  const void* data() const { return data_; }

  /// The elements in memory order; none unless T is the tensor's dtype.
  template <class T>
  Span<const T> elements() const {
    return dtype_ == dtype_of<T>() ? Span<const T>(static_cast<const T*>(data_), numel()) : Span<const T>();
  }

 private:
  const void* data_ = nullptr;
  Shape shape_;
  Span<const uint8_t> dim_order_;
  DType dtype_ = DType::Float32;
};

/// What a value holds. A method's inputs and outputs are never lists.
enum class Kind : uint8_t {
  None,
  Int,
  Bool,
  Double,
  Tensor,
  String,
  IntList,
  DoubleList,
  BoolList,
  TensorList,
  OptionalTensorList,
};

WICK_API const char* kind_name(Kind kind);

/// An input or output of a method. It borrows a tensor's or a string's data.
/// Reading it as another kind gives zero, or an empty tensor or string.
class ValueView {
 public:
  ValueView() = default;
  ValueView(const TensorView& tensor) : tensor_(tensor), kind_(Kind::Tensor) {}
  ValueView(std::string_view text) : text_(text), kind_(Kind::String) {}
  ValueView(const char* text) : ValueView(std::string_view(text)) {}
  template <class T, class = std::enable_if_t<std::is_arithmetic_v<T>>>
  ValueView(T number) {
    if constexpr (std::is_floating_point_v<T>) {
      double_ = number;
      kind_ = Kind::Double;
    } else {
      int_ = static_cast<int64_t>(number);
      kind_ = std::is_same_v<T, bool> ? Kind::Bool : Kind::Int;
    }
  }

  Kind kind() const { return kind_; }
  const TensorView& tensor() const { return tensor_; }
  int64_t as_int() const { return kind_ == Kind::Int ? int_ : 0; }
  bool as_bool() const { return kind_ == Kind::Bool && int_ != 0; }
  double as_double() const { return double_; }
  std::string_view as_string() const { return text_; }

 private:
  TensorView tensor_{DType::Float32, nullptr, {0}};
  std::string_view text_;
  int64_t int_ = 0;
  double double_ = 0;
  Kind kind_ = Kind::None;
};

/// What a method declares about one input or output. It borrows from the program.
struct ValueInfo {
  /// The declared value. A tensor has no data, and its shape is the upper bound if it is dynamic.
  ValueView declared;
  /// The tensor's shape may be smaller than declared.
  bool dynamic = false;
  /// The tensor has no place in the method's arenas, so the caller supplies its memory.
  bool unplanned = false;
};

}  // namespace wick
