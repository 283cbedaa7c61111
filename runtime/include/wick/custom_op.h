#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>

#include <wick/export.h>
#include <wick/op.h>
#include <wick/span.h>
#include <wick/status.h>
#include <wick/thread_pool.h>
#include <wick/view.h>

namespace wick {

/// One call of an app's own operator or delegate, which has two steps.
///
/// *Prepare* checks dtypes and shapes, and sizes the outputs. It sees no elements, is repeated when an
/// argument has changed, and may also be tried at load with the upper bounds. *Run* does the arithmetic.
///
/// Lifetime: it, and all that it returns, are valid only during the step.
/// An argument that does not exist, or is of another kind, reads as None or as empty.
class WICK_API CustomCall {
 public:
  size_t size() const;
  /// A number, string or tensor. A list reads as None.
  ValueView operator[](size_t index) const;
  TensorView tensor(size_t index) const { return (*this)[index].tensor(); }
  size_t list_size(size_t index) const;
  ValueView list_item(size_t index, size_t item) const;

  /// Sets the shape of a tensor that the call writes, within its exported bound. An operator whose
  /// shapes depend on the elements may do so in its run step.
  Status resize(size_t index, const Shape& shape);
  /// Run step: the memory of a tensor that the call writes; null for any other argument.
  void* output_data(size_t index);
  /// The same as elements; none unless T is the tensor's dtype.
  template <class T>
  Span<T> output(size_t index) {
    T* data = static_cast<T*>(output_data(index));
    return {data, data != nullptr ? tensor(index).elements<T>().size() : 0};
  }

  /// Prepare step: asks for memory that the run step may use as it likes. The last request counts.
  void reserve_scratch(size_t bytes) { scratch_bytes_ = runs_ ? scratch_bytes_ : bytes; }
  /// Run step: aligned to kAlignment. Its contents do not last from one run to the next.
  Span<uint8_t> scratch() const { return {scratch_, runs_ ? scratch_bytes_ : 0}; }
  /// Null if the method runs on one thread.
  ThreadPool* threads() const;

  /// Returns `code`, with a message in which each "{}" is the next of `values`. A tensor shows as its dtype
  /// and shape. wick puts the method, the instruction and the operator in front.
  Status fail(Status code, const char* format, std::initializer_list<ValueView> values = {});

 private:
  friend class CustomCaller;
  CustomCall() = default;
  bool writes(size_t index) const;

  Context* ctx_ = nullptr;
  const Args* args_ = nullptr;
  const uint16_t* params_ = nullptr;  // Null for a delegate.
  size_t count_ = 0;
  size_t input_count_ = 0;  // Of a delegate.
  uint8_t* scratch_ = nullptr;
  size_t scratch_bytes_ = 0;
  bool runs_ = false;
};

/// The type of a parameter in an operator's PyTorch schema. Loading checks each call against it.
enum class Takes : uint16_t {
  Int = 0x806,
  Bool = 0x1006,
  Float = 0x200e,  ///< Reads as a Double, even if the model passed an int.
  Scalar = 0xe,    ///< An Int, a Bool or a Double, as the model passed it.
  Tensor = 0x10,
  String = 0x20,
  Ints = 0x40,
  Floats = 0x80,
  Bools = 0x100,
  Tensors = 0x600,
  Out = 0x8010,  ///< `Tensor(a!)`: an out tensor, or one that is changed in place.
};

/// For a parameter that may also be None, such as `Tensor?`.
constexpr Takes optional(Takes type) { return static_cast<Takes>(static_cast<uint16_t>(type) | 1U); }

using CustomStep = Status (*)(CustomCall& call);

namespace detail {

WICK_API Status prepare_custom(Context& ctx, const Args& args, Span<const uint16_t> params,
                               CustomStep prepare, CustomStep run);
inline constexpr uint16_t kCustomTraits = 0x8c;

template <CustomStep kPrepare, CustomStep kRun, Takes... kTypes>
struct CustomRow {
  static constexpr uint16_t kParams[] = {static_cast<uint16_t>(kTypes)...};
  static Status prepare(Context& ctx, const Args& args) {
    return prepare_custom(ctx, args, kParams, kPrepare, kRun);
  }
};

}  // namespace detail

/// A row for MethodConfig::operators or ModuleOptions::operators. `kTypes` are those of the out variant's
/// schema, in order. Both steps see tensors in C order, and outputs that overlap no input.
///
///     constexpr wick::Op kBlur = wick::custom_op<prepare, run, Takes::Tensor, Takes::Out>("acme::blur.out");
template <CustomStep kPrepare, CustomStep kRun, Takes... kTypes>
constexpr Op custom_op(const char* name) {
  static_assert(sizeof...(kTypes) > 0 && sizeof...(kTypes) < 255, "list the operator's parameters");
  using Row = detail::CustomRow<kPrepare, kRun, kTypes...>;
  return {name, Row::prepare, Row::kParams, sizeof...(kTypes), detail::kCustomTraits};
}

}  // namespace wick
