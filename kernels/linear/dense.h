// Tensors in the compute dtype and in a layout that a driver knows: in their own memory if they are so
// already, and otherwise copied through the scratch.
#pragma once

#include <cstdint>

#include "runtime/context.h"

namespace wick::linear {

enum class Layout : uint8_t {
  Planar,        ///< C order.
  ChannelsLast,  ///< Dimension 1 is the innermost.
  FiltersLast,   ///< Dimension 0 is the innermost.
};

Strides strides_in(const Shape& shape, Layout layout);
bool has_layout(const Tensor& tensor, Layout layout);

struct Form {
  DType dtype;
  Layout layout = Layout::Planar;
};

/// Construct it in the prepare step, and capture it by value. To keep closures small it does not store its
/// Form, so every call must be given the same one.
class DenseInput {
 public:
  /// The tensor may be null.
  DenseInput(Context& ctx, const Tensor* tensor, Form form);

  const Tensor& tensor() const { return *tensor_; }
  const void* read(const Context& ctx, Form form) const;

 private:
  const Tensor* tensor_;
  Context::ScratchArray<uint8_t> copy_;
};

/// The same for an output that has been resized: write to data(), then commit().
class DenseOutput {
 public:
  DenseOutput(Context& ctx, Tensor& tensor, Form form);

  const Tensor& tensor() const { return *tensor_; }
  void* data(const Context& ctx) const;
  void commit(const Context& ctx, Form form) const;

 private:
  Tensor* tensor_;
  Context::ScratchArray<uint8_t> copy_;
};

}  // namespace wick::linear
