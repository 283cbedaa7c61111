// The channels of a wider image that a layer makes, so that a `cat` has nothing to copy.
#pragma once

#include <cstdint>
#include <initializer_list>

#include "runtime/context.h"

namespace wick::layers {

/// The last arguments of an operator that fills a slot.
struct SlotArguments {
  /// Has the result's other channels. It costs no copy if it lies where `out` does. Without it, those
  /// channels hold anything.
  const Tensor* rest;
  int64_t first;
  int64_t total;
  Tensor& out;
};

/// Prepare it, and capture it by value.
class Slot {
 public:
  /// `product` is the shape of the layer's own result, and `operands` are what the layer reads, or null.
  Status prepare(Context& ctx, const SlotArguments& arguments, const Shape& product,
                 std::initializer_list<const Tensor*> operands);

  const Tensor& tensor() const { return *out_; }
  Shape product_shape() const;
  /// The elements from one pixel to the next.
  size_t pitch() const { return static_cast<size_t>(out_->size(1)); }

  /// Gives the layer's first element in a channels-last image. Write from there, and then commit().
  void* open(const Context& ctx) const;
  void commit(const Context& ctx) const;

 private:
  static constexpr size_t kNoCopy = SIZE_MAX;

  Tensor* out_ = nullptr;
  const Tensor* rest_ = nullptr;
  Context::ScratchArray<uint8_t> copy_{kNoCopy};
  uint32_t first_ = 0, channels_ = 0;
};

}  // namespace wick::layers
